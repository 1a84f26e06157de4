-- Put a message on a Dramatiq queue. Its own script also tends acknowledgements, which go unused.
-- KEYS[1]  sayso:<queue>       list of message ids
-- KEYS[2]  sayso:<queue>.msgs  hash of message id to message
-- ARGV     the message's id, and the message
redis.call('hset', KEYS[2], ARGV[1], ARGV[2])
redis.call('rpush', KEYS[1], ARGV[1])
