"""Reading many spectra and reshaping long tables, each at two sizes to show how the cost grows."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.harness import heading, row
from fewdim.tables.derivations import Join, Pivot, PivotOptions
from fewdim.tables.reader import read_table
from fewdim.tables.shaping.derive import derive
from fewdim.tables.table import Table
from tests.support.spectra import as_jcamp, as_spc, as_text, samples, zipped

AXIS = np.arange(1100.0, 2500, 2)
TAGS = 100
WRITERS = {
    "two-column text": partial(as_text, axis=AXIS),
    "JCAMP-DX": partial(as_jcamp, axis=AXIS),
    "SPC": partial(as_spc, axis=AXIS),
}
NAMES: dict[str, Any] = {"index": "time", "columns": "tag", "values": "value"}
# Seconds on the clock, and of the processor.
Cost = tuple[float, float]


def run(scratch: Path, data: Path | None) -> None:
    _spectra(scratch, 10)  # Loads the libraries.
    heading("Work", "A tenth, s", "All, s", "All, CPU s", "CPU, all / a tenth")
    for measure, size in ((_spectra, 5_000), (_readings, 10_000_000)):
        small, large = measure(scratch, size // 10), measure(scratch, size)
        for work, (clock, processor) in large.items():
            tenth = small[work]
            row(work.format(f"{size:,}"), tenth[0], clock, processor, processor / tenth[1])


def _spectra(scratch: Path, count: int) -> dict[str, Cost]:
    spectra, costs = samples(count, AXIS), {}
    for kind, write in WRITERS.items():
        archive = zipped({name: write(values) for name, (_, values) in spectra.items()})
        work = f"Upload a zip of {{}} spectra of {len(AXIS)} points, {kind}"
        costs[work] = _stored(partial(read_table, archive), scratch / "spectra", count)
    return costs


def _readings(scratch: Path, count: int) -> dict[str, Cost]:
    """Each tag is read once a minute, at seconds of its own."""
    random, minutes = np.random.default_rng(0), count // TAGS
    start = np.datetime64("2024-01-01T00:00:00")
    seconds = np.arange(count) // TAGS * 60 + random.integers(1, 60, count)
    tags = pa.array([f"TI{number}.PV" for number in range(TAGS)]).take(np.arange(count) % TAGS)
    readings = {"time": start + seconds, "tag": tags, "value": random.normal(50, 5, count).round(3)}
    lab = {"time": start + np.arange(90, minutes * 60, 3600)}
    for name, columns in (
        ("long", readings),
        ("lab", lab | {"y": np.sin(range(len(lab["time"])))}),
    ):
        pyarrow.csv.write_csv(pa.table(columns), scratch / f"{name}.csv")
    read_table(scratch / "lab.csv").save(scratch / "lab")
    long, wide = scratch / "long", scratch / "wide"
    pivot = partial(derive, [long], Pivot(pivot=PivotOptions(**NAMES, every="1min")))
    averaged = partial(derive, [long], Pivot(pivot=PivotOptions(**NAMES, every="5min", hold="1h")))
    join = partial(derive, [wide, scratch / "lab"], Join(join="", on="time", within="5min"))
    return {
        "Upload {} readings as CSV": _stored(
            partial(read_table, scratch / "long.csv"), long, count
        ),
        f"Pivot {{}} readings of {TAGS} tags, every 1min": _stored(pivot, wide, minutes),
        "The same, averaged every 5min and held": _stored(averaged, scratch / "out", minutes // 5),
        "Join hourly lab results to the first by time": _stored(join, scratch / "out", minutes),
    }


def _stored(make: Callable[[], Table], path: Path, rows: int) -> Cost:
    """All that the service does for a new data set: make it, profile it and save it."""
    clock, processor = time.perf_counter(), time.process_time()
    table = make()
    table.describe()
    table.save(path)
    assert len(table) == rows
    return time.perf_counter() - clock, time.process_time() - processor
