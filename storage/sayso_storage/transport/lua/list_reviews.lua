-- Put reviews on their streams or take them off. A run has one entry at most.
-- KEYS[1]  sayso:listed            hash of run id to "generation entry stream"
--          sayso:reviews:<tenant>  stream
-- ARGV     for each run: id, generation, stream, review (empty takes it off)
for i = 1, #ARGV, 4 do
  local run, generation, stream, review = ARGV[i], ARGV[i + 1], ARGV[i + 2], ARGV[i + 3]
  local listed = redis.call('hget', KEYS[1], run) or ''
  local old_generation, entry, old_stream = string.match(listed, '^(%d+) (%S+) (sayso:reviews:.+)$')
  -- Word that an older review is settled must not remove its successor.
  if review ~= '' or generation == '' or tonumber(old_generation or 0) <= tonumber(generation) then
    if entry then redis.pcall('xdel', old_stream, entry) end
    if review == '' then
      redis.call('hdel', KEYS[1], run)
    else
      entry = redis.call('xadd', stream, '*', 'run', run, 'review', review)
      redis.call('hset', KEYS[1], run, generation .. ' ' .. entry .. ' ' .. stream)
    end
  end
end
