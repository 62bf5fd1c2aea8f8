-- For wrk: sends in turn the requests of a file whose lines are a token, a tab and a JSON body.
local requests, turn, threads = {}, 0, {}
failures = 0

function setup(thread)
  table.insert(threads, thread)
end

function init(arguments)
  for line in io.lines(arguments[1]) do
    local token, body = line:match("([^\t]*)\t(.*)")
    local headers = { ["Content-Type"] = "application/json", Authorization = "Bearer " .. token }
    table.insert(requests, wrk.format("POST", nil, headers, body))
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function response(status, _, body)
  if status ~= 200 or body:find('"errors":', 1, true) then failures = failures + 1 end
end

function done(summary)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout
  for _, thread in ipairs(threads) do failed = failed + thread:get("failures") end
  io.write(string.format("%d %d %d\n", summary.requests, summary.duration, failed))
end
