-- ARGV: the lease, the records' life in seconds, then a record for each key.
for index, key in ipairs(KEYS) do
  if redis.call('GET', key) == ARGV[1] then
    redis.call('SET', key, ARGV[2 + index], 'EX', ARGV[2])
  end
end
