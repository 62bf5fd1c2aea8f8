-- Inserting into a packed id list; id_lists.py describes the format.
-- ARGV[1] is the cap and ARGV[2] the slack. Lua's numbers are doubles, so an id stays 8 bytes of
-- text and is compared in halves.
local cap, slack = tonumber(ARGV[1]), tonumber(ARGV[2])
local HEADER, TRAILER = 21, 14
local NEAR_END = 128 * 8
local NO_FLOOR = string.rep('\0', 8)
-- Looked up once, since `insert` runs for each follower.
local call, pack, unpack = redis.call, struct.pack, struct.unpack

local blanks = {}
local function blank(slots)
  blanks[slots] = blanks[slots] or string.rep(NO_FLOOR, slots)
  return blanks[slots]
end

local function exceeds(high, low, packed, position)
  local other_low, other_high = unpack('<I4I4', packed, position)
  return high > other_high or (high == other_high and low > other_low)
end

-- Returns the note, and the ids.
local function contents(value)
  local ids_start = HEADER + unpack('<I4', value, 18)
  local ids_end = unpack('<I4', value, #value - 5)
  return value:sub(HEADER + 1, ids_start), value:sub(ids_start + 1, ids_end)
end

-- The offset at which an id is, or belongs.
local function place_in(ids, high, low)
  local place, limit = 0, #ids / 8
  while place < limit do
    local middle = math.floor((place + limit) / 2)
    if exceeds(high, low, ids, middle * 8 + 1) then place = middle + 1 else limit = middle end
  end
  return place * 8
end

local function rewrite_with(key, id, high, low)
  local value = call('GET', key)
  local floor = value:sub(10, 17)
  if not exceeds(high, low, floor, 1) then return end
  local note, ids = contents(value)
  local place = place_in(ids, high, low)
  if ids:sub(place + 1, place + 8) == id then return end
  ids = ids:sub(1, place) .. id .. ids:sub(place + 1)
  if #ids / 8 > cap then
    local dropped = #ids - (cap - slack) * 8
    floor, ids = ids:sub(dropped - 7, dropped), ids:sub(dropped + 1)
  end
  local free = math.min(slack, cap - #ids / 8)
  local trailer = ids:sub(-8) .. pack('<I4I2', HEADER + #note + #ids, free)
  value = value:sub(1, 9) .. floor .. value:sub(18, HEADER) .. note .. ids .. blank(free) .. trailer
  call('SET', key, value, 'KEEPTTL')
end

-- Writes one id more than there were from `start` on.
local function extend(key, start, ids, newest, free)
  local tail = ids .. blank(free - 1) .. newest .. pack('<I4I2', start + #ids, free - 1)
  call('SETRANGE', key, start, tail)
end

-- On a busy site most ids come a little late. False if this one belongs further back.
local function insert_near_end(key, id, high, low, ids_end, free)
  local ids_start = HEADER + unpack('<I4', call('GETRANGE', key, '17', '20'))
  local start = math.max(ids_start, ids_end - NEAR_END)
  local ids = call('GETRANGE', key, start, ids_end - 1)
  local place = place_in(ids, high, low)
  if place == 0 then return false end
  if ids:sub(place + 1, place + 8) ~= id then
    extend(key, start + place, id .. ids:sub(place + 1), ids:sub(-8), free)
  end
  return true
end

local function insert(key, id, high, low)
  local trailer = call('GETRANGE', key, '-14', '-1')
  if #trailer < TRAILER then return end
  local newest_low, newest_high, ids_end, free = unpack('<I4I4I4I2', trailer)
  if free > 0 and (high > newest_high or (high == newest_high and low > newest_low)) then
    extend(key, ids_end, id, id, free)
  elseif free == 0 or not insert_near_end(key, id, high, low, ids_end, free) then
    rewrite_with(key, id, high, low)
  end
end
