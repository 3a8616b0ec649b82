"""How near the reported error is to the true one, on 60-row samples of large tables."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import fewdim
from benchmarks.harness import heading, row
from benchmarks.peers.default_fit import default_fit
from benchmarks.tasks import Task, load_tasks

ROWS, SAMPLES, LARGE = 60, 6, 700


def run(scratch: Path, data: Path | None) -> None:
    results = pd.DataFrame(each for task in load_tasks(data) for each in _samples(task))
    heading("Fits", "Count", "Off by, RMS", "Reported / true", "Range holds", "Cover")
    for name, group in [*results.groupby("task"), ("all", results)]:
        off = np.log(group.reported / group.true)
        rms, mean = float((off**2).mean() ** 0.5), float(np.exp(off.mean()))
        row(name, len(group), rms, mean, group.holds.mean(), group.cover.mean())


def _samples(task: Task) -> Iterator[dict[str, object]]:
    """The error is RMSE or the root Brier score. The range is that of RMSE or of accuracy."""
    table = pd.concat(task.split())
    for seed in range(SAMPLES if task.family == "general" and len(table) >= LARGE else 0):
        shuffled = table.sample(frac=1, random_state=seed)
        model, result = default_fit(shuffled[:ROWS], shuffled[ROWS:])
        reported, true = model.metrics["test"], fewdim.evaluate(model, shuffled[ROWS:])
        square, ranged = ("mse", "rmse") if true["task"] == "regression" else ("brier", "accuracy")
        low, high = reported["confidence"][ranged]
        yield {
            "task": true["task"],
            "reported": reported[square] ** 0.5,
            "true": true[square] ** 0.5,
            "holds": low <= true[ranged] <= high,
            "cover": result["cover"],
        }
