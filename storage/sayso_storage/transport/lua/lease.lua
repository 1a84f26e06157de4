-- Take, renew or release leases. Each can be touched only by its owner.
-- KEYS     sayso:lease:<run>  the owner's name, with an expiry
-- ARGV     owner, "take" or "renew" or "release", milliseconds
-- Returns the places in KEYS of those that another owner holds.
local conflicts = {}
for place, key in ipairs(KEYS) do
  local owner = redis.call('get', key)
  if owner and owner ~= ARGV[1] then
    conflicts[#conflicts + 1] = place
  elseif ARGV[2] == 'release' then
    redis.call('del', key)
  elseif owner or ARGV[2] == 'take' then
    redis.call('set', key, ARGV[1], 'px', ARGV[3])
  end
end
return conflicts
