"""How the kernel network codes its inputs before it measures distance."""

from collections.abc import Callable

import numpy as np

from fewdim.numerics.examples import Examples
from fewdim.numerics.scaling import robust_scale, sorted_columns
from fewdim.runtime.operations import CLIP, Activation, Embedding, Operation, Scale, Select, run
from fewdim.spec import Kernel

KNOTS = 25
# A wide table gets fewer ramps for each column, so that they stay within this many in all.
MAX_RAMPS = 2000


def _ranks(spec: Kernel, examples: Examples) -> list[Operation]:
    """Half a softly clipped score and half its rank, so that neither tail nor crowd dominates."""
    clipping: list[Operation] = [robust_scale(examples.inputs), Activation("clip")]
    columns = sorted_columns(run(clipping, examples.inputs[:: len(examples) // 1000 + 1]))
    step = 2 * CLIP / (KNOTS - 1)
    nearest = (
        np.rint((columns + CLIP) / step).astype(int) + KNOTS * np.arange(len(columns))[:, None]
    )
    counts = np.bincount(nearest.ravel(), minlength=KNOTS * len(columns)).reshape(-1, KNOTS)
    ranks = (counts.cumsum(axis=1) - counts / 2) / columns.shape[1] - 0.5
    knots = (np.linspace(-CLIP, CLIP, KNOTS) + ranks * 12**0.5) / 2
    return [*clipping, Embedding(knots[:, :, None].astype(np.float32))]


def _ramps(spec: Kernel, examples: Examples) -> list[Operation]:
    """Each input becomes ramps that rise from 0 to 1 between its quantiles.

    The squared distance is then near the city-block distance of the ranks, and a weight for each
    ramp lets the network learn a sharp threshold, as trees do.
    """
    columns = sorted_columns(examples.inputs)
    bins = int(np.clip(MAX_RAMPS // len(columns), 1, spec.bins))
    edges = columns[:, np.linspace(0, columns.shape[1] - 1, bins + 1).round().astype(int)]
    rises = np.diff(edges, axis=1)
    inputs, places = np.nonzero(rises > 1e-9)
    if not len(inputs):
        return []
    scale = Scale.standardising(edges[inputs, places], rises[inputs, places])
    return [Select(inputs), scale, Activation("ramp")]


def pruned(operations: list[Operation]) -> list[Operation]:
    """The same steps, without the work on coded columns that the metric then drops."""
    match operations:
        case [Select() as inputs, Scale() as scale, Activation() as ramp, Select() as kept, *rest]:
            return [Select(kept(inputs.columns)), _of(kept, scale), ramp, *rest]  # type: ignore[arg-type]
        case [
            Scale() as scale,
            Activation() as clip,
            Embedding() as ranks,
            Select() as kept,
            *rest,
        ]:
            return [kept, _of(kept, scale), clip, Embedding(ranks.knots[kept.columns]), *rest]
    return operations


def _of(kept: Select, scale: Scale) -> Scale:
    return Scale(kept(scale.weight), kept(scale.bias))


CODINGS: dict[str, Callable[[Kernel, Examples], list[Operation]]] = {
    "ranks": _ranks,
    "ramps": _ramps,
    "none": lambda spec, examples: [],
}
