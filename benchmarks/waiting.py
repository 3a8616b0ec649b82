"""Everything else that users wait for, through a real server on two cores."""

import io
import subprocess
import threading
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

import fewdim
from benchmarks.harness import OURS, heading, row, seconds
from benchmarks.serving import SPEC, sensors
from fewdim.tables.reader import read_frame
from fewdim.training.warmup import warm_up
from fewdim_service.client import Client
from tests.support.processes import Server, ok

MANY_MODELS = 10_000
SWEEPS = {
    "tiny": {
        "components": [2, 4, 6, 8, 10, 12],
        "networks": [{"type": "bpnn", "hidden": [n], "epochs": 100} for n in (8, 16, 32, 64)],
        "repeats": 20,
    },
    "paper": {
        "components": [2, 4, 6, 8],
        "networks": [{"type": kind, "preset": "paper"} for kind in ("bpnn", "enn")],
        "repeats": 60,
    },
}


def run(scratch: Path, data: Path | None) -> None:
    warm_up()
    heading("Wait", "Seconds", "Beside")
    server, small = Server(scratch / "data"), sensors(1000)
    row("First start, to an answer", seconds(server.start), "")
    try:
        dataset = server.upload(small)

        def fit() -> str:
            return server.fit(name="small", dataset=dataset, **SPEC)

        row("First fit after it, kernels cached", seconds(fit), "")
        table = read_frame(small)
        bare = seconds(lambda: fewdim.fit(table, **SPEC), 9)
        row("A fit of 1,000 x 30 as a job", seconds(fit, 9), f"{bare:.2f} in process")
        _upload(server, scratch)
        _interfaces(server, scratch, small)
        server.stop()
        row(
            "Restart, to a prediction",
            seconds(lambda: server.start().predict("small", [dict(small.iloc[0])])),
            "",
        )
    finally:
        server.stop()
    for name, grid in SWEEPS.items():
        one, two = (_sweep(scratch, small, grid, slots) for slots in (1, 2))
        row(f"A sweep of 480 {name} fits on two slots", two, f"{one:.1f} on one: {one / two:.2f}x")
    heading(
        "Table", "CSV, MB", "Upload, s", "Default fit, s", "Score all rows, s", "Peak memory, MB"
    )
    for rows, columns in [(100_000, 50), (1_000_000, 50), (500, 20_000)]:
        _scale(scratch / f"{rows}", sensors(rows, columns))


def _upload(server: Server, scratch: Path) -> None:
    path = scratch / "large.csv"
    sensors(270_000, 50).to_csv(path, index=False)

    def upload() -> None:
        with path.open("rb") as file:
            ok(server.http.post("/datasets", content=file))

    ours, theirs = seconds(upload, 5), seconds(lambda: pd.read_csv(path), 5)
    size = path.stat().st_size / 1e6
    row(f"Upload of {size:.0f} MB", ours, f"{theirs:.2f} for pandas.read_csv: {ours / theirs:.1f}x")


def _interfaces(server: Server, scratch: Path, table: pd.DataFrame) -> None:
    path, command = scratch / "rows.csv", OURS.with_name("fewdim")
    table.to_csv(path, index=False)
    (scratch / "m.joblib").write_bytes(server.http.get("/models/small/file").content)
    coded = table.assign(line=["east", "west", "north", "south"] * (len(table) // 4))
    server.fit(name="coded", dataset=server.upload(coded), **SPEC)
    records, csv = coded.to_dict("records"), path.read_bytes()

    def get(route: str) -> Any:
        return lambda: server.http.get(route).raise_for_status()

    def shell(*arguments: Any) -> Any:
        environment = {"FEWDIM_URL": server.url}
        return lambda: subprocess.run(
            [command, *arguments], env=environment, capture_output=True, check=True
        )

    with Client(server.url) as client:
        waits = {
            "Predict 1,000 records with a category": lambda: server.predict("coded", records),
            "Predict 1,000 rows of CSV": lambda: ok(
                server.http.post("/models/small/predict", content=csv)
            ),
            "Predict 1,000 rows with the client": lambda: client.predict("small", table),
            "`fewdim predict`, 1,000 rows": shell("predict", "small", path),
            "The same from a model file": shell("predict", scratch / "m.joblib", path),
            "`fewdim --help`": shell("--help"),
            "The page at `/`": get("/"),
        }
        for wait, work in waits.items():
            row(wait, seconds(work, 5), "")
    kinds = ("importance", "loadings", "components", "variance", "learning")
    plots = (get(f"/models/small/plots/{kind}.svg") for kind in kinds)
    row("A plot", seconds(lambda: next(plots)(), len(kinds)), "")
    labelled = table[:5].to_dict("records")
    for _ in range(MANY_MODELS):
        ok(server.http.post("/models/small@1/recalibrate?name=small", json={"rows": labelled}))
    for wait, route in {"List": "/models?offset=9000", "The page": "/"}.items():
        row(f"{wait} with {MANY_MODELS:,} models", seconds(get(route), 5), "")


def _sweep(scratch: Path, table: pd.DataFrame, grid: dict[str, Any], slots: int) -> float:
    with Server(scratch / f"slots-{slots}", slots=slots) as server:
        sweep = {"dataset": server.upload(table), "target": "y", "average": False, **grid}
        server.run("/sweeps", **sweep | {"repeats": 4})
        return seconds(lambda: server.run("/sweeps", **sweep))


def _scale(folder: Path, table: pd.DataFrame) -> None:
    content, peak, done = table.to_csv(index=False).encode(), [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            with suppress(psutil.NoSuchProcess):
                peak.append(sum(process.memory_info().rss for process in server.family()))

    with Server(folder) as server:
        server.fit(name="warm", dataset=server.upload(sensors(100)), **SPEC)
        threading.Thread(target=watch, daemon=True).start()
        times = [time.perf_counter()]
        dataset = ok(server.http.post("/datasets", content=io.BytesIO(content)))["id"]
        times.append(time.perf_counter())
        ref = server.fit(name="large", dataset=dataset, target="y")
        times.append(time.perf_counter())
        server.run("/scorings", model=ref, dataset=dataset)
        times.append(time.perf_counter())
        done.set()
    shape = f"{len(table):,} x {table.shape[1] - 1:,}"
    row(shape, len(content) / 1e6, *(b - a for a, b in pairwise(times)), max(peak) / 1e6)
