"""The typical rows that an explanation compares a row with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.runtime.encoder import Encoder

FEWEST_ROWS, MOST_ROWS = 4, 32
# Wider tables keep fewer rows, since each adds to the model's file and to an explanation's time.
CELLS = 16_000


@dataclass(eq=False)
class Background:
    """A few encoded training rows, moved together to the mean of all if the model bears that."""

    mean: Floats  # (encoded,)
    deviations: Floats  # (rows, encoded)

    @classmethod
    def fit(
        cls,
        encoded: Floats,
        trained: Ints,
        targets: Floats | Ints,
        model: Callable[[Floats], Floats],
    ) -> Self:
        """Takes some of the rows `trained`, spread evenly over `targets`."""
        count = min(np.clip(CELLS // encoded.shape[1], FEWEST_ROWS, MOST_ROWS), len(trained))
        places = ((np.arange(count) + 0.5) * len(trained) / count).astype(int)
        rows = encoded[trained[np.argsort(targets[trained], kind="stable")[places]]]
        mean = np.bincount(trained, minlength=len(encoded)) @ encoded / len(trained)
        deviations, answers = rows - rows.mean(axis=0), model(rows)
        # Between the settings of a designed experiment, a model may answer anything.
        if ((model(mean + deviations) - answers).std(axis=0) > answers.std(axis=0) / 2).any():
            mean = rows.mean(axis=0)
        return cls(mean, deviations.astype(np.float32))

    @classmethod
    def of_medians(cls, encoder: Encoder) -> Self:
        """For a model that kept no rows: one row of medians, with all categories alike."""
        shares = 1 / np.bincount(encoder.coded)[encoder.coded]
        row = np.concatenate([encoder.medians, shares, np.zeros(len(encoder.flagged))])
        return cls(row, np.zeros((1, len(row))))

    @property
    def rows(self) -> Floats:
        return self.mean + self.deviations
