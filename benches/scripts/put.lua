-- For wrk: each request PUTs the next of the blobs whose digests are in the file `digests`.
local prefix, digests, sent = nil, {}, 0
local padding = string.rep("x", 10240 - 10)

function init(args)
  prefix = args[1]
  for digest in io.lines("digests") do digests[#digests + 1] = digest end
end

function request()
  sent = sent + 1
  local digest = assert(digests[sent], "the blobs have run out")
  return wrk.format("PUT", prefix .. digest, nil, string.format("%010d", sent) .. padding)
end
