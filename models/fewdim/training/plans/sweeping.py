"""The plan of a sweep: one round, in which every cell of a grid meets the same splits."""

from collections.abc import Generator
from itertools import product
from typing import Any, cast

import numpy as np

from fewdim.arrays import Floats
from fewdim.errors import FitError, InputError, LimitError
from fewdim.evaluation.metrics import IN_TARGET_UNITS, score
from fewdim.evaluation.scored import Scored
from fewdim.findings import messages
from fewdim.reports.fits import ValidationUsed
from fewdim.reports.jobs import SweepCell, SweepResult
from fewdim.spec import FitSpec, Pipeline, SweepSpec, TableSpec
from fewdim.tables.table import Table
from fewdim.training.checks import inspect_rows
from fewdim.training.design import ModelDesign, output_groups
from fewdim.training.model import ModelBuilder
from fewdim.training.outcome import Outcome
from fewdim.training.plans.base import Plan, Stage
from fewdim.training.problem import build_problem
from fewdim.training.search.defaults import Defaults
from fewdim.training.search.leaderboard import distinct_names
from fewdim.training.splits import make_splits
from fewdim.training.trials import Results, Trial, TrialRunner

MAX_SCORES = 5000
CLASS_METRICS = ("accuracy", "balanced_accuracy", "log_loss")
HIGHER_IS_BETTER = ("accuracy", "balanced_accuracy", "r2")
# A cell loses nothing if its error is within this share of the best one's.
NEGLIGIBLE = 0.01


