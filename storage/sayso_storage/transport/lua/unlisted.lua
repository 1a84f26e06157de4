-- Find the parked runs whose present review is not on its stream.
-- KEYS[1]  sayso:listed  hash of run id to "generation entry stream"
-- ARGV     for each run: id, generation
local missing = {}
for i = 1, #ARGV, 2 do
  local listed = redis.call('hget', KEYS[1], ARGV[i]) or ''
  local generation, entry, stream = string.match(listed, '^(%d+) (%d+%-%d+) (sayso:reviews:.+)$')
  if generation ~= ARGV[i + 1] or #redis.call('xrange', stream, entry, entry) == 0 then
    missing[#missing + 1] = ARGV[i]
  end
end
return missing
