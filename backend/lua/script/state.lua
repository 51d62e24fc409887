-- The stored budgets, and the one that is being worked on.
--
-- That one is held in locals, not in a table, so a decision allocates next to
-- nothing. load gives a copy, and nothing counts unless it is saved. Nothing
-- reaches the server until flush, so an error cannot leave half a batch.

local pack, read, call = struct.pack, struct.unpack, redis.call

local MAX_USED, LONG_AGO, NEVER = 1e15, -2^53, math.huge
local VERSION, HEAD, HEAD_SIZE = 1, '<Bddddddd', 57

local clock = call('TIME')
local now = clock[1] * 1000000 + clock[2]

-- As in engine.Budget, with two additions. The usage is nothing just when a and
-- b are both 0. A period of 0 means that no rule has metered the budget yet.
local at, a, b, since, blockedUntil, count, period
-- What the algorithm keeps after the head, or nil. It is replaced, never edited,
-- and its print method appends it to a head.
local tail

-- The rule of the step in hand. Its period is 0 unless it meters, and its
-- capacity is infinite if it is unlimited. A calendar is the four boundaries of
-- three windows, or nil.
local ruleCount, rulePeriod, capacity, calendar
-- The functions of engine's algorithm, and parse, which reads the tail. Each
-- algorithm is built when it is first needed, since a script starts afresh on
-- every run and pays for every closure that it makes.
local algorithm

-- By the index of a key. lives holds the ticks until rest of those that were saved.
local values, tails, lives = call('MGET', unpack(KEYS)), {}, {}

do -- MGET takes a key of another type for a missing one, which SET would then destroy.
  local found = 0
  for key = 1, #KEYS do
    if values[key] then found = found + 1 end
  end
  if found < #KEYS and call('EXISTS', unpack(KEYS)) > found then
    for key = 1, #KEYS do
      if not values[key] and call('EXISTS', KEYS[key]) > 0 then values[key] = '' end
    end
  end
end

-- load reports whether the budget is readable.
local function load(key)
  local value, version = values[key], nil
  tail = tails[key]
  if not value then
    at, a, b, since, blockedUntil, count, period = now, 0, 0, 0, LONG_AGO, 0, 0
    return true
  end
  if #value < HEAD_SIZE then return false end
  version, at, a, b, since, blockedUntil, count, period = read(HEAD, value)
  if lives[key] then return true end

  -- Written so that NaN fails.
  return version == VERSION and a >= 0 and a <= MAX_USED
    and at > -2^52 and at < 2^52 and b > -2^52 and b < 2^52 and since < 2^52 and blockedUntil < 2^53
    and (count >= 1 and count <= MAX_USED and period >= 1 and period <= MAX_USED
      or period == 0 and a == 0 and b == 0)
    and algorithm.parse(value)
end

-- save keeps the budget for life ticks.
local function save(key, life)
  lives[key] = life
  if life == 0 then
    values[key], tails[key] = false, nil
  else
    values[key], tails[key] = pack(HEAD, VERSION, at, a, b, since, blockedUntil, count, period), tail
  end
end

local function flush()
  local lastLife, millis
  for key = 1, #KEYS do
    local life, value, rest = lives[key], values[key], tails[key]
    if life == 0 then
      call('DEL', KEYS[key])
    elseif life then
      if life ~= lastLife then
        -- A damaged tail can give any number, and SET must not fail halfway.
        if not (life > 0 and life < 2^53) then life = 2^53 end
        lastLife, millis = life, string.format('%.0f', math.ceil(life / 1000))
      end
      if rest then value = rest:print(value) end
      call('SET', KEYS[key], value, 'PX', millis)
    end
  end
end
