"""The typical rows that an explanation compares a row with."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fewdim.arrays import Floats
from fewdim.runtime.encoder import Encoder

FEWEST_ROWS, MOST_ROWS = 4, 32
# Wider tables keep fewer rows, since each adds to the model's file and to an explanation's time.
CELLS = 16_000


@dataclass(eq=False)
class Background:
    """A few encoded training rows, moved together so that their mean is that of all of them."""

    mean: Floats  # (encoded,)
    deviations: Floats  # (rows, encoded)

    @classmethod
    def fit(cls, encoded: Floats, answers: Floats) -> Self:
        """The rows are spread evenly over `answers`, which has one figure for each."""
        count = min(np.clip(CELLS // encoded.shape[1], FEWEST_ROWS, MOST_ROWS), len(encoded))
        places = ((np.arange(count) + 0.5) * len(encoded) / count).astype(int)
        rows = encoded[np.argsort(answers, kind="stable")[places]]
        return cls(encoded.mean(axis=0), (rows - rows.mean(axis=0)).astype(np.float32))

    @classmethod
    def of_medians(cls, encoder: Encoder) -> Self:
        """For a model that kept no rows: one row of medians, with all categories alike."""
        shares = 1 / np.bincount(encoder.coded)[encoder.coded]
        row = np.concatenate([encoder.medians, shares, np.zeros(len(encoder.flagged))])
        return cls(row, np.zeros((1, len(row))))

    @property
    def rows(self) -> Floats:
        return self.mean + self.deviations
