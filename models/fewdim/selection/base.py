"""What every way of choosing columns works on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fewdim.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Candidates:
    x: Floats  # (rows, encoded), standardised
    y: Floats  # (rows, outputs), centred
    sources: Ints  # the input behind each encoded column; its categories and lags go together

    def best(self, squares: Floats, count: int) -> Ints:
        """The inputs whose encoded columns' figures add up to most, best first."""
        present, places = np.unique(self.sources, return_inverse=True)
        return np.asarray(present[np.argsort(-np.bincount(places, squares), kind="stable")[:count]])

    def only(self, inputs: Ints) -> Candidates:
        kept = np.isin(self.sources, inputs)
        return Candidates(self.x[:, kept], self.y, self.sources[kept])

    @property
    def count(self) -> int:
        return len(np.unique(self.sources))


# Gives at most so many inputs for each of some counts, which ascend.
Selector = Callable[[Candidates, Sequence[int]], list[Ints]]
