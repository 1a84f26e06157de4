-- Add one process's counts to the fleet's totals.
-- KEYS[1]  sayso:metrics  hash of series to total
-- ARGV[1]  "series amount series amount ..."
for series, amount in string.gmatch(ARGV[1], '(%S+) (%S+)') do
  redis.call('hincrbyfloat', KEYS[1], series, amount)
end
