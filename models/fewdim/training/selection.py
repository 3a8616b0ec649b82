"""Trials on a few of the input columns, which each fold chooses from its own training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache

import numpy as np

from fewdim.numerics.scaling import standardiser
from fewdim.runtime.lags import LagFeatures
from fewdim.selection.base import Candidates
from fewdim.selection.methods import SELECTORS
from fewdim.spec import Selection
from fewdim.training.checks import Inspection
from fewdim.training.problem import Problem
from fewdim.training.splits import Fold, Split
from fewdim.training.trials import Trial, TrialResult, TrialRunner

# Columns are chosen on a sample of about so many cells, within these numbers of rows.
CELLS, FEWEST_ROWS, MOST_ROWS = 4_000_000, 1000, 20_000

Inputs = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class SelectingFold(Fold):
    source: Fold
    selection: Selection
    chosen_on: Fold  # whose training rows choose the columns

    @cached_property
    def key(self) -> str:
        selection = self.selection
        return f"{self.source.key} {selection.type} {selection.count} {self.chosen_on.key}"


class SelectingRunner(TrialRunner):
    """`counts` are the numbers of columns that a selection may ask for, ascending."""

    def __init__(self, inspection: Inspection, seed: int, counts: Sequence[int]) -> None:
        super().__init__(inspection, seed)
        self._counts = counts
        self.fold = cache(self._fold)
        self._subsets = cache(self._select)
        self._candidates = lru_cache(maxsize=1)(self._candidates_of)
        self._runner = lru_cache(maxsize=1)(self._narrow_runner)

    def run(self, trial: Trial) -> TrialResult:
        assert isinstance(trial.fold, SelectingFold)
        inputs = self.inputs(trial.fold.chosen_on, trial.fold.selection)
        return self._runner(inputs).run(trial)

    def inputs(self, fold: Fold, selection: Selection) -> Inputs:
        return self._subsets(fold, selection.type)[self._counts.index(selection.count)]

    def split(self, split: Split, selection: Selection) -> Split:
        return Split(
            self.fold(split.whole, selection),
            [self.fold(fold, selection) for fold in split.tuning],
            [self.fold(fold, selection) for fold in split.calibration],
        )

    def _fold(self, fold: Fold, selection: Selection, chosen_on: Fold | None = None) -> Fold:
        return SelectingFold(fold.train, fold.held_out, fold, selection, chosen_on or fold)

    def _narrow_runner(self, inputs: Inputs) -> TrialRunner:
        return TrialRunner(narrowed(self._inspection, inputs), self._seed)

    def _select(self, fold: Fold, method: str) -> list[Inputs]:
        subsets = SELECTORS[method](self._candidates(fold), self._counts)
        return [tuple(sorted(subset.tolist())) for subset in subsets]

    def _candidates_of(self, fold: Fold) -> Candidates:
        problem, trained = self._problem, self._inspection.trained
        rows = fold.train[trained[fold.train].any(axis=1)]
        rows = rows[:: len(rows) // np.clip(CELLS // problem.width, FEWEST_ROWS, MOST_ROWS) + 1]
        x, y = problem.encoded[rows], np.ma.masked_array(problem.y[rows], ~trained[rows])
        centred = (y - y.mean(axis=0)).filled(0) * np.sqrt(problem.loss_scale)
        sources = problem.lag_features.sources[problem.encoder.features]
        return Candidates(standardiser(x)(x), centred, sources)


def narrowed(inspection: Inspection, inputs: Inputs) -> Inspection:
    """The same rows, with only these inputs. A few channels are no longer a spectrum."""
    problem, as_read = (_only(one, inputs) for one in (inspection.problem, inspection.as_read))
    return replace(
        inspection, problem=problem, as_read=as_read, spectrum=(), chosen_from=inspection
    )


def _only(problem: Problem, inputs: Inputs) -> Problem:
    lags = problem.lag_features
    kept = np.flatnonzero(np.isin(lags.sources, inputs))
    return replace(
        problem,
        inputs=[problem.inputs[source] for source in inputs],
        lag_features=LagFeatures(np.searchsorted(inputs, lags.sources[kept]), lags.lags[kept]),
        features=problem.features.take(kept, 1),
    )
