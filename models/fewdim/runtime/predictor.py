"""The one predictor behind every interface."""

import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np

from fewdim.arrays import Floats, Ints, is_finite_and_bounded
from fewdim.errors import InputError
from fewdim.reports.fits import Description, Metrics
from fewdim.reports.predictions import Checked, Prediction, Transformed
from fewdim.reports.questions import Explanation
from fewdim.runtime.answer import Answer
from fewdim.runtime.check import TOP_COLUMNS, check_block
from fewdim.runtime.ensemble import Ensemble, Member
from fewdim.runtime.explanations import explain
from fewdim.runtime.model import Model
from fewdim.runtime.model_file import read_model, write_model
from fewdim.schema.columns import Cells, Label, RowWarning, row_warning
from fewdim.schema.rows import MAX_WARNINGS, RowReader

MAX_EXPLAINED_ROWS = 100
# Rows go through the model in blocks of about this many features, which bounds its memory.
_BLOCK_CELLS = 2**20
_FEWEST_BLOCK_ROWS = 256


def load(source: str | PathLike[str] | bytes) -> Predictor:
    """Opens a model file, given as a path or as bytes. It needs no service and runs no code."""
    return Predictor(source if isinstance(source, bytes) else Path(source).read_bytes())


class Predictor:
    """`rows` may be records, lists named by `columns`, a mapping of columns, or a data frame."""

    def __init__(self, file: bytes) -> None:
        self.model: Model = read_model(file)
        self.inputs, self.targets = self.model.inputs, self.model.targets
        self.history = self.model.lag_features.history
        looks_back = self.history or (self.model.monitor and self.model.monitor.history)
        self.reader = RowReader(self.inputs, self.model.time_column if looks_back else None)
        self.nbytes = 3 * len(file)  # The stored arrays, and their folded copies in float64.
        self._labels = np.array(self.model.classes.labels if self.model.classes else [], object)

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_bytes(write_model(self.model))

    @cached_property
    def labelled(self) -> RowReader:
        """Reads the inputs, then the targets."""
        return RowReader([*self.inputs, *self.targets], self.model.time_column, labelled=True)

    @cached_property
    def description(self) -> Description:
        return cast(Description, json.loads(self.model.description))

    @cached_property
    def metrics(self) -> Metrics:
        return cast(Metrics, json.loads(self.model.metrics))

    def predict(
        self, rows: Any, columns: Sequence[str] | None = None, *, level: float | None = None
    ) -> Prediction:
        """The answer by column, as lists. A row that lacks history has None in each of them."""
        report: Prediction = self.answer(self.reader.read(rows, columns), level).as_report()
        return report

    def transform(self, rows: Any, columns: Sequence[str] | None = None) -> Transformed:
        """The rows as the reducer's components."""
        report: Transformed = self.components(self.reader.read(rows, columns)).as_report()
        return report

    def explain(
        self, rows: Any, columns: Sequence[str] | None = None, *, of: Label | None = None
    ) -> Explanation:
        """Each column's part in each answer. `of` is a class, or one of several targets."""
        cells = self.reader.read(rows, columns)
        return explain(self.model, cells.values, of, self.warnings(cells))

    def check(
        self,
        rows: Any,
        columns: Sequence[str] | None = None,
        *,
        false_alarms: float | None = None,
        top: int = TOP_COLUMNS,
    ) -> Checked:
        """How unlike the training rows each row is, and the `top` columns that make it so."""
        answer = self.checked(self.reader.read(rows, columns), false_alarms, top)
        report: Checked = answer.as_report()
        return report

    def answer(self, cells: Cells, level: float | None = None) -> Answer:
        """`predict` for rows that have been read, as arrays."""
        blocks, explained, room = [], [], MAX_EXPLAINED_ROWS
        for first_row, features in self._blocks_of_features(cells.values):
            encoded = self.model.encoder(features)
            blocks.append(block := self._predict(features, encoded, level))
            if room and block.count_unusual():
                unusual = np.flatnonzero(block.by_row["unusual"])[:room]
                explained += self._explain(features[unusual], encoded[unusual], first_row + unusual)
                explained += self._floored(block, unusual, first_row)
                room -= len(unusual)
        answer = self._joined(blocks, cells)
        answer.warnings += explained
        return answer

    def answer_each(self, singles: Sequence[Cells], level: float | None = None) -> list[Answer]:
        """`answer` for each of some unrelated single rows, at about the cost of one."""
        if self.history or len(singles) == 1:
            return [self.answer(cells, level) for cells in singles]
        features = np.concatenate([cells.values for cells in singles])
        encoded = self.model.encoder(features)
        whole, answers = self._predict(features, encoded, level), []
        for place, cells in enumerate(singles):
            row = slice(place, place + 1)
            by_row = {name: values[row] for name, values in whole.by_row.items()}
            answers.append(Answer(whole.task, by_row, whole.order, self.warnings(cells)))
        if len(unusual := np.flatnonzero(whole.by_row["unusual"])):
            explained = self._explain(features[unusual], encoded[unusual], unusual)
            for warning in explained + self._floored(whole, unusual, 0):
                answers[warning["row"]].warnings.append(warning)
                warning["row"] = 0
        return answers

    def components(self, cells: Cells) -> Answer:
        """`transform` for rows that have been read, as arrays."""
        blocks = [
            Answer("transform", {"components": self._reducer(self.model.encoder(features))})
            for _, features in self._blocks_of_features(cells.values)
        ]
        return self._joined(blocks, cells)

    def checked(
        self, cells: Cells, false_alarms: float | None = None, top: int = TOP_COLUMNS
    ) -> Answer:
        """`check` for rows that have been read, as arrays."""
        if not (monitor := self.model.monitor):
            raise InputError("This model is from an earlier fewdim. Fit it again to check rows.")
        blocks = []
        past: Floats = np.empty((0, len(self.model.lag_features.lags)))
        for _, features in self._blocks_of_features(cells.values):
            joined = np.concatenate([past, features])
            blocks.append(check_block(self.model, joined, len(past), false_alarms, top))
            past = joined[max(0, len(joined) - monitor.history) :]
        answer = self._joined(blocks, cells)
        if 0 < (rows := len(cells.values)) <= monitor.history:
            message = (
                f"The monitor looks {monitor.history} rows back, and took those not sent as "
                "normal. Send more consecutive rows to catch small faults."
            )
            answer.warnings.append(row_warning("short_history", rows - 1, "", message))
        return answer

    @cached_property
    def _reducer(self) -> Ensemble:
        return Ensemble([Member(1.0, self.model.reducer)])

    def _blocks_of_features(self, values: Floats) -> Iterator[tuple[int, Floats]]:
        """Each block's first row, and its features, which lags can make far larger."""
        window, history = self.model.lag_features, self.history
        step = max(_BLOCK_CELLS // len(window.lags), _FEWEST_BLOCK_ROWS)
        for start in range(0, max(len(values) - history, 1), step):
            features = window(values[start : start + history + step])
            # NumPy is up to three times as slow on a block that lies column by column.
            yield start + history, np.ascontiguousarray(features)

    def _joined(self, blocks: list[Answer], cells: Cells) -> Answer:
        answer, *others = blocks
        if others or self.history:
            answer = answer.followed_by(others, min(self.history, len(cells.values)))
        answer.warnings = self.warnings(cells)
        return answer

    def _predict(self, features: Floats, encoded: Floats, level: float | None) -> Answer:
        """The answer without its warnings. Each field of a prediction is computed here."""
        model = self.model
        if not model.members:
            raise InputError("This model has no target, so it can only check and transform rows.")
        outputs, doubt = model.outputs(encoded), model.doubt(features, encoded)
        unusual = model.unusual(features, doubt)
        if model.classes:
            labels = self._labels[model.classes.choose(outputs)]
            by_row = {"predictions": labels, "probabilities": outputs, "unusual": unusual}
            return Answer("classification", by_row, {"classes": model.classes.labels})
        assert model.intervals
        intervals = model.intervals(outputs, level, doubt)
        order = {}
        if len(self.targets) == 1:
            outputs, intervals = outputs[:, 0], intervals[:, 0]
        else:
            order["targets"] = [target.name for target in self.targets]
        by_row = {"predictions": outputs, "intervals": intervals, "unusual": unusual}
        return Answer("regression", by_row, order)

    def warnings(self, cells: Cells) -> list[RowWarning]:
        """On those cells that enter some answer."""
        warnings = cells.warnings + (self.pooled_warnings(cells) if self._pooled else [])
        if not self.history:
            return warnings
        rows, places = len(cells.values), {c.name: place for place, c in enumerate(self.inputs)}
        uses = self.model.lag_features.uses
        warnings = [
            warning
            for warning in warnings
            if warning["column"] not in places
            or uses(warning["row"], places[warning["column"]], rows)
        ]
        if 0 < rows <= self.history:
            message = f"The model looks {self.history} rows back. Send more consecutive rows."
            deepest = self.inputs[
                self.model.lag_features.sources[self.model.lag_features.lags.argmax()]
            ]
            warnings.append(row_warning("short_history", rows - 1, deepest.name, message))
        return warnings

    def pooled_warnings(self, cells: Cells) -> list[RowWarning]:
        message = "This category was too rare in training to be learned on its own."
        warnings = []
        for place, codes in self._pooled.items():
            name, rows = self.inputs[place].name, np.isin(cells.values[:, place], codes)
            warned = np.flatnonzero(rows)[:MAX_WARNINGS].tolist()
            warnings += [row_warning("pooled_category", row, name, message) for row in warned]
        return warnings

    @cached_property
    def _pooled(self) -> dict[int, Ints]:
        """By an input's place, the codes of its categories that have no one-hot column."""
        encoder = self.model.encoder
        sources = self.model.lag_features.sources[encoder.coded]
        pooled = {
            place: np.setdiff1d(np.arange(len(column.categories)), encoder.codes[sources == place])
            for place, column in enumerate(self.inputs)
            if column.coded
        }
        return {place: codes for place, codes in pooled.items() if len(codes)}

    def _floored(self, answer: Answer, unusual: Ints, first_row: int) -> list[RowWarning]:
        """For a usual row, an amount of 0 is an answer. For an unusual one it may be a failure."""
        if not self.model.intervals or self.model.intervals.floor.max() == -np.inf:
            return []
        predictions = answer.by_row["predictions"][unusual].reshape(len(unusual), -1)
        message = "The answer was negative, and was clipped to 0. The row is unusual, so doubt it."
        return [
            row_warning("clipped", first_row + int(unusual[row]), self.targets[k].name, message)
            for row, k in np.argwhere(predictions == self.model.intervals.floor).tolist()
        ]

    def _explain(self, features: Floats, encoded: Floats, rows: Ints) -> list[RowWarning]:
        """For some unusual rows, which columns make them so."""
        model = self.model
        assert model.monitor
        if not is_finite_and_bounded(features):  # Missing cells have their own warnings.
            is_far = model.monitor(encoded)
            rows, encoded = rows[is_far], encoded[is_far]
        blame = model.monitor.blame(encoded)
        worst = _largest_three(blame)
        counts = (blame >= blame.max(axis=1, keepdims=True) / 2).sum(axis=1).tolist()
        suspects = model.lag_features.sources[model.encoder.features[worst]].tolist()
        warnings: list[RowWarning] = []
        for row, sources, count in zip(rows.tolist(), suspects, counts, strict=True):
            names = list(dict.fromkeys(self.inputs[source].name for source in sources[:count]))
            message = f"The row is unlike the training data, mainly in {', '.join(names)}."
            warnings.append(row_warning("unusual_row", row, names[0], message))
        return warnings


def _largest_three(values: Floats) -> Ints:
    """Their places in each row, largest first. A sort would be slow on thousands of columns."""
    values, rows = values.copy(), np.arange(len(values))
    places = np.empty((len(values), min(3, values.shape[1])), np.intp)
    for rank in range(places.shape[1]):
        places[:, rank] = values.argmax(axis=1)
        values[rows, places[:, rank]] = -np.inf
    return places
