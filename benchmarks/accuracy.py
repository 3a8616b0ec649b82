"""The default request beside what a user would fit instead, and beside the first release."""

import json
import os
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import pandas as pd

from benchmarks.harness import ONE_THREAD, OURS, PEERS, first_release, heading, row
from benchmarks.tasks import Task, load_tasks, mean_ratio

GROUPS = {
    "Spectra and wide, reference": "family != 'general' and use == 'reference'",
    "Spectra and wide, tuning": "family != 'general' and use == 'tuning'",
    "Spectra and wide, set aside": "family != 'general' and use == 'aside'",
    "General, tuning": "family == 'general' and use == 'tuning'",
    "General, set aside": "family == 'general' and use == 'aside'",
    "General, all": "family == 'general'",
    "All": "ratio > 0",
}


def run(scratch: Path, data: Path | None) -> None:
    tasks, results = load_tasks(data), []
    heading(
        "Task", "Use", "Training rows", "/ rival", "First release / rival", "CPU s", "Was", "MB"
    )
    with _fitter(PEERS.parents[1]) as ours, _fitter(first_release()) as first:
        for task in tasks:
            now, then, rival, train = ours(task), first(task), task.rival_error(), task.split()[0]
            now |= {"error": task.error(now["outputs"]), "was": then["seconds"]}
            now |= {"ratio": now["error"] / rival, "first": task.error(then["outputs"]) / rival}
            results.append(vars(task) | now)
            figures = (now[key] for key in ("ratio", "first", "seconds", "was", "megabytes"))
            row(task.name, task.use, f"{len(train):,} x {train.shape[1] - 1:,}", *figures)
    _summarise(pd.DataFrame(results))

    heading("Beside the errors recorded with the tasks", "Mean ratio", "Worst")
    recorded = [(t, each["error"]) for t, each in zip(tasks, results, strict=True) if t.recorded]
    for name in recorded[0][0].recorded if recorded else ():
        ratios = [error / task.recorded_error(name) for task, error in recorded]
        row(name, mean_ratio(ratios), max(ratios))


def _summarise(results: pd.DataFrame) -> None:
    heading(
        *("Tasks", "Count", "/ rival", "Worst", "First release / rival"),
        *("CPU s", "/ first release", "MB, median", "MB, largest", "Cover"),
    )
    for name, query in GROUPS.items():
        if len(group := results.query(query)):
            errors = mean_ratio(group.ratio), group.ratio.max(), mean_ratio(group["first"])
            times = geometric_mean(group.seconds), geometric_mean(group.seconds / group.was)
            sizes = group.megabytes.median(), group.megabytes.max()
            row(name, len(group), *errors, *times, *sizes, group.cover.mean())


@contextmanager
def _fitter(source: Path) -> Iterator[Callable[[Task], dict[str, Any]]]:
    """A warm process on one thread, which fits with the library in this source folder."""
    environment = os.environ | ONE_THREAD | {"PYTHONPATH": str(source / "models")}
    command, pipe = [OURS, "-P", PEERS / "default_fit.py"], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, text=True) as process:

        def fit(task: Task) -> dict[str, Any]:
            print(task.path, file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield fit
