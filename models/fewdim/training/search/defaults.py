"""Fits a pipeline's open settings to a problem, and estimates what a trial of it will cost."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.errors import InputError
from fewdim.networks.methods import NETWORKS
from fewdim.numerics.axes import Axes, principal_axes
from fewdim.reducers.methods import REDUCERS
from fewdim.spec import Pipeline, Preprocess, Reducer, Scaling
from fewdim.spec.base import Shape
from fewdim.training.preprocessing import Preprocessor
from fewdim.training.problem import Problem

LADDER = (64, 32, 20, 14, 10, 7, 5, 3, 2, 1)
# The variance drops sharply where a component has this many times that of the next.
SHARP_DROP = 2.5


class Defaults:
    """For the pipelines that learn `outputs` columns of the target from these rows."""

    def __init__(self, problem: Problem, preprocessor: Preprocessor, rows: Ints, outputs: int):
        self.problem, self._preprocessor, self._rows = problem, preprocessor, rows
        self.shape = Shape(len(rows), problem.width, outputs, bool(problem.classes))
        self.most_components = min(problem.width, len(problem) - 1)

    def resolve(self, pipeline: Pipeline) -> Pipeline:
        """The pipeline with every default filled in; InputError if it cannot work here."""
        if pipeline.target_transform == "log1p":
            if self.problem.classes:
                raise InputError(
                    "`target_transform` is for regression, and the target has classes."
                )
            if np.nanmin(self.problem.y) <= -1:
                raise InputError("log1p needs a target above -1 in every row.")
        reducer = self.resolve_reducer(pipeline.preprocess, pipeline.scaling, pipeline.reducer)
        network = pipeline.network.sized(self.shape_after(reducer))
        return pipeline.model_copy(update={"reducer": reducer, "network": network})

    def resolve_reducer(self, steps: Preprocess, scaling: Scaling, reducer: Reducer) -> Reducer:
        for step in steps:
            self._preprocessor.block(step)
        count = reducer.with_dimension(self.most_components).dimension
        if count is None:
            return reducer
        if isinstance(count, float):
            count = self._axes(steps, scaling, self.problem.encoded[self._rows]).count(count)
        if count > self.most_components:
            raise InputError(
                f"{count:,} components were asked for, but {len(self.problem):,} rows of "
                f"{self.shape.inputs:,} encoded columns give at most {self.most_components:,}."
            )
        if count > reducer.MOST_COMPONENTS:
            raise InputError(
                f"{reducer.type.upper()} finds at most {reducer.MOST_COMPONENTS} components. "
                "Ask for fewer."
            )
        return reducer.model_copy(update={"components": count})

    @cached_property
    def elbow(self) -> int:
        """The count of components after which the variance last drops sharply, if it does."""
        rows = self._rows[:: len(self._rows) // 2000 + 1][: 2_000_000 // self.shape.inputs + 50]
        variances = self._axes((), "standard", self.problem.encoded[rows]).variances
        leading = variances[: min(len(variances) * 2 // 3 + 1, 41)]
        drops = np.flatnonzero(leading[:-1] > SHARP_DROP * leading[1:])
        return int(drops[-1] + 1 if len(drops) else (leading > variances.mean()).sum() or 1)

    def within_reach(self, components: int) -> int:
        """No more components than the rows can bear."""
        return min(components, self.most_components, max(1, self.shape.rows // 3), LADDER[0])

    @cached_property
    def dimensions(self) -> list[int]:
        """Component counts to try, largest first."""
        return sorted(set(map(self.within_reach, (*LADDER, self.elbow))), reverse=True)

    def shape_after(self, reducer: Reducer) -> Shape:
        return replace(self.shape, inputs=reducer.outputs(self.shape.inputs))

    def parameters(self, pipeline: Pipeline) -> int:
        return pipeline.network.parameters(self.shape_after(pipeline.reducer))

    def estimate_cost(self, pipeline: Pipeline, rows: int) -> float:
        """Rough seconds on one core. It follows from sizes alone, so load never alters a plan."""
        reducer, network = pipeline.reducer, pipeline.network
        return (
            5e-4
            + 3e-9 * rows * self.shape.inputs * (1 + len(pipeline.preprocess))
            + REDUCERS[reducer.type].cost(reducer, replace(self.shape, rows=rows))
            + NETWORKS[network.type].cost(network, replace(self.shape_after(reducer), rows=rows))
        )

    def _axes(self, steps: Preprocess, scaling: Scaling, encoded: Floats) -> Axes:
        return principal_axes(self._preprocessor.fit(steps, scaling, encoded).scaled)
