-- Take what is waiting on a Dramatiq queue, for good: recovery is the record's job.
-- KEYS[1]  sayso:<queue>       list of message ids
-- KEYS[2]  sayso:<queue>.msgs  hash of message id to message
-- It stops at about one full message's worth of runs, which leaves work for other workers.
local messages, size = {}, 0
while #messages < 16 and size < 3000 do
  local id = redis.call('lpop', KEYS[1])
  if not id then break end
  messages[#messages + 1] = redis.call('hget', KEYS[2], id) or ''
  redis.call('hdel', KEYS[2], id)
  size = size + 3 * math.max(0, #messages[#messages] - 200)
end
return messages
