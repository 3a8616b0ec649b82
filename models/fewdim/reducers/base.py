"""What every reducer is, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from fewdim.arrays import Floats, Plain
from fewdim.numerics.examples import Examples
from fewdim.runtime.operations import Operation, run
from fewdim.spec.base import Shape


@dataclass(frozen=True)
class Reduction:
    """The steps from scaled inputs to components, and what there is to say about them."""

    operations: list[Operation]
    mixing: Floats | None = None  # (components, inputs): what a unit of each adds to each input
    explained: Floats | None = None  # each component's share of the inputs' variance
    unmixing: Floats | None = None  # (inputs, components), if the steps are linear
    column_weights: Floats | None = None  # (inputs,), if the columns are only weighted
    details: Plain = field(default_factory=dict)  # further fields of a `ReducerDescription`

    @classmethod
    def measured(cls, operations: list[Operation], x: Floats) -> Reduction:
        """With the mixing that best gives these rows back from their components."""
        x, components = x - x.mean(axis=0), run(operations, x)
        components -= components.mean(axis=0)
        mixing = np.linalg.lstsq(components, x)[0]
        # Correlated components share variance, which goes to the earlier one.
        gains = ((np.linalg.qr(components)[0].T @ x) ** 2).sum(axis=1)
        return cls(operations, mixing, gains / (np.vdot(x, x) + 1e-300))


@dataclass(frozen=True)
class ReducerMethod[Spec]:
    # From the settings, the rows with their targets, and a seed.
    fit: Callable[[Spec, Examples, int], Reduction]
    # Rough seconds on one core.
    cost: Callable[[Spec, Shape], float]
    # Tiny settings that between them reach each compiled loop.
    warm_ups: Sequence[Spec] = ()


def gram_cost(shape: Shape) -> float:
    """Rough seconds to form and decompose the smaller Gram matrix of a table."""
    side = min(shape.rows, shape.inputs)
    return 3e-4 + 3e-11 * side * shape.rows * shape.inputs + 6e-8 * side**2 + 6e-11 * side**3
