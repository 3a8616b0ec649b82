"""What a model keeps of its training rows: enough to know them again, and their test answers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fewdim.arrays import LARGEST, Floats, Ints

Fingerprints = NDArray[np.uint64]

# These bound the part's size in the model file at about 1.3 MB.
MAX_FINGERPRINTS = 100_000
MAX_ANSWERS, MAX_ANSWER_CELLS = 12_000, 40_000
# Odd, so that its powers never lose a bit: 2**64 over the golden ratio.
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(eq=False)
class TrainingRows:
    fingerprints: Fingerprints  # ascending; of a very long table, only the lowest
    known_share: float  # of the distinct rows, the share that has a fingerprint here
    # Of test rows: their numbers in the data set, and the answers that the test scores rest on.
    test_rows: Ints
    test_fingerprints: Fingerprints
    test_outputs: Floats
    test_folds: Ints  # which fold's model gave each answer

    @classmethod
    def of(
        cls, rows: Ints, prints: Fingerprints, tested: Ints, outputs: Floats, folds: Ints
    ) -> Self:
        """`tested` are places in `rows`. `outputs` and `folds` have an entry for each of them."""
        distinct = np.unique(prints)
        most = min(MAX_ANSWERS, MAX_ANSWER_CELLS // outputs.shape[1])
        kept = np.argsort(prints[tested], kind="stable")[:most]
        return cls(
            distinct[:MAX_FINGERPRINTS],
            min(1.0, MAX_FINGERPRINTS / len(distinct)),
            rows[tested[kept]].astype(np.int32),
            prints[tested[kept]],
            outputs[kept],
            folds[kept].astype(np.int8),
        )

    def has(self, prints: Fingerprints) -> NDArray[np.bool_]:
        return _places(self.fingerprints, prints) >= 0

    def answers(self, prints: Fingerprints) -> Floats:
        """NaN for a row that was no test row."""
        places = _places(self.test_fingerprints, prints)
        return np.where(places[:, None] >= 0, self.test_outputs[places], np.nan)

    def folds(self, prints: Fingerprints) -> Ints:
        """-1 for a row that was no test row."""
        places = _places(self.test_fingerprints, prints)
        return np.where(places >= 0, self.test_folds[places], -1)


def fingerprints(features: Floats, targets: Floats) -> Fingerprints:
    """A hash of each row. Model files hold it, so it must never change.

    Values count to single precision, so that a row is known again after a trip through text.
    """
    with np.errstate(over="ignore"):
        cells = np.hstack([features, targets], dtype=np.float32)
    np.clip(cells, -LARGEST, LARGEST, out=cells)
    cells[np.isnan(cells)] = np.inf
    cells += 0.0  # Turns -0 into 0.
    powers = np.cumprod(np.full(cells.shape[1], _MULTIPLIER))
    return np.asarray(np.einsum("ij,j->i", cells.view(np.uint32), powers))


def _places(ascending: Fingerprints, wanted: Fingerprints) -> Ints:
    places = np.searchsorted(ascending, wanted) % len(ascending)
    return np.where(ascending[places] == wanted, places, -1)
