"""Load from wrk, on the second core, against a server on the first."""

import json
import os
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import httpx
import pandas as pd
import psutil
import pyarrow as pa

from benchmarks.harness import NO_TELEMETRY, ONE_THREAD, on_core, report_of
from tests.support.processes import until

ARROW = "application/vnd.apache.arrow.stream"
KEY = "benchmark-key-0123456789abcdef"
SECONDS, ROUNDS = 1, 3
# In a body, this becomes six digits that differ from one request to the next.
COUNTER = "COUNTER"
SCRIPT = """
wrk.method = "POST"
wrk.body = io.open([[%s]], "rb"):read("*a")
if wrk.body:find("COUNTER") then
  local count = 0
  function request()
    count = count + 1
    return wrk.format(nil, nil, nil, (wrk.body:gsub("COUNTER", string.format("%%06d", count))))
  end
end
function done(summary, latency)
  local e = summary.errors
  print(string.format("[%%f, %%f, %%d]", summary.requests / summary.duration * 1e6,
    latency:percentile(99) / 1000, e.connect + e.read + e.write + e.status + e.timeout))
end
"""


class Load(NamedTuple):
    rate: float  # requests a second
    p99: float  # milliseconds


class Call(NamedTuple):
    url: str
    body: Any
    media_type: str = "application/json"

    @property
    def content(self) -> bytes:
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()

    @property
    def headers(self) -> dict[str, str]:
        kind = self.media_type
        return {"Content-Type": kind, "Accept": kind, "Authorization": f"Bearer {KEY}"}

    def once(self, client: httpx.Client | None = None) -> httpx.Response:
        post = client.post if client else partial(httpx.post, trust_env=False)
        return post(self.url, content=self.content, headers=self.headers).raise_for_status()

    def load(self, scratch: Path, connections: int) -> Load:
        (scratch / "body").write_bytes(self.content)
        (scratch / "post.lua").write_text(SCRIPT % (scratch / "body"))
        headers = [f"-H{name}: {value}" for name, value in self.headers.items()]
        options = ["-t1", f"-c{connections}", f"-d{SECONDS}s", "-s", scratch / "post.lua", *headers]
        rate, p99, errors = report_of(*on_core(1), "wrk", *options, self.url)
        assert not errors, f"{errors} requests to {self.url} failed"
        self.once()  # It waits for the requests that wrk left behind, which share the next's core.
        return Load(rate, p99)


def as_arrow(frame: pd.DataFrame) -> bytes:
    table, sink = pa.Table.from_pandas(frame, preserve_index=False), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue().to_pybytes()


def race(scratch: Path, connections: int, *calls: Call) -> list[Load]:
    """The calls take turns, so that a slow spell of the machine falls on all of them."""
    rounds = [[call.load(scratch, connections) for call in calls] for _ in range(ROUNDS)]
    return [Load(*map(median, zip(*loads, strict=True))) for loads in zip(*rounds, strict=True)]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def peer_server(command: list[Any], folder: Path, ready: str, **variables: str) -> Iterator[Any]:
    def is_ready() -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(ready, trust_env=False).is_success
        return False

    environment = os.environ | ONE_THREAD | NO_TELEMETRY | variables
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with psutil.Popen([*on_core(0), *command], cwd=folder, env=environment, **quiet) as process:
        try:
            until(is_ready, 60)
            yield process
        finally:
            process.terminate()
