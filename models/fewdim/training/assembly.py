"""Puts one split's trials together as a model, calibrated on their out-of-fold predictions."""

from dataclasses import dataclass, replace

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.assessment.calibration import calibrate_classes, fit_intervals
from fewdim.inference.ensemble import Member
from fewdim.inference.model import Model
from fewdim.networks.base import Examples
from fewdim.spec import FitSpec
from fewdim.training.search import Recipe, out_of_fold
from fewdim.training.splits import Split
from fewdim.training.targets import positive_class
from fewdim.training.trials import Bench, Result, Trial

MIN_LATEST_ROWS = 100


@dataclass
class Assembly:
    bench: Bench
    results: dict[Trial, Result]
    index: int
    recipe: Recipe
    average: bool

    @property
    def split(self) -> Split:
        return self.bench.splits[self.index]

    @property
    def has_residuals(self) -> bool:
        return Trial(self.index, 0, next(iter(self.recipe))) in self.results

    def parts(self, folds: int | None = None) -> list[tuple[float, Result]]:
        """The trained networks with their weights, the main pipeline's first."""
        parts = []
        for pipeline, weight in self.recipe.items():
            trials = self.bench.members(self.index, pipeline, self.average)[:folds]
            parts += [(weight / len(trials), self.results[trial]) for trial in trials]
        return parts

    def members(self, folds: int | None = None) -> list[Member]:
        return [Member(weight, result.operations) for weight, result in self.parts(folds)]

    def model(self, spec: FitSpec, calibrator: "Assembly | None" = None) -> Model:
        problem = self.bench.problem
        encoder = self.bench.encoder(self.index)
        model = Model(problem.inputs, problem.targets, problem.window, encoder, self.members())
        ordered = bool(spec.validation and spec.validation.type == "ordered")
        rows, outputs = (calibrator or self).held_out(latest=ordered)
        if problem.classes:
            held = Examples(outputs, problem.y[rows], problem.weights[rows], classify=True)
            classes = replace(
                problem.classes, positive=positive_class(spec, problem.classes, problem.y)
            )
            model.classes = calibrate_classes(classes, held, spec.threshold)
        else:
            floor = np.where(problem.y[self.split.train].min(axis=0) < 0, -np.inf, 0.0)
            model.intervals = fit_intervals(outputs, problem.y[rows], floor, spec.level)
        return model

    def held_out(self, latest: bool) -> tuple[Ints, Floats]:
        """Rows and their out-of-fold outputs. Where the data drifts, only the latest rows count."""
        folds = self.split.folds
        if latest:
            folds = folds[: -(-MIN_LATEST_ROWS // len(folds[0]))]
        outputs = sum(
            weight * out_of_fold(self.results, self.index, range(len(folds)), pipeline)
            for pipeline, weight in self.recipe.items()
        )
        return np.concatenate(folds), np.asarray(outputs)
