"""What every network is, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from fewdim.numerics.examples import Examples
from fewdim.reports.fits import NetworkDetails
from fewdim.runtime.operations import Operation
from fewdim.spec.base import Shape


@dataclass(frozen=True)
class TrainedNetwork:
    operations: list[Operation]
    parameters: int
    converged: bool = True
    # `train`, and perhaps `validation`: the loss after each epoch or generation.
    history: dict[str, list[float]] = field(default_factory=dict)
    details: NetworkDetails = field(default_factory=NetworkDetails)
    # Of a network that finds the directions that matter: computes the steps that project on them.
    leading_directions: Callable[[], list[Operation]] | None = None


@dataclass(frozen=True)
class NetworkMethod[Spec]:
    # From sized settings, the training rows, any validation rows, and a seed.
    train: Callable[[Spec, Examples, Examples | None, int], TrainedNetwork]
    # Rough seconds on one core.
    cost: Callable[[Spec, Shape], float]
    # Tiny settings that between them reach each compiled loop.
    warm_ups: Sequence[Spec] = ()


def has_settled(losses: list[float]) -> bool:
    """Whether the last tenth of training gave under 2% of the whole fall in loss."""
    before = min(losses[: max(1, len(losses) * 9 // 10)])
    return len(losses) > 1 and before - min(losses) <= 0.02 * (losses[0] - min(losses))
