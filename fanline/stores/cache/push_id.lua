-- Follows id_list.lua. ARGV[3] is the id to insert into those of the lists that exist.
local id = ARGV[3]
local low, high = struct.unpack('<I4I4', id)
for index = 1, #KEYS do
  insert(KEYS[index], id, high, low)
end
