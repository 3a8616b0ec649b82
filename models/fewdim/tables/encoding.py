"""From typed cells to a row of plain numbers: look back, impute, one-hot."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewdim.arrays import Flags, Floats, Ints
from fewdim.inference.operations import in_blocks
from fewdim.tables.imputation import Imputer
from fewdim.tables.schema import Column

# Only the commonest categories get a column, so that thousands of them cost no more than this.
MAX_CATEGORIES = 50
# No value is taken as larger than this, so that no square of one overflows.
LARGEST = 1e30


def is_tame(values: Floats) -> bool:
    """Whether no value is missing or huge, in one quick call."""
    flat = values.ravel("K")
    return bool(np.vdot(flat, flat) < LARGEST**2)


@dataclass(eq=False)
class Window:
    """A feature is an input column as it was some rows back; usually none."""

    sources: Ints
    lags: Ints

    @cached_property
    def history(self) -> int:
        return int(self.lags.max())

    @cached_property
    def lagged(self) -> Flags:
        """For each feature, whether its column is also read in earlier rows."""
        return np.isin(self.sources, self.sources[self.lags > 0])

    def __call__(self, values: Floats) -> Floats:
        """The features of the rows that have enough rows before them.

        A gap in a lagged column takes the reading before it, but none from beyond the row's
        history, so that a window of rows gives the same answers as the whole table.
        """
        if not self.history:
            return values
        rows = np.arange(len(values))[:, None]
        read = rows[self.history :] - self.lags
        if not is_tame(values):
            latest = np.maximum.accumulate(np.where(np.isnan(values), -1, rows))
            # With no reading in reach, the oldest cell is a gap too.
            held = np.maximum(latest[read, self.sources], rows[self.history :] - self.history)
            read = np.where(self.lagged, held, read)
        return np.asarray(values[read, self.sources])

    def names(self, inputs: Sequence[Column]) -> list[str]:
        pairs = zip(self.sources.tolist(), self.lags.tolist(), strict=True)
        return [inputs[source].name + (f"[-{lag}]" if lag else "") for source, lag in pairs]

    def uses(self, row: int, source: int, rows: int) -> bool:
        """Whether a cell, in a run of this many rows, enters any answer."""
        answered = row + self.lags[self.sources == source]
        return bool(((answered >= self.history) & (answered < rows)).any())


@dataclass(eq=False)
class Encoder:
    """The encoded row is the numbers, then the one-hot columns, then flags for missing cells."""

    numbers: Ints  # the features that are numbers
    medians: Floats
    coded: Ints  # the feature behind each one-hot column
    codes: Floats
    flagged: Ints  # the features that were often missing in training
    imputer: Imputer | None = None

    @classmethod
    def fit(cls, features: Floats, columns: Sequence[Column]) -> "Encoder":
        is_coded = np.array([column.coded for column in columns])
        numbers, missing = np.flatnonzero(~is_coded), np.isnan(features).sum(axis=0)
        ordered = np.sort(features[:: len(features) // 20_000 + 1, numbers], axis=0)
        known = len(ordered) - np.isnan(ordered).sum(axis=0)
        medians = np.nan_to_num(ordered[known // 2, np.arange(len(numbers))])
        coded: list[int] = []
        codes: list[int] = []
        for feature in np.flatnonzero(is_coded).tolist():
            cells = features[:, feature]
            counts = np.bincount(cells[cells >= 0].astype(np.intp), minlength=1)
            commonest = np.sort(np.argsort(-counts, kind="stable")[:MAX_CATEGORIES])
            seen = commonest[counts[commonest] > 0].tolist() or [0]
            coded += [feature] * len(seen)
            codes += seen
        flagged = np.flatnonzero(missing >= max(5, 0.01 * len(features)))
        return cls(numbers, medians, np.array(coded, np.intp), np.array(codes, np.float64), flagged)

    @cached_property
    def features(self) -> Ints:
        """The feature behind each encoded column."""
        return np.concatenate([self.numbers, self.coded, self.flagged])

    def __call__(self, features: Floats) -> Floats:
        numbers = features.take(self.numbers, 1) if len(self.coded) else features
        if not is_tame(numbers):
            numbers = in_blocks(self.fill, numbers)
        parts = [numbers]
        if len(self.coded):
            parts.append(features.take(self.coded, 1) == self.codes)
        if len(self.flagged):
            parts.append(np.isnan(features.take(self.flagged, 1)))
        return np.concatenate(parts, axis=1) if len(parts) > 1 else numbers

    def fill(self, numbers: Floats) -> Floats:
        gaps = np.isnan(numbers)
        filled = np.where(gaps, self.medians, numbers).clip(-LARGEST, LARGEST)
        if self.imputer and (rows := (gaps & self.imputer.predictable).any(axis=1)).any():
            filled[rows] = self.imputer(filled[rows], gaps[rows]).clip(-LARGEST, LARGEST)
        return filled

    def names(self, names: Sequence[str], columns: Sequence[Column]) -> list[str]:
        """The encoded columns' names, from the features' names and columns."""
        hot = zip(self.coded.tolist(), self.codes.astype(int).tolist(), strict=True)
        return [
            *(names[feature] for feature in self.numbers.tolist()),
            *(f"{names[feature]}={columns[feature].categories[code]}" for feature, code in hot),
            *(f"{names[feature]} is missing" for feature in self.flagged.tolist()),
        ]
