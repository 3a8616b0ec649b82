"""Puts a design's trials together as a model, calibrated on rows that they did not train on."""

from dataclasses import replace

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.calibration.intervals import fit_intervals, floor_of
from fewdim.calibration.missing_variance import fit_missing_variance
from fewdim.calibration.monitor import FALSE_ALARMS, MonitorSettings, fit_monitor
from fewdim.calibration.probabilities import calibrate_classes
from fewdim.numerics.examples import Examples
from fewdim.runtime.model import Model
from fewdim.runtime.monitor import Monitor
from fewdim.spec import FitSpec
from fewdim.training.checks import Inspection
from fewdim.training.design import ModelDesign
from fewdim.training.preprocessing import Preprocessor
from fewdim.training.problem.targets import positive_class
from fewdim.training.splits import Fold
from fewdim.training.trials import Results

# So many rows show what is usual well enough.
MONITORED_ROWS = 50_000


class ModelBuilder:
    """`scored` are the folds that give the reported score."""

    def __init__(
        self, spec: FitSpec, inspection: Inspection, results: Results, scored: list[Fold]
    ) -> None:
        self._spec, self._inspection, self._problem = spec, inspection, inspection.problem
        self._results, self._scored = results, scored

    def uncalibrated(self) -> Model:
        """It has no members, but turns a design's outputs into answers."""
        problem = self._problem
        return Model(
            problem.inputs,
            problem.targets,
            problem.lag_features,
            problem.encoder,
            classes=problem.classes,
        )

    def calibrated(self, design: ModelDesign) -> Model:
        """The same, with probabilities or intervals that held-out rows bear out."""
        spec, problem, model = self._spec, self._problem, self.uncalibrated()
        rows, outputs = design.held_out(self._results, self._scored)
        if problem.classes:
            held = Examples(outputs, problem.y[rows], problem.weights[rows], classify=True)
            classes = replace(
                problem.classes, positive=positive_class(spec, problem.classes, problem.y)
            )
            return replace(model, classes=calibrate_classes(classes, held, spec.threshold))
        floor = self._floor(design)
        intervals = fit_intervals(np.maximum(outputs, floor), self._known(rows), floor, spec.level)
        return replace(model, intervals=intervals)

    def build_model(self, design: ModelDesign) -> Model:
        """The whole model, from a design whose member trials were kept."""
        model = replace(self.calibrated(design), members=design.members(self._results))
        model.monitor = self.monitor(design)
        if model.intervals:
            # Fewer alarms must not mean narrower intervals.
            model.intervals.widening_from *= model.monitor.limit_factor(FALSE_ALARMS)
            rows, outputs = design.held_out(self._results, self._scored)
            model.missing_variance = fit_missing_variance(
                model.ensemble,
                model.encoder,
                self._problem.features[rows],
                model.intervals,
                (np.maximum(outputs, model.intervals.floor), self._known(rows)),
            )
        return model

    def floored(self, design: ModelDesign, outputs: Floats) -> Floats:
        """No amount is predicted below 0."""
        return outputs if self._problem.classes else np.maximum(outputs, self._floor(design))

    def _floor(self, design: ModelDesign) -> Floats:
        return floor_of(self._known(design.split.whole.train))

    def _known(self, rows: Ints) -> Floats:
        """The rows' targets, without those that are not to be trained on."""
        trained = self._inspection.trained[rows]
        # A target with no such row here still needs some to size its interval by.
        return np.where(trained | ~trained.any(axis=0), self._problem.y[rows], np.nan)

    def monitor(self, design: ModelDesign) -> Monitor:
        """It watches the numbers, if there are any: a rare category is no reason for alarm."""
        problem, inspection = self._problem, self._inspection
        rows = design.split.whole.train
        rows = np.sort(rows[inspection.trained[rows].any(axis=1)])
        rows = rows[:: len(rows) // MONITORED_ROWS + 1]
        watched = problem.encoded[rows, : len(problem.numbers) or None]
        held = (np.intersect1d(fold.held_out, rows) for fold in design.split.calibration)
        folds = [np.searchsorted(rows, each) for each in held if len(each)]
        pipelines = (pipeline for blend in design.blends.values() for pipeline in blend)
        steps = next(filter(None, (pipeline.preprocess for pipeline in pipelines)), ())
        preprocessor = Preprocessor(problem.numbers, inspection.spectrum)
        treatments = preprocessor.fit(steps, "standard", watched).treatments if steps else []
        missing = np.isnan(problem.features[rows]).mean(axis=1)
        return fit_monitor(
            watched, missing, folds, treatments, MonitorSettings(self._spec.false_alarms)
        )
