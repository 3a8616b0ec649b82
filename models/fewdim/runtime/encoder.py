"""From typed cells to a row of plain numbers: impute, and encode categories one-hot."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewdim.arrays import LARGEST, Floats, Ints, is_finite_and_bounded
from fewdim.runtime.imputer import Imputer
from fewdim.runtime.operations import in_blocks
from fewdim.schema.columns import Column

# So many of a column's commonest categories each get a one-hot column. Others get one if they have
# a few rows, as long as the table has room. The rest are pooled: none of the columns is hot.
COMMONEST_CATEGORIES, FEWEST_ROWS = 50, 3
MAX_ONE_HOT_COLUMNS, MAX_ONE_HOT_CELLS = 2000, 50_000_000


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
    def fit(cls, features: Floats, columns: Sequence[Column]) -> Encoder:
        is_coded = np.array([column.coded for column in columns])
        numbers, missing = np.flatnonzero(~is_coded), np.isnan(features).sum(axis=0)
        ordered = np.sort(features[:: len(features) // 20_000 + 1, numbers], axis=0)
        known = len(ordered) - np.isnan(ordered).sum(axis=0)
        medians = np.nan_to_num(ordered[known // 2, np.arange(len(numbers))])
        coded, codes = _learned_categories(features, np.flatnonzero(is_coded))
        flagged = np.flatnonzero(missing >= max(5, 0.01 * len(features)))
        return cls(numbers, medians, coded, codes, flagged)

    @cached_property
    def features(self) -> Ints:
        """The feature behind each encoded column."""
        return np.concatenate([self.numbers, self.coded, self.flagged])

    def __call__(self, features: Floats) -> Floats:
        numbers = features.take(self.numbers, 1) if len(self.coded) else features
        if not is_finite_and_bounded(numbers):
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


def _learned_categories(features: Floats, coded: Ints) -> tuple[Ints, Floats]:
    """The feature and the code of each one-hot column."""
    learned, waiting = [], []
    for feature in coded.tolist():
        cells = features[:, feature]
        counts = np.bincount(cells[cells >= 0].astype(np.intp), minlength=1)
        seen = np.argsort(-counts, kind="stable")[: max(1, np.count_nonzero(counts))].tolist()
        learned += [(feature, code) for code in seen[:COMMONEST_CATEGORIES]]
        rest = seen[COMMONEST_CATEGORIES:]
        waiting += [(-counts[code], feature, code) for code in rest if counts[code] >= FEWEST_ROWS]
    room = min(MAX_ONE_HOT_COLUMNS, MAX_ONE_HOT_CELLS // len(features)) - len(learned)
    learned += [(feature, code) for _, feature, code in sorted(waiting)[: max(0, room)]]
    sources, codes = np.array(sorted(learned), np.intp).reshape(-1, 2).T
    return sources.copy(), codes.astype(np.float64)
