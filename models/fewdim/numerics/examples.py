"""The rows that a reducer or a network learns from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.numerics.axes import Axes, principal_axes
from fewdim.numerics.ridge import RidgeFit, fit_ridge
from fewdim.numerics.scaling import as_float32
from fewdim.runtime.operations import Operation, block_rows, in_blocks, run


@dataclass(frozen=True, eq=False)
class Examples:
    """What several methods need of the same rows is computed once, as a cached property."""

    inputs: Floats  # (rows, inputs)
    targets: Floats  # (rows, outputs); one-hot for classes, and no columns if there is no target
    weights: Floats  # (rows,)
    classify: bool

    @classmethod
    def unlabelled(cls, inputs: Floats) -> Examples:
        return cls(inputs, inputs[:, :0], np.ones(len(inputs)), classify=False)

    def __len__(self) -> int:
        return len(self.inputs)

    @cached_property
    def axes(self) -> Axes:
        return principal_axes(self.inputs)

    @cached_property
    def ridge(self) -> RidgeFit:
        return fit_ridge(self.inputs, self.targets, self.weights)

    @cached_property
    def scaled_targets(self) -> Floats:
        """Centred, and of equal spread unless they are classes."""
        centred = self.targets - self.targets.mean(axis=0)
        return np.asarray(centred if self.classify else centred / (centred.std(axis=0) + 1e-300))

    def take(self, rows: Ints | slice) -> Examples:
        return Examples(self.inputs[rows], self.targets[rows], self.weights[rows], self.classify)

    def through(self, *operations: Operation) -> Examples:
        return replace(self, inputs=run(operations, self.inputs)) if operations else self

    def as_float32(self, rows: Ints, *operations: Operation) -> tuple[Floats, Floats, Floats]:
        """The rows' inputs (after these operations), targets and weights, for a compiled loop."""
        inputs = in_blocks(
            lambda some: as_float32(run(operations, self.inputs[some])),
            rows,
            block_rows(self.inputs.shape[1]),
        )
        return inputs, as_float32(self.targets[rows]), as_float32(self.weights[rows])
