-- Follows id_list.lua. ARGV[3] is the id to insert into those of the lists that exist. If it is
-- empty, an id follows for each key.
local id, low, high
for index = 1, #KEYS do
  local given = ARGV[3 + index] or ARGV[3]
  if given ~= id then
    id = given
    low, high = struct.unpack('<I4I4', id)
  end
  insert(KEYS[index], id, high, low)
end
