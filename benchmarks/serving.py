"""Predictions over HTTP on one core: default models of real tables, then one small network."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks import default_models
from benchmarks.harness import PEERS, heading, peer_python, row
from benchmarks.load import ARROW, KEY, Call, as_arrow, free_port, peer_server, race
from tests.support.processes import Command, Server, until

SPEC = {
    "target": "y",
    "reducer": {"type": "pca", "components": 10},
    "network": {"type": "bpnn", "hidden": [32], "activation": "relu"},
    "average": False,
}


def sensors(rows: int, columns: int = 30) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(rows, 10))
    x = causes @ rng.normal(size=(10, columns)) + rng.normal(0, 0.1, (rows, columns))
    return pd.DataFrame(x).add_prefix("x").assign(y=np.sin(causes[:, 0]) + causes[:, 1]).round(4)


def run(scratch: Path, data: Path | None) -> None:
    if data:
        default_models.run(scratch, data)
    _small_network(scratch)


def _small_network(scratch: Path) -> None:
    """30 named columns, 10 components and 32 hidden units, beside other servers of the same."""
    table = sensors(5000)
    train, new, actual = table[1000:], table[:1000].drop(columns="y"), table.y[:1000]
    record, arrays = {"rows": new[:1].to_dict("records")}, new.to_numpy().tolist()

    def tensor(rows: int) -> dict[str, Any]:
        flat = new[:rows].to_numpy().ravel().tolist()
        return {"inputs": [{"name": "x", "shape": [rows, 30], "datatype": "FP64", "data": flat}]}

    with ExitStack() as stack:
        server = stack.enter_context(Server(scratch / "data", "--no-worker", api_key=KEY))
        stack.enter_context(Command(scratch / "data", "worker", slots=2))
        dataset = server.upload(train)
        server.fit(name="single", dataset=dataset, **SPEC)
        server.fit(name="averaged", dataset=dataset, **SPEC | {"average": True})
        coded = train.assign(line=np.resize(["east", "west", "north"], len(train)))
        server.fit(name="coded", dataset=server.upload(coded), **SPEC)
        for thread in server.process.threads():
            os.sched_setaffinity(thread.id, [min(os.sched_getaffinity(0))])
        mlserver, process, onnx = _start_peers(stack, scratch, train)

        url = f"{server.url}/models/single/predict"
        one, many = Call(url, record), Call(url, {"columns": list(new), "rows": arrays})
        arrow = Call(url, as_arrow(new), ARROW)
        ml_one = [Call(f"{mlserver}/{name}/infer", tensor(1)) for name in ("plain", "batched")]
        ml_many = Call(f"{mlserver}/plain/infer", tensor(1000))
        onnx_one, onnx_many = (
            Call(f"{onnx}/records", record),
            Call(f"{onnx}/arrays", {"rows": arrays}),
        )
        for predictions in (
            many.once().json()["predictions"],
            pa.ipc.open_stream(arrow.once().content).read_all()["predictions"],
            ml_many.once().json()["outputs"][0]["data"],
            onnx_many.once().json()["predictions"],
        ):
            assert np.corrcoef(predictions, actual)[0, 1] > 0.98

        heading("Work", "Peer", "Ours", "Peer", "Ratio")
        ours, by_hand, *packaged = race(scratch, 32, one, onnx_one, *ml_one)
        _compare("1 row, 32 connections, requests/s", "MLServer", ours.rate, max(packaged).rate)
        _compare("", "FastAPI + onnxruntime", ours.rate, by_hand.rate)
        idle, peer = race(scratch, 1, one, ml_one[0])
        _compare("1 row, 1 connection, requests/s", "MLServer", idle.rate, peer.rate)
        row("Its p99, ms", "MLServer", idle.p99, peer.p99, "")
        by_json, by_arrow, *peers = race(scratch, 4, many, arrow, ml_many, onnx_many)
        name = ("MLServer", "FastAPI + onnxruntime")[peers.index(max(peers))]
        _compare("1,000 rows, JSON, requests/s", name, by_json.rate, max(peers).rate)
        _compare("1,000 rows, Arrow, requests/s", f"{name}, JSON", by_arrow.rate, max(peers).rate)
        memory = [each.memory_info().rss / 1e6 for each in (server.process, process)]
        row("Memory after all that, MB", "MLServer", *memory, "")

        others = {
            "1 row, average of five networks": Call(url.replace("single", "averaged"), record),
            "1 row, with a category": Call(
                url.replace("single", "coded"), {"rows": [record["rows"][0] | {"line": "west"}]}
            ),
            "1 row, Open Inference Protocol": Call(
                f"{server.url}/v2/models/single/infer", tensor(1)
            ),
            "1 row, MLflow's body": Call(
                url.replace("predict", "invocations"), {"dataframe_records": record["rows"]}
            ),
        }
        for work, load in zip(others, race(scratch, 32, *others.values()), strict=True):
            _compare(f"{work}, requests/s", "MLServer, one network", load.rate, max(packaged).rate)

        job = server.submit(name="busy", dataset=dataset, target="y", effort="thorough")
        until(lambda: server.job(job)["progress"] > 0)
        (busy,) = race(scratch, 1, one)
        assert server.job(job)["status"] == "running"
        server.http.post(f"/jobs/{job}/cancel")
        _compare("p99 while fits fill both cores, ms", "ours, idle", busy.p99, idle.p99)


def _compare(work: str, peer: str, ours: float, theirs: float) -> None:
    row(work, peer, ours, theirs, f"{ours / theirs:.1f}x")


def _start_peers(stack: ExitStack, scratch: Path, train: pd.DataFrame) -> tuple[str, Any, str]:
    """MLServer's address and process, and the hand-written server's address."""
    folder = scratch / "peers"
    folder.mkdir()
    train.to_csv(scratch / "train.csv", index=False)
    for name in ("mlserver", "onnx"):
        command = [
            peer_python(name),
            PEERS / "served_model.py",
            scratch / "train.csv",
            folder,
            name,
        ]
        subprocess.run(command, check=True)
    ports = {f"{kind}_port": free_port() for kind in ("http", "grpc", "metrics")}
    settings = {
        "host": "127.0.0.1",
        "parallel_workers": 0,
        "debug": False,
        "metrics_endpoint": None,
    }
    (folder / "settings.json").write_text(json.dumps(settings | ports))
    mlserver = f"http://127.0.0.1:{ports['http_port']}/v2/models"
    command = [peer_python("mlserver").with_name("mlserver"), "start", "."]
    process = stack.enter_context(peer_server(command, folder, f"{mlserver}/batched/ready"))
    port = free_port()
    command = [peer_python("onnx"), "-m", "uvicorn", "onnx_app:app", "--app-dir", PEERS]
    command += ["--port", str(port), "--no-access-log"]
    onnx = f"http://127.0.0.1:{port}"
    stack.enter_context(peer_server(command, folder, f"{onnx}/docs"))
    return mlserver, process, onnx
