"""The plan of a fit with `max_features`: settle how to choose the columns, then fit on them.

No test row has a say in which columns its model gets. Each split compares the ways of choosing on
its own tuning folds, and each fold chooses its columns afresh.
"""

from collections import Counter
from collections.abc import Generator
from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np

from fewdim.errors import InputError
from fewdim.reports.fits import ChosenColumn, ErrorAtCount, FitResult, SelectionReport
from fewdim.spec import FitSpec, NoReducer, Pipeline, Selection, SelectionType
from fewdim.training.checks import Inspection
from fewdim.training.design import output_groups
from fewdim.training.outcome import Outcome
from fewdim.training.plans.base import Plan, Stage
from fewdim.training.plans.fitting import FitPlan
from fewdim.training.search import portfolio
from fewdim.training.search.defaults import Defaults
from fewdim.training.selection import SelectingRunner, narrowed
from fewdim.training.splits import Fold, Split, Splits, every_row_folds
from fewdim.training.trials import Results, Trial

# So many numbers of columns are compared, evenly spaced on a logarithmic scale.
COUNTS = 7
# The ways of choosing are compared on at most so many training rows of each fold.
SCREENING_ROWS = 2000
# Fewer columns are taken if their error is within this share of the best.
NEGLIGIBLE = 0.01


class SelectionPlan(Plan):
    runner: SelectingRunner

    def __init__(self, spec: FitSpec, inspection: Inspection, splits: Splits) -> None:
        self.spec, self.inspection, self._splits = spec, inspection, splits
        given, counts = spec.selection or Selection(), _counts(spec, len(inspection.problem.inputs))
        self.runner = SelectingRunner(inspection, spec.seed, counts)
        self._selections = [
            Selection(type=method, count=count)
            for method in ([given.type] if given.type else get_args(SelectionType))
            for count in ([min(given.count, counts[-1])] if given.count else counts)
        ]
        # Any columns will do to refuse now a request that cannot work, and to size the trials.
        widest = narrowed(inspection, tuple(range(counts[-1])))
        sizing = FitPlan(spec, widest, splits)
        self._defaults = next(iter(sizing.searches.values())).defaults
        self._screens = _screens(spec, self._defaults)
        self._groups = output_groups(inspection.problem, apart=False)
        self._samples = {fold: _sample(fold) for fold in splits.folds.values()}
        self._every_row = every_row_folds(inspection, spec.seed)
        self._narrowed = cache(narrowed)

        plain = {*self._samples, *self._samples.values()}
        folds = [self.runner.fold(fold, one) for fold in plain for one in self._selections]
        folds += map(self._inspected, self._selections)
        self.folds = {fold.key: fold for fold in folds}

    def estimate_cost(self, trial: Trial) -> float:
        return self._defaults.estimate_cost(trial.pipeline, len(trial.fold.train))

    def stages(self, results: Results) -> Generator[Stage, None, Outcome]:
        if len(self._selections) > 1:
            splits = [*self._splits.scored, self._splits.served]
            folds = dict.fromkeys(fold for split in splits for fold in split.tuning)
            trials = [self._trials(fold, one) for fold in folds for one in self._selections]
            yield Stage([trial for each in trials for trial in each], 0.12)
        return (yield from self.fit_plan(results).stages(results))

    def fit_plan(self, results: Results) -> FitPlan:
        """The plan of the fit itself, on the columns that all the rows choose."""
        splits, runner = self._splits, self.runner
        errors = self._errors(splits.served, results)
        selection = self._best(errors)
        scored = [runner.split(s, self._best(self._errors(s, results))) for s in splits.scored]
        if len(scored) == 1:  # As with a blend, the served model has the choice that was scored.
            selection = self._best(self._errors(splits.scored[0], results))
        inputs = runner.inputs(splits.served.whole, selection)
        return FitPlan(
            self.spec.model_copy(update={"selection": selection}),
            self._narrowed(self.inspection, inputs),
            Splits(scored, runner.split(splits.served, selection), self._inspected(selection)),
            FitResult(selection=self._report(selection, inputs, errors)),
        )

    def _inspected(self, selection: Selection) -> Fold:
        return self.runner.fold(self._splits.scored[0].whole, selection, self._splits.served.whole)

    def _trials(self, fold: Fold, selection: Selection) -> list[Trial]:
        narrow = self.runner.fold(self._samples[self._splits.folds[fold.key]], selection)
        return [Trial(narrow, one, outputs) for one in self._screens for outputs in self._groups]

    def _errors(self, split: Split, results: Results) -> dict[Selection, float]:
        """By whichever screening pipeline does better, in the units of the leaderboard."""
        if len(self._selections) == 1:
            return {}
        problem, errors = self.inspection.problem, {}
        scale = problem.loss_scale if len(problem.targets) > 1 else np.ones(problem.y.shape[1])
        is_judged = np.isin(np.arange(len(problem)), split.whole.train)[:, None]
        weights = (is_judged & self.inspection.trained) * problem.weights[:, None]
        for selection in self._selections:
            sums = {one: np.zeros((2, len(scale))) for one in self._screens}
            for trial in (t for fold in split.tuning for t in self._trials(fold, selection)):
                cells, result = np.ix_(trial.fold.held_out, trial.outputs), results[trial]
                misses = np.inf if result.error else result.predictions - problem.y[cells]
                squares = np.where(weights[cells] > 0, misses**2, 0) * weights[cells]
                sums[trial.pipeline][:, trial.outputs] += squares.sum(0), weights[cells].sum(0)
            losses = (squares / (total + 1e-300) @ scale for squares, total in sums.values())
            errors[selection] = float(np.sqrt(min(losses)))
        return errors

    def _best(self, errors: dict[Selection, float]) -> Selection:
        enough = (1 + NEGLIGIBLE) * min(errors.values(), default=0.0)
        good = [selection for selection, error in errors.items() if error <= enough]
        return min(good, key=lambda one: (one.count, errors[one]), default=self._selections[0])

    def _report(
        self, selection: Selection, inputs: tuple[int, ...], errors: dict[Selection, float]
    ) -> SelectionReport:
        names, folds = [column.name for column in self.inspection.problem.inputs], self._every_row
        times = Counter(dict.fromkeys(inputs, 0))
        times.update(place for fold in folds for place in self.runner.inputs(fold, selection))
        curve: dict[int, ErrorAtCount] = {}
        for one in sorted(errors, key=lambda one: (one.count, errors[one])):
            if one.count and one.type and np.isfinite(errors[one]):
                point = ErrorAtCount(count=one.count, error=errors[one], method=one.type)
                curve.setdefault(one.count, point)
        return SelectionReport(
            method=str(selection.type),
            count=len(inputs),
            of_columns=len(names),
            curve=list(curve.values()),
            folds=len(folds),
            chosen=[
                ChosenColumn(column=names[place], share=count / len(folds), used=place in inputs)
                for place, count in times.most_common()
            ],
        )


