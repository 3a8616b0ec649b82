"""Which columns a model relies on, and whether it would fail without the chief of them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.evaluation import importance
from fewdim.findings import Finding, finding
from fewdim.reports.fits import Band, ColumnImportance, Metrics, SpectrumImportance
from fewdim.runtime.gradients import Differentiable
from fewdim.runtime.model import Model
from fewdim.schema.cell import to_text
from fewdim.training.checks import Inspection
from fewdim.training.problem.columns import listed, match
from fewdim.training.report.baselines import naive_outputs
from fewdim.training.report.finished import FinishedFit
from fewdim.training.report.scores import TestRows
from fewdim.training.selection import SelectingRunner
from fewdim.training.splits import Fold
from fewdim.training.trials import Trial, TrialRunner

BANDS, NARROWEST_BAND = 24, 5
# A spectrum's mean gradient is given for so many outputs, and taken over so many rows.
SLOPE_OUTPUTS, SLOPE_ROWS = 6, 32
# The refits that test a leak take no more rows.
REFIT_ROWS = 1500
# A leak all but gives the answer away: the loss is below this share of the naive one, and grows by
# this factor without it. For two even classes, that share is an accuracy of about 96%.
NEARLY_PERFECT, NEARLY_PERFECT_CLASSES, LOSS_GROWTH = 0.05, 0.15, 4.0
# Short of that, a column is dominant if this share of the gain over the naive answer needs it.
LOST_GAIN = 0.4


def add_importance(metrics: Metrics, fit: FinishedFit, served: Model, tested: TestRows) -> None:
    problem, fold = fit.inspection.problem, fit.scored[0].split.whole
    sets, rows = importance.ShuffledSets(served), fold.held_out
    if sets.are_few:
        weights, groups = problem.weights[rows, None] * problem.loss_scale, tested.groups
        rises = importance.by_shuffling(
            sets, tested.model, problem.encoded[rows], problem.y[rows], weights, groups[: len(rows)]
        )
    else:
        unseen = len(rows) / len(problem)
        rises = importance.by_gradients(
            sets, served, tested.model, unseen, problem.encoded, problem.loss_scale
        )
    metrics["importance"] = importance.ranked(sets, rises)
    metrics["importance_method"] = "shuffling" if sets.are_few else "gradients"
    if fit.inspection.spectrum:
        metrics["spectrum"] = _along_spectrum(fit.inspection, served, metrics["importance"])


def _along_spectrum(
    inspection: Inspection, model: Model, ranked: list[ColumnImportance]
) -> SpectrumImportance:
    problem = inspection.problem
    names = [column.name for column in match(inspection.spectrum, problem.numbers, "spectrum")]
    places = {column.name: place for place, column in enumerate(problem.numbers)}
    channels = [places[name] for name in names]
    rows = problem.encoded[:: len(problem) // SLOPE_ROWS + 1]
    outputs, pull = Differentiable(model)(rows)
    labels = model.classes.labels if model.classes else [target.name for target in model.targets]
    shown = list(range(min(len(labels), SLOPE_OUTPUTS)))
    if model.classes and model.classes.positive is not None:
        shown = [model.classes.positive]
    slopes = {}
    for output in shown:
        followed = np.zeros(outputs.shape)
        followed[:, output] = 1
        slopes[to_text(labels[output])] = importance.rounded(pull(followed).mean(axis=0)[channels])
    shares = {each["column"]: each["share"] for each in ranked}
    runs = np.array_split(np.array(names, object), min(BANDS, len(names) // NARROWEST_BAND))
    bands = [Band(first=run[0], last=run[-1], share=sum(shares[n] for n in run)) for run in runs]
    return SpectrumImportance(columns=names, slopes=slopes, bands=bands)


def reliance_findings(fit: FinishedFit, ranked: list[ColumnImportance]) -> Iterator[Finding]:
    """Importance only names a suspect, since other columns may hold the same information.

    Many an honest model has one main input, so only a score that is too good suggests a leak.
    """
    problem = (fit.inspection.chosen_from or fit.inspection).problem
    suspects = [n for n in _dominant(ranked, len(problem.inputs)) if n not in fit.spec.targets]
    if not suspects:
        return
    naive, whole, without = _losses_of_refits(fit, suspects)
    if not whole < naive:
        return
    evidence = (
        f"A refit without that leaves {without / naive:.1%} of the baseline's squared error, "
        f"against {whole / naive:.1%} with it."
    )
    nearly_perfect = NEARLY_PERFECT_CLASSES if problem.classes else NEARLY_PERFECT
    if whole < nearly_perfect * naive and without > LOSS_GROWTH * whole:
        message = (
            f"The score is nearly perfect because of {listed(suspects)}. {evidence} "
            "Will it be known at prediction time? If not, put it under `ignore`."
        )
        yield finding("possible_leak", message, columns=suspects)
    elif without - whole > LOST_GAIN * (naive - whole):
        message = f"Much of the score comes from {listed(suspects)}. {evidence}"
        yield finding("dominant_column", message, columns=suspects)


def _dominant(ranked: list[ColumnImportance], count: int) -> list[str]:
    """The one or two columns that stand far above the rest, in a table that has several more."""
    shares = [*(each["share"] for each in ranked[:2]), 0.0]
    if count >= 3 and shares[0] >= (0.5 if count >= 6 else 0.9):
        return [ranked[0]["column"]]
    if count >= 8 and shares[0] > 3 * shares[1]:
        return [ranked[0]["column"]]
    if len(ranked) >= 8 and sum(shares) >= 0.75:
        return [each["column"] for each in ranked[:2]]
    return []


def _losses_of_refits(fit: FinishedFit, suspects: list[str]) -> tuple[float, float, float]:
    """Of the naive answer, of the main pipeline, and of that pipeline without the suspects."""
    inspection, main = (
        fit.inspection.chosen_from or fit.inspection,
        next(iter(fit.scored[0].member_trials())),
    )
    problem, outputs = inspection.problem, list(main.outputs)
    fold = Fold(_some(main.fold.train), _some(main.fold.held_out))

    def loss(answers: Floats) -> float:
        misses = np.nan_to_num(answers - problem.y[np.ix_(fold.held_out, outputs)])
        return float(problem.weights[fold.held_out] @ misses**2 @ problem.loss_scale[outputs])

    def refit(on: Inspection) -> float:
        runner, trial = TrialRunner(on, fit.spec.seed), Trial(fold, main.pipeline, main.outputs)
        if (selection := fit.spec.selection) and selection.count:
            # Other columns may take the suspects' place.
            runner = SelectingRunner(on, fit.spec.seed, [selection.count])
            trial = replace(trial, fold=runner.fold(fold, selection))
        is_done = on is fit.inspection and trial in fit.results
        result = fit.results[trial] if is_done else runner.run(trial)
        return np.nan if result.error else loss(result.predictions)

    # Shuffled, the suspects say nothing, and the pipeline's settings still fit the table's width.
    places = [place for place, column in enumerate(problem.columns) if column.name in suspects]
    features = problem.features.copy()
    features[:, places] = np.random.default_rng(0).permutation(features[:, places])
    shuffled = replace(inspection, problem=replace(problem, features=features))
    return loss(naive_outputs(problem, fold)[:, outputs]), refit(inspection), refit(shuffled)


def _some(rows: Ints) -> Ints:
    return rows[:: len(rows) // REFIT_ROWS + 1]
