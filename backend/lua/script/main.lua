-- Runs the steps in ARGV[1] in order, and replies with the time and an answer for
-- each. The other arguments are the rules that steps refer to. wire.go has the layout.

local TAKE, BATCH, SETTLE, BLOCK = 1, 2, 3, 4
local PEEK, DRY_RUN = 2, 1
local STEP, RECEIPT, RULE, RULE_SIZE = '<BBHHHdd', '<dddd', '<Bddd', 25

local steps, reply = ARGV[1], {pack('<d', now)}
local builders, built, ruleInUse = {bucket, bucket, fixedWindow, slidingWindow, slidingLog}, {}, nil

local function useRule(index)
  local rule, kind = ARGV[index], nil
  kind, ruleCount, rulePeriod, capacity = read(RULE, rule)
  calendar = #rule > RULE_SIZE and {read('<dddd', rule, RULE_SIZE + 1)} or nil
  algorithm = built[kind] or builders[kind]()
  built[kind], ruleInUse = algorithm, index
end

-- answer is for all but a decision. The client needs a STALE budget's time.
local function answer(status) return pack(ANSWER, status, status == STALE and at or 0, 0, 0) end

-- batch decides the size steps at start as one, and returns where they end.
local function batch(start, size, passes)
  local failures, failed, pos = {}, false, start
  for i = 1, size do
    local _, flags, _, key, rule, cost, _, after = read(STEP, steps, pos)
    if rule ~= ruleInUse then useRule(rule) end
    local failure = open(key) or adopt()
    if failure then
      failures[i], failed = answer(failure), true
    elseif flags % PEEK ~= DRY_RUN and (blockedUntil > now or wait(cost) > 0) then
      passes = false
    end
    pos = after
  end

  pos = start
  for i = 1, size do
    local _, flags, _, key, rule, cost, blockFor, after = read(STEP, steps, pos)
    if rule ~= ruleInUse then useRule(rule) end
    if failed then
      reply[#reply + 1] = failures[i] or answer(SKIPPED)
    else
      decide(reply, key, cost, blockFor, flags >= PEEK, passes, 1)
    end
    pos = after
  end
  return pos
end

local pos = 1
while pos <= #steps do
  local op, flags, times, key, rule, cost, span, after = read(STEP, steps, pos)
  pos = after
  if op ~= BATCH and rule ~= ruleInUse then useRule(rule) end
  if op == TAKE then
    local failure = decide(reply, key, cost, span, flags >= PEEK, true, times)
    if failure then reply[#reply + 1] = answer(failure):rep(times) end
  elseif op == BATCH then
    pos = batch(pos, times, flags == 0)
  elseif op == SETTLE then
    local charged, chargedAt, restAfter, used, past = read(RECEIPT, steps, pos)
    reply[#reply + 1], pos = answer(settle(key, cost, charged, chargedAt, restAfter, used) or ALLOWED), past
  elseif op == BLOCK then
    reply[#reply + 1] = answer(block(key, span) or ALLOWED)
  else
    save(key, 0)
    reply[#reply + 1] = answer(ALLOWED)
  end
end

flush()
return table.concat(reply)