def _counts(spec: FitSpec, inputs: int) -> list[int]:
    """Ascending. There must be columns enough for the components that the request asks for."""
    assert spec.max_features
    most, dimension = min(spec.max_features, inputs), spec.reducer and spec.reducer.dimension
    if isinstance(dimension, int) and dimension > spec.max_features and not spec.selection:
        raise InputError(f"{dimension} components cannot be made from `max_features` of {most}.")
    fewest = min(dimension, most) if isinstance(dimension, int) and not spec.blend else 1
    counts = {*np.geomspace(1, most, COUNTS).round().astype(int).tolist()}
    if spec.selection and spec.selection.count:
        return sorted(counts | {min(spec.selection.count, most)})
    return sorted(count for count in counts if count >= fewest)


def _screens(spec: FitSpec, defaults: Defaults) -> list[Pipeline]:
    """Two cheap pipelines stand in for the search: a straight one, and one that bends."""
    networks = [portfolio.RIDGE, portfolio.WIDE_FIELD_RBF]
    is_linear = spec.network and spec.network.type == "linear"
    return [
        defaults.resolve(Pipeline(reducer=NoReducer(), network=network))
        for network in networks[: 1 if is_linear else 2]
    ]


def _sample(fold: Fold) -> Fold:
    if len(fold.train) <= SCREENING_ROWS:
        return fold
    step, held_step = (len(rows) // SCREENING_ROWS + 1 for rows in (fold.train, fold.held_out))
    return replace(fold, train=fold.train[::step], held_out=fold.held_out[::held_step])
