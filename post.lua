
wrk.method = "POST"
wrk.body = io.open([[body]], "rb"):read("*a")
function done(summary, latency)
  local e = summary.errors
  print(string.format("[%f, %f, %d]", summary.requests / summary.duration * 1e6,
    latency:percentile(99) / 1000, e.connect + e.read + e.write + e.status + e.timeout))
end
