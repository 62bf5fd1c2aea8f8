-- Follows id_list.lua. ARGV[3] is the lease's note, ARGV[4] the lists' life in seconds, and then
-- comes a list for each key.
for index, key in ipairs(KEYS) do
  local lease = redis.call('GET', key)
  if lease and lease:sub(1, 1) == 'L' then
    local note, pushed = contents(lease)
    if note == ARGV[3] and lease:sub(10, 17) ~= NO_FLOOR then
      -- More was pushed meanwhile than the lease could hold, so some of it is lost.
      redis.call('DEL', key)
    elseif note == ARGV[3] then
      redis.call('SET', key, ARGV[4 + index], 'EX', ARGV[4])
      for position = 1, #pushed, 8 do
        local low, high = struct.unpack('<I4I4', pushed, position)
        insert(key, pushed:sub(position, position + 7), high, low)
      end
    end
  end
end
