"""The steps before a network: preprocessing, scaling and the reducer."""

from collections.abc import Sequence
from functools import cached_property

from fewdim.arrays import Floats
from fewdim.networks.base import standardiser
from fewdim.reducers.pca import Axes, principal_axes
from fewdim.reducers.reduce import Reduction, reduce
from fewdim.runtime.operations import Operation, in_blocks, run
from fewdim.schema.columns import Column
from fewdim.spec import ICA, PCA, Preprocess
from fewdim.training.spectra import preprocess_step

# One-hot columns are not standardised, which would blow up the rare ones. At this scale an even
# split has unit variance.
ONE_HOT_SCALE = 2.0


class Front:
    """Fitted once on some rows, and shared by every candidate with the same preprocessing."""

    def __init__(self, preprocess: Preprocess, numbers: Sequence[Column], encoded: Floats) -> None:
        steps = [preprocess_step(step, numbers) for step in preprocess]
        if steps:
            encoded = in_blocks(lambda block: run(steps, block), encoded)
        self.scale = standardiser(encoded)
        hot = slice(len(numbers), None)
        self.scale.weight[0, hot] = ONE_HOT_SCALE
        self.scale.bias[0, hot] = -ONE_HOT_SCALE * encoded[:, hot].mean(axis=0)
        self.operations: list[Operation] = [*steps, self.scale]
        self.scaled = self.scale(encoded)
        self._reductions: dict[tuple[PCA | ICA, int], Reduction] = {}

    @cached_property
    def axes(self) -> Axes:
        return principal_axes(self.scaled)

    def reduction(self, spec: PCA | ICA, seed: int) -> Reduction:
        if (spec, seed) not in self._reductions:
            self._reductions[spec, seed] = reduce(spec, self.scaled, self.axes, seed)
        return self._reductions[spec, seed]
