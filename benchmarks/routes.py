"""The wait for each route that questions or tends a model: by HTTP, client and command line."""

import subprocess
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.datasets import make_friedman1

from benchmarks.harness import OURS, heading, row, seconds
from fewdim_service.client import Client
from tests.support.processes import Server, ok

SHAPES = ((200, 10), (200, 1000), (20_000, 30))
EXPLAINED_ROWS = 100
REPEATS = 3
# A refit of this trains next to nothing, so its time is that of all the rest.
LINEAR = {"reducer": "none", "network": "linear"}

Work = Callable[[], Any]


def run(scratch: Path, data: Path | None) -> None:
    heading("Table", "Work", "HTTP, s", "Client, s", "Command line, s")
    with Server(scratch / "data") as server, Client(server.url) as client:
        for rows, columns in SHAPES:
            for work, *ways in _ways(scratch, server, client, rows, columns):
                ways[0]()  # The first call loads modules and the model.
                times = (seconds(way, REPEATS) for way in ways)
                row(f"{rows:,} x {columns:,}", work, *times)


def _table(rows: int, columns: int, seed: int) -> pd.DataFrame:
    x, y = make_friedman1(rows, columns, noise=1, random_state=seed)
    return pd.DataFrame(x.round(4)).add_prefix("x").assign(y=y)


def _ways(
    scratch: Path, server: Server, client: Client, rows: int, columns: int
) -> Iterator[tuple[str, Work, Work, Work]]:
    """HTTP and the command line send CSV, and the client a data frame."""
    name, new = f"default-{rows}-{columns}", _table(rows, columns, seed=1)
    file, few = scratch / "new.csv", scratch / "few.csv"
    training, added = server.upload(_table(rows, columns, seed=0)), server.upload(new)
    server.fit(name=name, dataset=training, target="y")
    linear = server.fit(name="linear", dataset=training, target="y", **LINEAR)
    new.to_csv(file, index=False)
    ok(server.http.put(f"/models/{name}/log", json={}))
    ok(server.http.post(f"/models/{name}/predict", content=file.read_bytes()))

    def http(route: str, body: Path | None = None) -> Work:
        method, content = ("POST", body.read_bytes()) if body else ("GET", None)
        path = f"/models/{name}/{route}"
        return lambda: server.http.request(method, path, content=content).raise_for_status()

    def shell(*arguments: Any) -> Work:
        command = [OURS.with_name("fewdim"), *arguments, "--url", server.url]
        return partial(subprocess.run, command, capture_output=True, check=True)

    for work, count in (("Explain one row", 1), ("Explain 100 rows", EXPLAINED_ROWS)):
        new[:count].to_csv(few, index=False)
        by_client = partial(client.explain, name, new[:count])
        yield work, http("explain", few), by_client, shell("explain", name, few)
    yield "Check", http("check", file), partial(client.check, name, new), shell("check", name, file)
    yield (
        "Compare",
        http(f"compare?against={linear}", file),
        partial(client.compare, name, linear, new),
        shell("compare", name, linear, file),
    )
    by_client = partial(client.training_rows, name)
    yield "Training rows", http("rows?format=csv"), by_client, shell("rows", name)
    yield (
        "Report",
        http("report.html"),
        partial(client.models.report_html, name),
        shell("report", name, "--output", scratch / "report.html"),
    )
    yield "Status", http("status"), partial(client.status, name), shell("status", name)
    yield (
        "Append",
        lambda: ok(server.http.post(f"/datasets/{training}/derive", json={"append": added})),
        partial(client.datasets.append, training, added),
        shell("datasets", "append", training, added),
    )
    yield (
        "Refit a linear model",
        partial(server.run, f"/models/{linear}/refit", add=added),
        partial(client.refit, linear, client.datasets.get(added)),
        shell("refit", linear, added),
    )
