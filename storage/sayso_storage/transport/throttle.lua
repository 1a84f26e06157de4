-- Admit one model call, or renew the slots of calls in flight. Time is Redis's clock, in ms.
--
-- KEYS[1]  sayso:throttle:{name}:slots   sorted set: call in flight -> when its slot lapses
-- KEYS[2]  sayso:throttle:{name}:starts  sorted set: recent call -> when it started
-- ARGV     "take", lapse, call, concurrency, rate, window  (a limit of 0 is no limit)
--          "renew", lapse, call...
-- Returns 0 when admitted, -1 when every slot is taken, or else the ms until the rate has room.

local slots, starts = KEYS[1], KEYS[2]
local lapse = tonumber(ARGV[2])
local clock = redis.call("TIME")
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local function hold(call)
    redis.call("ZADD", slots, now + lapse, call)
    redis.call("PEXPIRE", slots, lapse)
end

if ARGV[1] == "renew" then
    for place = 3, #ARGV do
        hold(ARGV[place])
    end
    return 0
end

local call, concurrency, rate, window = ARGV[3], tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6])

redis.call("ZREMRANGEBYSCORE", starts, "-inf", now - window)
if rate > 0 and redis.call("ZCARD", starts) >= rate then
    local oldest = redis.call("ZRANGE", starts, 0, 0)[1]
    return math.max(1, tonumber(redis.call("ZSCORE", starts, oldest)) + window - now)
end

if concurrency > 0 then
    redis.call("ZREMRANGEBYSCORE", slots, "-inf", now)
    if redis.call("ZCARD", slots) >= concurrency then
        return -1
    end
    hold(call)
end

if rate > 0 then
    redis.call("ZADD", starts, now, call)
    redis.call("PEXPIRE", starts, window)
end
return 0
