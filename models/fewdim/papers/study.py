"""What every experiment works with: all cores, and a folder for its tables and figures."""

import csv
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed, parallel_config
from matplotlib.figure import Figure

from fewdim.plots.kinds import MEDIA_TYPES
from fewdim.plots.style import picture

# Given results as they come, what they are of and their number, it yields them again.
Progress = Callable[[Iterable[Any], str, int], Iterable[Any]]

PRESETS = {"paper": "paper preset", "default": "defaults"}


@dataclass
class Study:
    out: Path
    runs: int
    progress: Progress
    markdown: list[str] = field(default_factory=list)

    def each[Case, Value](
        self, what: str, run: Callable[[Case], Value], cases: Sequence[Case]
    ) -> dict[Case, Value]:
        # Threads inside BLAS would let the machine change a result.
        with parallel_config("loky", inner_max_num_threads=1):
            results = Parallel(-1, return_as="generator", batch_size=1)(map(delayed(run), cases))
            return dict(zip(cases, self.progress(results, what, len(cases)), strict=True))

    def table(self, name: str, title: str, rows: Sequence[dict[str, str]]) -> None:
        header = list(rows[0])
        with (self.out / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header, *(row.values() for row in rows)])
        rule = ["---:" if rows[-1][column][0].isdigit() else "---" for column in header]
        lines = [header, rule, *(row.values() for row in rows)]
        self.markdown += [f"## {title}", "\n".join(f"| {' | '.join(line)} |" for line in lines)]

    def figure(self, name: str, title: str, draw: Callable[[Figure], str]) -> None:
        for format in MEDIA_TYPES:
            (self.out / f"{name}.{format}").write_bytes(picture(title, draw, format))
