"""What every network is given, and what it gives back."""

from dataclasses import dataclass, field, replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from fewdim.arrays import Floats, Ints, Plain
from fewdim.runtime.operations import Activation, Operation, Scale, in_blocks, run


@dataclass(frozen=True)
class Examples:
    inputs: Floats  # (rows, inputs)
    targets: Floats  # (rows, outputs); one-hot for classes
    weights: Floats  # (rows,)
    classify: bool

    def __len__(self) -> int:
        return len(self.inputs)

    def take(self, rows: Ints | slice) -> "Examples":
        return Examples(self.inputs[rows], self.targets[rows], self.weights[rows], self.classify)

    def through(self, *operations: Operation) -> "Examples":
        return replace(self, inputs=run(operations, self.inputs))

    def single(self, *operations: Operation) -> tuple[Floats, Floats, Floats]:
        """Inputs (after these operations), targets and weights as the kernels take them."""
        inputs = in_blocks(lambda block: single(run(operations, block)), self.inputs)
        return inputs, single(self.targets), single(self.weights)


@dataclass
class Trained:
    operations: list[Operation]
    parameters: int
    converged: bool = True
    # `train`, and perhaps `validation`: the loss after each epoch or generation.
    history: dict[str, list[float]] = field(default_factory=dict)
    details: Plain = field(default_factory=dict)


def single(array: Floats) -> Floats:
    return np.array(array, dtype=np.float32, order="C")


def standardiser(x: Floats) -> Scale:
    centre, spread = x.mean(axis=0), x.std(axis=0)
    # A constant column's deviation is rounding error, which must not be blown up.
    calm = np.maximum(1.0, 1e-6 * np.abs(centre))
    return Scale.standardising(centre, np.where(spread > 1e-13 * np.abs(centre), spread, calm))


def sharpness(scores: Floats, examples: Examples) -> float:
    """The factor on class scores whose softmax has the least log loss."""
    # Platt's smoothing, so that a few perfectly separated rows do not ask for certainty.
    doubt = 1 / (len(examples) + 2)
    smoothed = examples.targets * (1 - doubt) + doubt / scores.shape[1]
    weighted = smoothed * examples.weights[:, None]

    def loss(power: float) -> float:
        return float(-(weighted * log_softmax(scores * np.exp(power), axis=1)).sum())

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 4), options={"xatol": 0.01}).x))


def to_probabilities(operations: list[Operation], examples: Examples) -> list[Operation]:
    """Ends a least-squares fit of one-hot classes with a softmax of the right sharpness."""
    if not examples.classify:
        return operations
    examples = examples.take(slice(None, None, len(examples) // 5000 + 1))
    factor = np.full_like(
        examples.targets[:1], sharpness(run(operations, examples.inputs), examples)
    )
    return [*operations, Scale(factor, np.zeros_like(factor)), Activation("softmax")]


def has_settled(losses: list[float]) -> bool:
    """Whether the last tenth of training gave under 2% of the whole fall in loss."""
    before = min(losses[: max(1, len(losses) * 9 // 10)])
    return len(losses) > 1 and before - min(losses) <= 0.02 * (losses[0] - min(losses))
