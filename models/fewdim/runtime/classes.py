"""From a classifier's raw outputs to calibrated probabilities and a label."""

from dataclasses import dataclass

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.schema.columns import Label


@dataclass(eq=False)
class Classes:
    labels: list[Label]
    cells: Floats  # each label as the target column reads it, ascending
    sharpness: float = 1.0  # calibrates: probabilities are raised to this power
    positive: int | None = None
    threshold: float | None = None
    odds: Floats | None = None  # what recalibration multiplies each class's power by

    def calibrate(self, raw: Floats) -> Floats:
        powers = (raw + 1e-15) ** self.sharpness
        if self.odds is not None:
            powers *= self.odds
        probabilities: Floats = powers / np.add.reduce(powers, axis=1, keepdims=True)
        return probabilities

    def choose(self, probabilities: Floats) -> Ints:
        if self.threshold is not None:
            probabilities = probabilities.copy()
            reached = probabilities[:, self.positive] >= self.threshold
            probabilities[:, self.positive] = np.where(reached, 2.0, -1.0)
        chosen: Ints = probabilities.argmax(axis=1)
        return chosen

    def index(self, cells: Floats) -> Ints:
        """Each cell's class; one past the last for a label that the model does not have."""
        places = np.searchsorted(self.cells, cells).clip(max=len(self.cells) - 1)
        return np.where(self.cells[places] == cells, places, len(self.cells))
