"""The steps before a reducer: treatments of a spectrum, then scaling."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.errors import InputError
from fewdim.numerics.scaling import standardiser
from fewdim.reducers.treatments import fit_treatment
from fewdim.runtime.operations import Activation, Operation, Scale, in_blocks
from fewdim.schema.columns import Column
from fewdim.spec import Preprocess, Scaling, Step
from fewdim.training.problem.columns import match

# One-hot columns are not standardised, which would blow up the rare ones. At this scale an even
# split has unit variance.
ONE_HOT_SCALE = 2.0


@dataclass(frozen=True)
class FittedPreprocessing:
    treatments: list[Operation]
    scale: Scale
    operations: list[Operation]  # all the steps
    scaled: Floats  # the rows that it was fitted on, after them


class Preprocessor:
    """Fits preprocessing to any rows of one problem."""

    def __init__(self, numbers: list[Column], spectrum: tuple[str, ...]) -> None:
        self._numbers, self._spectrum = numbers, spectrum or ("*",)
        self._places, self.block = cache(self._find_places), cache(self._find_block)

    def fit(
        self, steps: Preprocess, scaling: Scaling, encoded: Floats, rows: Ints | None = None
    ) -> FittedPreprocessing:
        """On some `rows`, or on all. It makes one copy of them, and scales that in place."""
        encoded = encoded.copy() if rows is None else encoded[rows]
        treatments: list[Operation] = []
        for step in steps:
            treatments.append(fit_treatment(step, self.block(step), encoded))
            encoded = in_blocks(treatments[-1], encoded)
        scale = standardiser(encoded)
        weight, centre = scale.weight[0].copy(), scale.inverse().bias[0]
        weight[len(self._numbers) :] = ONE_HOT_SCALE
        if scaling == "centre" and self._numbers:
            block = self._places(steps[0].columns if steps else self._spectrum)
            weight[block] = (encoded.var(axis=0)[block].mean() + 1e-300) ** -0.5
        scale = Scale(weight[None], -(centre * weight)[None])
        operations = [*treatments, scale]
        scaled = np.add(np.multiply(encoded, scale.weight, out=encoded), scale.bias, out=encoded)
        if scaling == "clip":
            operations.append(Activation("clip"))
            scaled = in_blocks(operations[-1], scaled)
        return FittedPreprocessing(treatments, scale, operations, scaled)

    def _find_block(self, step: Step) -> Ints:
        """The encoded columns that a step works on; InputError if it cannot."""
        block = self._places(step.columns)
        if len({self._numbers[place].name for place in block.tolist()}) < len(block):
            raise InputError(f"The columns that {step.type} works on cannot also have lags.")
        if len(block) < step.fewest_columns:
            raise InputError(
                f"{step.type} needs {step.fewest_columns} number columns or more; "
                f"it has {len(block)}."
            )
        return block

    def _find_places(self, patterns: tuple[str, ...]) -> Ints:
        names = {column.name for column in match(patterns, self._numbers, "preprocess.columns")}
        return np.flatnonzero([column.name in names for column in self._numbers])
