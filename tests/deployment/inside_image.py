"""What scripts/check-image runs in the image. Its argument is the output of `buildah inspect`."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx

from fewdim.examples import example_csv

image = json.loads(sys.argv[1])["Docker"]["config"]
assert os.getuid() != 0
assert "/data" in image["Volumes"]
with socket.create_server(("127.0.0.1", 0)) as free:
    os.environ["FEWDIM_PORT"] = port = str(free.getsockname()[1])


def is_healthy():
    return not subprocess.run(image["Healthcheck"]["Test"][1:], capture_output=True).returncode


def ok(response):
    return response.raise_for_status().json()


assert not is_healthy()
server = subprocess.Popen(image["Entrypoint"] + image["Cmd"])
try:
    assert any(time.sleep(1) or is_healthy() for _ in range(120))
    http = httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=620, trust_env=False)
    assert http.get("/models").status_code == 401
    http.headers["x-api-key"] = Path("/data/api-key").read_text().strip()

    csv, target = example_csv()
    fit = {"name": "wine", "target": target, "reducer": {"type": "pca", "components": 5}}
    fit |= {"network": {"type": "bpnn"}, "dataset": ok(http.post("/datasets", content=csv))["id"]}
    job = ok(http.get(f"/jobs/{ok(http.post('/fits', json=fit))['id']}?wait=600"))
    assert job["status"] == "succeeded", job
    assert ok(http.get("/models/wine/metrics"))["test"]["accuracy"] > 0.8
    assert set(ok(http.post("/models/wine/predict", content=csv))["predictions"]) == set("ABC")
    for path in ("/", "/docs", "/models/wine/plots/confusion.svg"):
        http.get(path).raise_for_status()
    assert any(Path("/data/numba").rglob("*.nbc"))
finally:
    server.terminate()
    code = server.wait(10)  # Docker waits no longer.
assert code == 0
print("The image did the main job and stopped cleanly.")
