"""A model's answer as arrays, before it is worded as JSON, Arrow, tensors or a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from fewdim.reports.predictions import Task
from fewdim.schema.columns import RowWarning

_NOT_BY_ROW = (
    "model",
    "task",
    "classes",
    "targets",
    "columns",
    "warnings",
    "limits",
    "false_alarms",
)
# What stands in an array of floats, flags or labels for a row that has no answer.
_BLANKS = {"f": np.nan, "b": False, "i": 0, "O": None}


def fields_by_row(prediction: Mapping[str, object]) -> list[str]:
    """Those fields of a prediction that have an entry for each row."""
    return [name for name in prediction if name not in _NOT_BY_ROW]


@dataclass(slots=True)
class Answer:
    task: Task
    # Each field of the prediction that has an entry for each row, as `fewdim.reports` names it.
    by_row: dict[str, NDArray[Any]]
    # What holds for all rows: the order of the `classes` or of several `targets`, or `limits`.
    order: Mapping[str, Any] = field(default_factory=dict)
    warnings: list[RowWarning] = field(default_factory=list)
    # So many first rows lack the history that lags need, and are blank in each array.
    blank_rows: int = 0

    def as_report(self) -> Any:
        """The `Prediction` or `Transformed` of its task, with None for a blank row."""
        report: dict[str, object] = {"task": self.task}
        for name in self.by_row:
            report[name] = self.as_list(name)
        report.update(self.order, warnings=self.warnings)
        return report

    def as_list(self, name: str) -> list[Any]:
        rows: list[Any] = self.by_row[name].tolist()
        if self.blank_rows:
            rows[: self.blank_rows] = [None] * self.blank_rows
        return rows

    def count_unusual(self) -> int:
        return int(np.count_nonzero(self.by_row.get("unusual", 0)))

    def followed_by(self, others: Sequence[Self], blank_rows: int) -> Self:
        """One answer for consecutive blocks of rows, after some rows that have none."""
        by_row = {}
        for name, first in self.by_row.items():
            blanks = np.full((blank_rows, *first.shape[1:]), _BLANKS[first.dtype.kind], first.dtype)
            by_row[name] = np.concatenate([blanks, first, *(a.by_row[name] for a in others)])
        return replace(self, by_row=by_row, blank_rows=blank_rows)
