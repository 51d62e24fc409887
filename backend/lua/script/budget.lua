-- The steps of engine.Budget, on the budget that is loaded. Only spend calls an
-- algorithm for a budget that is empty.

-- The first four answer a charge. BLOCKS is a refusal that starts a block. STALE
-- means that the calendar misses the budget's time, and SKIPPED that another
-- charge of the batch failed.
local ALLOWED, REFUSED, BLOCKS, BLOCKED, UNREADABLE, STALE, SKIPPED = 0, 1, 2, 3, 4, 5, 6
local ANSWER = '<Bddd'

-- open loads a budget and lets time pass. It returns UNREADABLE, or nil.
local function open(key)
  if not load(key) then return UNREADABLE end
  if now > at or period == 0 then
    if a ~= 0 or b ~= 0 then algorithm.advance() end
    at = now
  end
end

-- adopt puts the budget under the rule. It returns STALE, or else nil and
-- whether there is usage that now drains in another way.
local function adopt()
  if rulePeriod == 0 then return end
  if calendar and (at < calendar[1] or at >= calendar[4]) then return STALE end
  if a ~= 0 or b ~= 0 then return nil, algorithm.adopt() end
  count, period, tail = ruleCount, rulePeriod, nil
end

-- wait returns the ticks until the rule admits cost, a block aside.
local function wait(cost)
  if cost > capacity or capacity == 0 then return NEVER end
  if rulePeriod == 0 or a == 0 and b == 0 then return 0 end
  local span = algorithm.wait(cost > 0 and cost or 1)
  return span == 0 and 0 or span + (at - now)
end

-- measure returns the usage, and the ticks until rest.
local function measure()
  local used, rest = 0, 0
  if a ~= 0 or b ~= 0 then
    used, rest = algorithm.measure()
    rest = rest + (at - now)
  end
  if blockedUntil > now + rest then rest = blockedUntil - now end
  return used, rest
end

-- spend charges cost. A usage up to bound is known to need no cap.
local function spend(cost, bound)
  if a == 0 and b == 0 then since = at end
  algorithm.spend(cost, bound)
end

-- block leaves the usage as it was stored.
local function block(key, span)
  if open(key) then return UNREADABLE end
  local ends = math.max(blockedUntil, now + span)
  local _, rest = measure()
  load(key)
  blockedUntil = ends
  save(key, math.max(rest, ends - now))
end

-- decide answers the same charge so many times over, each on what the last one
-- left, and adds the answers to reply. It returns a failure, or nil.
local function decide(reply, key, cost, blockFor, peek, passes, times)
  if open(key) then return UNREADABLE end
  local failure, changed = adopt()
  if failure then return failure end

  local spends = passes and not peek and cost > 0 and rulePeriod > 0
  local blocks, used, rest
  for i = #reply + 1, #reply + times do
    local status, delay = ALLOWED, wait(cost)
    if blockedUntil > now then
      status = BLOCKED
    elseif delay > 0 and blockFor > 0 and delay ~= NEVER and not peek then
      status, blockedUntil, blocks = BLOCKS, now + blockFor, true
    elseif delay > 0 then
      status = REFUSED
    elseif spends then
      spend(cost, capacity)
      changed = true
    end
    if blockedUntil > now + delay then delay = blockedUntil - now end
    used, rest = measure()
    reply[i] = pack(ANSWER, status, used, delay, rest)
  end

  if changed and not peek then
    save(key, rest)
  elseif blocks then
    block(key, blockFor)
  end
end

-- settle spends extra, or refunds if that is negative. The rest is the receipt.
local function settle(key, extra, cost, chargedAt, restAfter, used)
  if open(key) then return UNREADABLE end
  local empty = a == 0 and b == 0
  if extra > 0 then
    if empty and adopt() then return STALE end
    spend(extra, 0)
  elseif empty or chargedAt < since then
    return
  else
    algorithm.refund(-extra, cost, chargedAt, restAfter, used)
  end
  save(key, (select(2, measure())))
end