class SweepPlan(Plan):
    def __init__(self, table: Table, spec: SweepSpec) -> None:
        # Its repeats already test every row, so a sweep has no need of folds.
        self.spec = spec
        self.inspection = inspect_rows(
            table, build_problem(table, spec), spec, cross_validate=False
        )
        self.problem = problem = self.inspection.problem
        self.metric = spec.metric or ("accuracy" if problem.classes else "rmse")
        if len(problem.targets) > 1 and self.metric in IN_TARGET_UNITS:
            if spec.metric:
                raise InputError(f"Several targets have no common {spec.metric!r}. Use 'r2'.")
            self.metric = "r2"
        if (self.metric in CLASS_METRICS) != bool(problem.classes):
            task = "classification" if problem.classes else "regression"
            raise InputError(f"The metric {self.metric!r} does not score a {task}.")
        self.runner, self.groups = (
            TrialRunner(self.inspection, spec.seed),
            output_groups(problem, False),
        )
        first = make_splits(self.inspection, spec.seed).scored[0].whole
        rows = self.inspection.trainable(first.train, self.groups[0])
        self.defaults = Defaults(problem, self.runner.preprocessor, rows, len(self.groups[0]))
        grid = self._grid()
        count = len(grid) * spec.repeats * (self.inspection.validation.folds or 1)
        if count > MAX_SCORES:
            raise LimitError(
                f"The sweep has {count:,} scores to take (cells x repeats x folds); the limit is "
                f"{MAX_SCORES:,}. Use a smaller grid."
            )
        self.refusals = self._resolved(grid)
        repeats = [make_splits(self.inspection, spec.seed, n) for n in range(spec.repeats)]
        self.splits = [split for each in repeats for split in each.scored]
        self.folds = {key: fold for each in repeats for key, fold in each.folds.items()}
        self.test_folds = [split.whole for split in self.splits]

    def estimate_cost(self, trial: Trial) -> float:
        return self.defaults.estimate_cost(trial.pipeline, len(trial.fold.train))

    def stages(self, results: Results) -> Generator[Stage, None, Outcome]:
        runnable = [pipeline for pipeline, refusal in self.refusals.items() if not refusal]
        designs = [design for pipeline in runnable for design in self._designs(pipeline)]
        trials = [trial for design in designs for trial in design.member_trials()]
        if self.metric == "log_loss":  # The only metric that calibration changes.
            trials += [t for design in designs for t in design.calibration_trials(self.test_folds)]
        yield Stage(trials, 0.99)

        names = distinct_names(list(self.refusals))
        cells = {pipeline: self._cell(pipeline, names[pipeline]) for pipeline in self.refusals}
        errors = {p: e for p in runnable if (e := self._fill(cells[p], p, results)) is not None}
        best = fewest = None
        if errors:
            best = min(errors, key=lambda cell: errors[cell].mean())
            tied = [cell for cell in errors if self._loses_nothing(errors[cell], errors[best])]
            fewest = min(tied, key=lambda cell: (cells[cell]["components"], errors[cell].mean()))
        validation = self.inspection.validation.model_dump(exclude_none=True)
        return Outcome(
            SweepResult(
                metric=self.metric,
                repeats=self.spec.repeats,
                validation=cast(ValidationUsed, validation),
                best=cells[best] if best else None,
                fewest=cells[fewest] if fewest else None,
                cells=list(cells.values()),
                notes=messages(self.problem.findings),
                findings=self.problem.findings,
            )
        )

    def _grid(self) -> list[Pipeline]:
        spec, counts = self.spec, self.spec.components or self.defaults.dimensions[::-1]
        shared = {key: value for key, value in spec if key in Pipeline.model_fields and value}
        grid = [
            Pipeline(reducer=reducer.with_dimension(count), network=network, **shared)
            for reducer, count, network in product(spec.reducers, counts, spec.networks)
        ]
        # Cells are compared as text, since a count of 1 equals a share of 1.0.
        return list({pipeline.model_dump_json(): pipeline for pipeline in grid}.values())

    def _resolved(self, grid: list[Pipeline]) -> dict[Pipeline, str | None]:
        """Each cell, with why it cannot work. It then fails alone, unless none can work."""
        cells: dict[Pipeline, str | None] = {}
        for pipeline in grid:
            try:
                cells[self.defaults.resolve(pipeline)] = None
            except InputError as refusal:
                cells[pipeline] = str(refusal)
        if all(cells.values()):
            raise InputError(next(iter(cells.values())))
        return cells

    def _is_averaged(self, pipeline: Pipeline) -> bool:
        return pipeline.network.is_averaged if self.spec.average is None else self.spec.average

    def _designs(self, pipeline: Pipeline) -> list[ModelDesign]:
        blends = {outputs: {pipeline: 1.0} for outputs in self.groups}
        return [ModelDesign(split, blends, self._is_averaged(pipeline)) for split in self.splits]

    def _fit_spec(self, pipeline: Pipeline) -> FitSpec:
        shared = {key: value for key, value in self.spec if key in TableSpec.model_fields}
        own = {"average": self._is_averaged(pipeline), "validation": self.inspection.validation}
        return FitSpec(**shared | dict(pipeline) | own)

    def _cell(self, pipeline: Pipeline, name: str) -> SweepCell:
        reducer = pipeline.reducer
        return SweepCell(
            name=name,
            reducer=reducer.type,
            components=reducer.dimension or reducer.outputs(self.problem.width),
            network=pipeline.network.type,
            mean=None,
            deviation=None,
            fit_seconds=None,
            parameters=None,
            error=self.refusals[pipeline],
            spec=self._fit_spec(pipeline).model_dump(mode="json"),
        )

    def _fill(self, cell: SweepCell, pipeline: Pipeline, results: Results) -> Floats | None:
        """Gives a cell its figures or its error. Returns its loss on each split."""
        builder = ModelBuilder(self._fit_spec(pipeline), self.inspection, results, self.test_folds)
        designs = self._designs(pipeline)
        try:
            scores = [self._score(builder, design, results) for design in designs]
        except FitError as error:
            cell["error"] = str(error)
            return None
        if None in scores:
            cell["error"] = f"{self.metric} is undefined: the test rows are all alike."
            return None
        runs = [[results[trial] for trial in design.member_trials()] for design in designs]
        cell["mean"] = float(np.mean(scores))
        cell["deviation"] = float(np.std(scores, ddof=1)) if len(scores) > 1 else 0.0
        cell["fit_seconds"] = sum(result.seconds for run in runs for result in run) / len(runs)
        cell["parameters"] = sum(result.parameters for result in runs[0])
        return 1 - np.array(scores) if self.metric in HIGHER_IS_BETTER else np.array(scores)

    def _score(self, builder: ModelBuilder, design: ModelDesign, results: Results) -> Any:
        model = builder.calibrated(design) if self.metric == "log_loss" else builder.uncalibrated()
        outputs = model.calibrated(builder.floored(design, design.test_outputs(results)))
        actual = self.problem.y[design.split.whole.held_out]
        return score(model, Scored.of(model, outputs, actual)).get(self.metric)

    def _loses_nothing(self, losses: Floats, best: Floats) -> bool:
        """Whether it trails the best cell negligibly, or within a standard error."""
        gaps, fold = losses - best, self.test_folds[0]
        # The splits share rows, which widens the standard error (Nadeau and Bengio).
        doubt = gaps.std() * np.sqrt(1 / len(gaps) + len(fold.held_out) / len(fold.train))
        return bool(gaps.mean() <= max(doubt, NEGLIGIBLE * best.mean()))
