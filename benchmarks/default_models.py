"""The default models of real tables on one core, beside the first release's and CatBoost's."""

import os
import timeit
from contextlib import ExitStack
from pathlib import Path
from statistics import geometric_mean, median

import httpx
import pyarrow as pa
from threadpoolctl import threadpool_limits

import fewdim
from benchmarks.harness import PEERS, first_release, heading, peer_python, report_of, row, seconds
from benchmarks.load import ARROW, KEY, Call, as_arrow, race
from benchmarks.real_tables import RealTable, real_tables
from tests.support.processes import Command, Server

ROUNDS = 5


def run(scratch: Path, data: Path) -> None:
    tables, source = list(real_tables(data)), first_release()
    released = {"PYTHONPATH": f"{source / 'models'}{os.pathsep}{source / 'service'}"}
    with ExitStack() as stack:
        servers = [
            _serve(stack, scratch / name, tables, environment)
            for name, environment in (("ours", {}), ("released", released))
        ]
        heading(
            "Table",
            "Columns",
            "1,000 rows by Arrow, ms",
            "First release",
            "1 row, requests/s",
            "First release",
            "1,000 rows in process, ms",
            "CatBoost",
        )
        ratios = [_compare(scratch, table, servers) for table in tables]
    many, one, boosting = (f"{geometric_mean(each):.2g}x" for each in zip(*ratios, strict=True))
    row("**Speed, geometric mean**", "", many, "", one, "", boosting, "")


def _serve(
    stack: ExitStack, folder: Path, tables: list[RealTable], environment: dict[str, str]
) -> Server:
    """A server on the first core, with a default model for each table."""
    server = Server(folder, "--no-worker", environment=environment, api_key=KEY)
    stack.enter_context(server)
    with Command(folder, "worker", environment=environment, slots=2):
        jobs = [
            server.submit(name=table.name, dataset=server.upload(table.train), target="y")
            for table in tables
        ]
        for job in map(server.wait, jobs):
            assert job["status"] == "succeeded", job
    for process in server.family():
        for thread in process.threads():
            os.sched_setaffinity(thread.id, [min(os.sched_getaffinity(0))])
    return server


def _compare(scratch: Path, table: RealTable, servers: list[Server]) -> list[float]:
    """Prints the table's row. Returns our speed over each rival's."""
    urls = [f"{server.url}/models/{table.name}/predict" for server in servers]
    ours, theirs = _milliseconds([Call(url, as_arrow(table.new), ARROW) for url in urls])
    record = {"rows": table.new[:1].to_dict("records")}
    our_load, their_load = race(scratch, 32, *(Call(url, record) for url in urls))
    alone, boosting = _in_process(table, servers[0]), _catboost(scratch, table)
    figures = ours, theirs, our_load.rate, their_load.rate, alone, boosting
    row(table.name, f"{table.new.shape[1]:,}", *figures)
    return [theirs / ours, our_load.rate / their_load.rate, boosting / alone]


def _milliseconds(calls: list[Call]) -> list[float]:
    """The median of each call, sent in turn. The first round loads the models."""
    with httpx.Client(trust_env=False, timeout=60) as client:
        rounds = [[seconds(lambda c=c: c.once(client)) for c in calls] for _ in range(ROUNDS + 1)]
    return [1000 * median(times) for times in zip(*rounds[1:], strict=True)]


def _in_process(table: RealTable, server: Server) -> float:
    model = fewdim.load(server.http.get(f"/models/{table.name}/file").content)
    rows = pa.Table.from_pandas(table.new)
    with threadpool_limits(1):
        times = timeit.repeat(lambda: model.answer(model.reader.read(rows)), number=1, repeat=9)
    return 1000 * min(times)


def _catboost(scratch: Path, table: RealTable) -> float:
    files = scratch / "train.parquet", scratch / "new.parquet"
    table.train.to_parquet(files[0])
    table.new.to_parquet(files[1])
    return 1000 * float(report_of(peer_python("boosting"), PEERS / "boosting.py", *files))
