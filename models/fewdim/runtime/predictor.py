"""The one predictor behind every interface."""

import json
from collections.abc import Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from fewdim.arrays import Flags, Floats, Plain
from fewdim.errors import InputError
from fewdim.runtime.ensemble import Ensemble, Member
from fewdim.runtime.model import Model
from fewdim.runtime.model_file import read_model, write_model
from fewdim.schema.columns import Cells, RowWarning, row_warning
from fewdim.schema.rows import RowReader

MAX_EXPLAINED_ROWS = 100


def load(source: str | PathLike[str] | bytes) -> "Predictor":
    """Opens a model file, given as a path or as bytes. It needs no service and runs no code."""
    return Predictor(source if isinstance(source, bytes) else Path(source).read_bytes())


class Predictor:
    """`rows` may be records, lists named by `columns`, a mapping of columns, or a data frame."""

    def __init__(self, file: bytes) -> None:
        self.model: Model = read_model(file)
        self.inputs, self.targets = self.model.inputs, self.model.targets
        self.history = self.model.window.history
        self.reader = RowReader(self.inputs, self.model.clock if self.history else None)
        self.nbytes = 3 * len(file)  # The stored arrays, and their folded copies in float64.
        self._labels = np.array(self.model.classes.labels if self.model.classes else [], object)

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(write_model(self.model))

    @cached_property
    def labelled(self) -> RowReader:
        """Reads the inputs, then the targets."""
        return RowReader([*self.inputs, *self.targets], self.model.clock)

    @cached_property
    def description(self) -> Plain:
        return dict(json.loads(self.model.description))

    @cached_property
    def metrics(self) -> Plain:
        return dict(json.loads(self.model.metrics))

    def predict(
        self, rows: Any, columns: Sequence[str] | None = None, *, level: float | None = None
    ) -> Plain:
        """The answer by column, as lists. A row that lacks history has None in each of them."""
        return self.listed(self.answer(self.reader.read(rows, columns), level))

    def answer(self, cells: Cells, level: float | None = None) -> Plain:
        """The same with arrays. A row that lacks history has NaN, None or False."""
        answer, encoded = self._compute(cells.values, level)
        self._warn(answer, cells, encoded)
        lacking = min(self.history, len(cells.values))
        for name, part in answer.items() if lacking else ():
            if isinstance(part, np.ndarray):
                blank = {"f": np.nan, "b": False, "O": None}[part.dtype.kind]
                padding = np.full((lacking, *part.shape[1:]), blank, part.dtype)
                answer[name] = np.concatenate([padding, part])
        return answer

    def answer_each(self, singles: Sequence[Cells], level: float | None = None) -> list[Plain]:
        """`answer` for each of some unrelated single rows, at about the cost of one."""
        if self.history or len(singles) == 1:
            return [self.answer(cells, level) for cells in singles]
        whole, encoded = self._compute(np.concatenate([cells.values for cells in singles]), level)
        by_row = [(name, part) for name, part in whole.items() if isinstance(part, np.ndarray)]
        answers = []
        for place, cells in enumerate(singles):
            row, answer = slice(place, place + 1), whole.copy()
            for name, part in by_row:
                answer[name] = part[row]
            self._warn(answer, cells, encoded[row])
            answers.append(answer)
        return answers

    def listed(self, answer: Plain) -> Plain:
        """From arrays to lists, in place."""
        for name, part in answer.items():
            if isinstance(part, np.ndarray):
                rows = answer[name] = part.tolist()
                if self.history:
                    rows[: self.history] = [None] * min(self.history, len(rows))
        return answer

    def transform(self, rows: Any, columns: Sequence[str] | None = None) -> Plain:
        cells = self.reader.read(rows, columns)
        components = self._reducer(self.model.encoder(self.model.window(cells.values))).tolist()
        lacking = [None] * (len(cells.values) - len(components))
        return {"components": lacking + components, "warnings": self._cell_warnings(cells)}

    @cached_property
    def _reducer(self) -> Ensemble:
        return Ensemble([Member(1.0, self.model.reducer)])

    def _compute(self, values: Floats, level: float | None) -> tuple[Plain, Floats]:
        """The answer without its warnings, and the encoded rows."""
        model = self.model
        if not model.members:
            raise InputError("This model was fitted with no target, so it can only transform.")
        features = model.window(values)
        encoded = model.encoder(features)
        outputs = model.outputs(encoded)
        answer: Plain
        if model.classes:
            answer = {
                "predictions": self._labels[model.classes.choose(outputs)],
                "classes": model.classes.labels,
                "probabilities": outputs,
            }
        else:
            assert model.intervals
            added = model.gaps(features) if model.gaps else None
            intervals = model.intervals(outputs, level, added)
            if len(self.targets) == 1:
                answer = {"predictions": outputs[:, 0], "intervals": intervals[:, 0]}
            else:
                names = [target.name for target in self.targets]
                answer = {"predictions": outputs, "targets": names, "intervals": intervals}
        answer["unusual"] = model.unusual(features, encoded)
        return answer, encoded

    def _warn(self, answer: Plain, cells: Cells, encoded: Floats) -> None:
        answer["warnings"] = self._cell_warnings(cells)
        if np.count_nonzero(answer["unusual"]):
            answer["warnings"] += self._explain(answer["unusual"], encoded)

    def _cell_warnings(self, cells: Cells) -> list[RowWarning]:
        if not self.history:
            return list(cells.warnings)
        rows, places = len(cells.values), {c.name: place for place, c in enumerate(self.inputs)}
        uses = self.model.window.uses
        warnings = [
            warning
            for warning in cells.warnings
            if warning["column"] not in places
            or uses(warning["row"], places[warning["column"]], rows)
        ]
        if 0 < rows <= self.history:
            message = f"The model looks {self.history} rows back. Send more consecutive rows."
            deepest = self.inputs[self.model.window.sources[self.model.window.lags.argmax()]]
            warnings.append(row_warning("short_history", rows - 1, deepest.name, message))
        return warnings

    def _explain(self, unusual: Flags, encoded: Floats) -> list[RowWarning]:
        model, rows = self.model, np.flatnonzero(unusual)[:MAX_EXPLAINED_ROWS]
        assert model.monitor
        rows = rows[model.monitor(encoded[rows])]  # Missing cells have their own warnings.
        blame = model.monitor.blame(encoded[rows])
        worst = np.argsort(-blame)[:, :3]
        is_guilty = blame >= blame.max(axis=1, keepdims=True) / 2
        counts = np.count_nonzero(is_guilty, axis=1).tolist()
        suspects = model.window.sources[model.encoder.features[worst]].tolist()
        warnings: list[RowWarning] = []
        for row, sources, count in zip(rows.tolist(), suspects, counts, strict=True):
            names = list(dict.fromkeys(self.inputs[source].name for source in sources[:count]))
            message = f"The row is unlike the training data, mainly in {', '.join(names)}."
            warnings.append(row_warning("unusual_row", row + self.history, names[0], message))
        return warnings
