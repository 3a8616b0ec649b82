"""Fits a pipeline's open settings to a problem, and estimates what a trial of it will cost."""

from functools import cached_property, lru_cache

import numpy as np

from fewdim.arrays import Ints
from fewdim.errors import InputError
from fewdim.networks.enn import MAX_ROWS
from fewdim.spec import BPNN, ENN, ICA, RBF, NoReducer, Pipeline, Preprocess, Reducer
from fewdim.spec.networks import Shape
from fewdim.training.front import Front
from fewdim.training.problem import Problem
from fewdim.training.spectra import preprocess_step

# ICA has the square of this many weights to find.
MAX_SOURCES = 500


class Sizer:
    def __init__(self, problem: Problem, train: Ints) -> None:
        self.problem, self.rows = problem, len(train)
        self.width = problem.width
        self.most_components = min(self.width, len(problem) - 1)
        self._train = train
        self._front = lru_cache(maxsize=1)(self._fit_front)

    def size(self, pipeline: Pipeline) -> Pipeline:
        """The pipeline with every default resolved; InputError if it cannot work here."""
        if pipeline.target_transform == "log1p":
            if self.problem.classes:
                raise InputError(
                    "`target_transform` is for regression, and the target has classes."
                )
            if self.problem.y.min() <= -1:
                raise InputError("log1p needs a target above -1 in every row.")
        reducer = self.size_reducer(pipeline.preprocess, pipeline.reducer)
        network = pipeline.network.sized(self.shape(reducer))
        return pipeline.model_copy(update={"reducer": reducer, "network": network})

    def size_reducer(self, preprocess: Preprocess, reducer: Reducer) -> Reducer:
        for step in preprocess:
            preprocess_step(step, self.problem.numbers)
        if isinstance(reducer, NoReducer):
            return reducer
        count = reducer.components or self.most_components
        if isinstance(count, float):
            count = self._front(preprocess).axes.count(count)
        if count > self.most_components:
            raise InputError(
                f"{count:,} components were asked for, but {len(self.problem):,} rows of "
                f"{self.width:,} encoded columns give at most {self.most_components:,}."
            )
        if isinstance(reducer, ICA) and count > MAX_SOURCES:
            raise InputError(f"ICA finds at most {MAX_SOURCES} components. Ask for fewer.")
        return reducer.model_copy(update={"components": count})

    @cached_property
    def elbow(self) -> int:
        """The count of components after which the variance last drops sharply, if it does."""
        sample = self._train[:: len(self._train) // 2000 + 1][: 2_000_000 // self.width + 50]
        variances = Front((), self.problem.numbers, self.problem.encoded[sample]).axes.variances
        leading = variances[: min(len(variances) * 2 // 3 + 1, 41)]
        drops = np.flatnonzero(leading[:-1] > 2.5 * leading[1:])
        return int(drops[-1] + 1 if len(drops) else max(1, (leading > variances.mean()).sum()))

    def shape(self, reducer: Reducer) -> Shape:
        inputs = self.width if isinstance(reducer, NoReducer) else int(reducer.components or 0)
        return Shape(self.rows, inputs, self.problem.y.shape[1], bool(self.problem.classes))

    def parameters(self, pipeline: Pipeline) -> int:
        return pipeline.network.parameters(self.shape(pipeline.reducer))

    def cost(self, pipeline: Pipeline) -> float:
        """Rough seconds on one core. It follows from sizes alone, so load never alters a plan."""
        network, shape = pipeline.network, self.shape(pipeline.reducer)
        rows, size = 0.8 * shape.rows, self.parameters(pipeline)
        seconds = 0.003 + 2e-8 * rows * self.width
        if isinstance(pipeline.reducer, ICA):
            seconds += 50 * (3e-4 + 5e-9 * rows * shape.inputs + 1e-9 * shape.inputs**3)
        if isinstance(network, RBF):
            unknowns = network.unknowns(shape)
            passes = network.epochs if network.solver == "online" else 1
            seconds += 0.005 + passes * 1e-8 * rows * unknowns
            solves = 1 + (network.refinements or 0)
            return seconds + solves * 4e-11 * unknowns**2 * (rows + 15 * unknowns)
        if isinstance(network, ENN):
            children = network.generations * network.population
            return seconds + children * (1e-6 + 6e-11 * min(rows, MAX_ROWS) * (size + 100))
        if isinstance(network, BPNN):
            epochs, units = network.epochs or 0, sum(network.hidden or ())
            if network.solver == "bayesian":
                algebra = 3e-11 * size**2 * (rows + size)
                return seconds + epochs * (2e-4 + 3e-9 * rows * size + algebra)
            if network.solver == "online":
                return seconds + epochs * rows * (5e-8 + 5e-10 * size)
            per_row = 7e-11 * size + 1e-9 * units + 4e-9 * shape.inputs * (network.embedding or 0)
            return seconds + epochs * rows * (per_row + 1e-9 * size / (network.batch_size or 1))
        if shape.classify:
            return seconds + 0.01 + 5e-8 * rows * shape.outputs * (10 + 0.3 * shape.inputs)
        return seconds + 1e-10 * rows * shape.inputs * min(rows, shape.inputs)

    def _fit_front(self, preprocess: Preprocess) -> Front:
        return Front(preprocess, self.problem.numbers, self.problem.encoded[self._train])
