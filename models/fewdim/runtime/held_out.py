"""What a model keeps of its training rows: which they were, and how each fared when held out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from fewdim.arrays import LARGEST, Flags, Floats, Ints

# Odd, so that its powers never lose a bit: 2**64 over the golden ratio.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(eq=False)
class HeldOut:
    rows: Ints  # their numbers in the data set, ascending
    fingerprints: NDArray[np.uint64]
    actual: Floats  # (rows, targets), as the target columns read them
    # Calibrated, from models that were fitted without the row; NaN if there was no such model.
    outputs: Floats
    tested: Flags  # Whether the row is among those behind the test scores.
    trained: Flags  # Whether the served model learned from it.

    def find(self, fingerprints: NDArray[np.uint64]) -> Ints:
        """The place of the row that has each fingerprint, or -1."""
        order = np.argsort(self.fingerprints, kind="stable")
        places = order[np.searchsorted(self.fingerprints, fingerprints, sorter=order) % len(order)]
        return np.where(self.fingerprints[places] == fingerprints, places, -1)


def fingerprints(*parts: Floats) -> NDArray[np.uint64]:
    """A hash of each row of some matrices side by side. It is the same in every version.

    Values count to single precision, so that a row is known again after a trip through text.
    """
    cells = np.hstack([part.clip(-LARGEST, LARGEST) for part in parts], dtype=np.float32)
    cells[np.isnan(cells)] = np.inf
    cells += 0.0  # Turns -0 into 0.
    powers = np.cumprod(np.full(cells.shape[1], _MULTIPLIER))
    return np.asarray(np.einsum("ij,j->i", cells.view(np.uint32), powers))
