"""Requests and their answers, gathered in memory. This runs beside every logged prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.runtime.answer import Answer
from fewdim.runtime.model import Model
from fewdim.runtime.predictor import Predictor
from fewdim.schema.columns import Cells, Column
from fewdim.schema.rows import RowReader

# When a request was answered, in seconds since 1970; its rows; and its answer.
Entry = tuple[float, Cells, Answer]

_DEFAULT_TIME = "time"


@dataclass(frozen=True)
class LogLayout:
    """The columns of one model's log."""

    inputs: list[Column]
    targets: list[Column]
    key: str | None
    # A row's own time is in the first of these that was sent.
    times: list[Column]

    @classmethod
    def of(cls, model: Model, key: str | None, time: str | None) -> Self:
        own = [model.time_column.column] if model.time_column else []
        dates = {c.name: c for c in (*model.inputs, *own) if c.type == "datetime"}
        measured = {column.name for column in (*model.inputs, *model.targets)} - dates.keys()
        names = [time] if time else [*(column.name for column in own), _DEFAULT_TIME]
        times = [dates.get(n, Column(n, "datetime")) for n in names if n not in measured]
        return cls(model.inputs, model.targets, key, times)

    def carried_with(self, columns: Sequence[Column]) -> list[str]:
        """Categories too, since a model's codes cannot tell one new category from another."""
        names = [self.key, *(name for c in self.times for name in (c.name, c.time_of_day))]
        names += [column.name for column in columns if column.coded]
        return list(dict.fromkeys(filter(None, names)))


class LoggedPredictor(Predictor):
    """Its reader also hands on the columns that the log needs."""

    def __init__(self, file: bytes, key: str | None, time: str | None) -> None:
        super().__init__(file)
        self.layout = LogLayout.of(self.model, key, time)
        carried = self.layout.carried_with(self.inputs)
        self.reader = RowReader(self.inputs, self.reader.clock, carried)

    def logs(self, answer: Answer) -> bool:
        """A row that is both predicted and checked must count once."""
        return answer.task != "transform" and (answer.task == "check") != bool(self.targets)


@dataclass(frozen=True)
class Entries:
    """Some requests to one version of a model, as a few arrays."""

    received: Floats  # of each request
    sizes: Ints
    blank_rows: Ints
    carried: Sequence[dict[str, Any] | None]
    values: Floats  # (rows, inputs)
    answer: Answer

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> Self:
        received, cells, answers = zip(*entries, strict=True)
        values, first = [each.values for each in cells], answers[0]
        by_row = {
            name: np.concatenate([answer.by_row[name] for answer in answers])
            for name in first.by_row
            if name != "contributions"
        }
        return cls(
            np.array(received),
            np.fromiter(map(len, values), np.intp),
            np.array([answer.blank_rows for answer in answers]),
            [each.carried for each in cells],
            np.concatenate(values),
            Answer(first.task, by_row, first.order),
        )
