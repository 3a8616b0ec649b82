"""A model's answers beside the truth, row by row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fewdim.arrays import Flags, Floats, Ints
from fewdim.runtime.intervals import RowDoubt
from fewdim.runtime.model import Model


@dataclass(frozen=True)
class Scored:
    actual: Floats  # one-hot for classes; NaN where a row lacks one of several targets
    outputs: Floats
    chosen: Ints | None = None
    intervals: Floats | None = None
    unusual: Flags | None = None
    doubt: RowDoubt | None = None

    @classmethod
    def by(cls, model: Model, features: Floats, actual: Floats) -> Scored:
        """Runs a whole model on some rows."""
        encoded = model.encoder(features)
        doubt = model.doubt(features, encoded)
        scored = cls.of(model, model.outputs(encoded), actual, doubt)
        return replace(scored, unusual=model.unusual(features, doubt))

    @classmethod
    def of(
        cls, model: Model, outputs: Floats, actual: Floats, doubt: RowDoubt | None = None
    ) -> Scored:
        """From calibrated outputs that are already at hand."""
        if not model.classes:
            intervals = model.intervals(outputs, doubt=doubt) if model.intervals else None
            return cls(actual, outputs, intervals=intervals, doubt=doubt)
        # Labels that the model does not have make one more class, which it always misses.
        padded = np.pad(outputs, [(0, 0), (0, actual.shape[1] - outputs.shape[1])])
        return cls(actual, padded, model.classes.choose(outputs))

    @classmethod
    def joined(cls, parts: Sequence[Scored]) -> Scored:
        arrays = [part._arrays() for part in parts]
        whole: dict[str, Any] = {n: np.concatenate([each[n] for each in arrays]) for n in arrays[0]}
        return cls(**whole)

    def take(self, rows: Ints) -> Scored:
        arrays: dict[str, Any] = {name: array[rows] for name, array in self._arrays().items()}
        return Scored(**arrays, doubt=self.doubt and self.doubt.take(rows))

    def _arrays(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if isinstance(part, np.ndarray)}

    @property
    def hits(self) -> Flags:
        return np.asarray(self.chosen == self.actual.argmax(axis=1))

    @property
    def log_losses(self) -> Floats:
        return np.asarray(-np.log((self.actual * self.outputs).sum(axis=1).clip(1e-15)))
