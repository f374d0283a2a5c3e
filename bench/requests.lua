-- Sends the lines of a file at random: a JSON body for /graphql, or else a path to GET.
-- Counts every reply that is not a 200, or that has GraphQL errors or no data.
local requests, threads = {}, {}
bad = 0

function setup(thread) table.insert(threads, thread) end

function init(args)
  local json = { ["Content-Type"] = "application/json" }
  for line in io.lines(args[1]) do
    local is_path = line:sub(1, 1) == "/"
    table.insert(requests, is_path and wrk.format("GET", line) or wrk.format("POST", "/graphql", json, line))
  end
end

function request() return requests[math.random(#requests)] end

function response(status, headers, body)
  if status ~= 200 or body:find('"errors":', 1, true) or body:find('{"run":null', 1, true) then
    bad = bad + 1
  end
end

function done(summary)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout
  for _, thread in ipairs(threads) do failed = failed + thread:get("bad") end
  print(string.format("RESULT %f %d", summary.requests / summary.duration * 1e6, failed))
end
