-- Admit one model call, or renew the slots of calls in flight. Time is Redis's clock, in ms.
--
-- KEYS[1]  sayso:throttle:{name}:slots    sorted set: call in flight -> when its slot lapses
-- KEYS[2]  sayso:throttle:{name}:starts   sorted set: recent call -> when it started
-- KEYS[3]  sayso:throttle:{name}:waiting  sorted set: each worker's next call -> when it last asked
-- ARGV     "take", lapse, call, concurrency, rate, window  (a limit of 0 is no limit)
--          "renew", lapse, call...
-- Returns 0 when the call is admitted, and 1 when it must ask again.

local PATIENCE = 1000 -- a call that stops asking loses its place after this long

local slots, starts, waiting = KEYS[1], KEYS[2], KEYS[3]
local lapse = tonumber(ARGV[2])
local clock = redis.call("TIME")
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function add(key, score, call, life)
    redis.call("ZADD", key, score, call)
    redis.call("PEXPIRE", key, life)
end

if ARGV[1] == "renew" then
    for place = 3, #ARGV do
        add(slots, now + lapse, ARGV[place], lapse)
    end
    return 0
end

local call = ARGV[3]
local concurrency, rate, window = tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6])

redis.call("ZREMRANGEBYSCORE", slots, "-inf", now)
redis.call("ZREMRANGEBYSCORE", starts, "-inf", now - window)
redis.call("ZREMRANGEBYSCORE", waiting, "-inf", now - PATIENCE)

-- Ids sort by time. Older calls go first, so a busy worker cannot keep every slot to itself.
local ahead = 0
for _, other in ipairs(redis.call("ZRANGE", waiting, 0, -1)) do
    if other < call then
        ahead = ahead + 1
    end
end

local function full(key, limit)
    return limit > 0 and redis.call("ZCARD", key) + ahead >= limit
end

if full(slots, concurrency) or full(starts, rate) then
    add(waiting, now, call, PATIENCE)
    return 1
end

redis.call("ZREM", waiting, call)
if concurrency > 0 then
    add(slots, now + lapse, call, lapse)
end
if rate > 0 then
    add(starts, now, call, window)
end
return 0
