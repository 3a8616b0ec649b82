"""Puts one split's trials together as a model, calibrated on their out-of-fold predictions."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fewdim.arrays import Floats, Ints, is_finite_and_bounded
from fewdim.calibration.imputation import fit_gaps
from fewdim.calibration.intervals import (
    after_choosing,
    calibrate_classes,
    fit_intervals,
    floor_of,
    gain_of_averaging,
)
from fewdim.networks.base import Examples
from fewdim.runtime.ensemble import Ensemble, Member
from fewdim.runtime.imputer import MissingVariance
from fewdim.runtime.intervals import Intervals
from fewdim.runtime.model import Model
from fewdim.spec import FitSpec
from fewdim.training.search import Recipe, out_of_fold
from fewdim.training.splits import Split
from fewdim.training.targets import positive_class
from fewdim.training.trials import Bench, Result, Trial, picks_epoch

MIN_LATEST_ROWS = 100
MAX_COMPARED_ROWS = 500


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

    def parts(self, folds: int | None = None) -> list[tuple[float, Result]]:
        """The trained networks with their weights, the main pipeline's first."""
        parts = []
        for pipeline, weight in self.recipe.items():
            trials = self.bench.members(self.index, pipeline, self.average)[:folds]
            parts += [(weight / len(trials), self.results[trial]) for trial in trials]
        return parts

    def members(self, folds: int | None = None) -> list[Member]:
        return [Member(weight, result.operations) for weight, result in self.parts(folds)]

    def model(self, spec: FitSpec, holdout: "Assembly | None") -> Model:
        """`holdout` has the same recipe on the one split with test rows, if there is just one."""
        problem, encoder = self.bench.problem, self.bench.encoder(self.index)
        model = Model(problem.inputs, problem.targets, problem.window, encoder, self.members())
        ordered = bool(spec.validation and spec.validation.type == "ordered")
        rows, outputs = (holdout if holdout and not self.average else self).held_out(ordered)
        if problem.classes:
            held = Examples(outputs, problem.y[rows], problem.weights[rows], classify=True)
            positive = positive_class(spec, problem.classes, problem.y)
            classes = replace(problem.classes, positive=positive)
            model.classes = calibrate_classes(classes, held, spec.threshold)
            return model
        twin = holdout if self.average and not ordered else None
        model.intervals, model.missing_variance = self._intervals(rows, outputs, spec.level, twin)
        return model

    def _intervals(
        self, rows: Ints, outputs: Floats, level: float, twin: "Assembly | None"
    ) -> tuple[Intervals, MissingVariance | None]:
        """The test rows of `twin` show how much averaging gains."""
        problem, encoder = self.bench.problem, self.bench.encoder(self.index)
        floor = floor_of(problem.y[self.split.train])
        outputs, actual = np.maximum(outputs, floor), problem.y[rows]
        intervals = fit_intervals(outputs, actual, floor, level)
        gain = gain_of_averaging(intervals, twin.by_fold) if twin else np.ones(1)
        main, *others = (self.bench.pipelines[one].network for one in self.recipe)
        intervals.scores *= after_choosing(gain, len(rows)) if others or picks_epoch(main) else gain
        if len(self.split.test) and is_finite_and_bounded(problem.features):
            return intervals, None  # This model is only scored, and on whole rows.
        lean = Ensemble(self.members(folds=1))
        gaps = fit_gaps(lean, encoder, problem.features[rows], intervals, (outputs, actual))
        return intervals, gaps

    @cached_property
    def by_fold(self) -> Floats:
        """What each fold's blend predicts from some test rows' inputs."""
        encoded = self.bench.encoded(self.index, self.split.test[:MAX_COMPARED_ROWS])
        folds = [
            [
                Member(weight, self.results[Trial(self.index, fold, pipeline)].operations)
                for pipeline, weight in self.recipe.items()
            ]
            for fold in range(len(self.split.folds))
        ]
        return np.array([Ensemble(members)(encoded) for members in folds])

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
