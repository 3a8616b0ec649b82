"""The public tables on which accuracy is measured, and how an answer is scored on them."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import ONE_THREAD, PEERS, peer_python, report_of

# Only their data files are used.
R_PACKAGES = ("caret", "chemometrics", "mlbench", "plsgenomics", "sda", "spls")
# Added to a root Brier score in quadrature, so that near-perfect classifiers count as level.
BRIER_FLOOR = 0.1
# A smaller ratio counts as this, so that no easy table decides a mean.
LEAST_RATIO = 0.5


@dataclass(frozen=True)
class Task:
    name: str
    path: Path
    family: str  # spectra, wide or general
    use: str  # reference, tuning or aside
    recorded: dict[str, float] | None = None

    def split(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        table = pd.read_parquet(self.path)
        is_train = table.pop("set") == "train"
        return table[is_train], table[~is_train]

    def error(self, outputs: Any) -> float:
        """On the test rows. Probabilities are for the classes in sorted order."""
        return error(*self.split(), outputs)

    def recorded_error(self, name: str) -> float:
        is_number = pd.api.types.is_numeric_dtype(self.split()[1].y)
        return float(np.hypot((self.recorded or {})[name], 0 if is_number else BRIER_FLOOR))

    def rival_error(self) -> float:
        """The rival is run once for each copy of the tasks, since its answer never changes."""
        answer = self.path.with_suffix(".rival.json")
        if not answer.exists():
            command = peer_python("rivals"), PEERS / "rivals.py", self.path, self.family
            answer.write_text(json.dumps(report_of(*command, **ONE_THREAD)))
        return self.error(json.loads(answer.read_text())["outputs"])


def load_tasks(data: Path | None) -> list[Task]:
    folder = PEERS.parent / ".envs" / ("tasks-with-data" if data else "tasks")
    if not (index := folder / "tasks.json").exists():
        folder.mkdir(parents=True, exist_ok=True)
        command = [peer_python("rivals"), PEERS / "tables.py", folder, _r_library()]
        subprocess.run([*command, *([data] if data else [])], check=True)
    listed = json.loads(index.read_text()).items()
    return [Task(name, folder / f"{name}.parquet", **facts) for name, facts in listed]


def error(train: pd.DataFrame, test: pd.DataFrame, outputs: Any) -> float:
    """RMSE, or the root Brier score with its floor."""
    actual = pd.get_dummies(pd.concat([train, test])[["y"]]).to_numpy(float)[len(train) :]
    mean_square = ((np.reshape(outputs, actual.shape) - actual) ** 2).sum(axis=1).mean()
    return float(np.hypot(mean_square**0.5, BRIER_FLOOR * (actual.shape[1] > 1)))


def mean_ratio(ratios: Any) -> float:
    return geometric_mean(max(ratio, LEAST_RATIO) for ratio in ratios)


def _r_library() -> Path:
    prefix = PEERS.parent / ".envs" / "r"
    (prefix / "conda-meta").mkdir(parents=True, exist_ok=True)
    (prefix / "conda-meta" / "history").touch()
    # One at a time, since they are built for different versions of R.
    for package in R_PACKAGES:
        install = ["micromamba", "install", "-qy", "--no-deps", "-c", "conda-forge", "-p", prefix]
        subprocess.run([*install, f"r-{package}"], check=True)
    return prefix / "lib" / "R" / "library"
