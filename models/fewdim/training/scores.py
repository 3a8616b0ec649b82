"""A fit's metrics, from the models that never saw their split's test rows."""

from dataclasses import replace

import numpy as np

from fewdim.arrays import Floats, Ints, Plain
from fewdim.calibration.monitor import fit_monitor
from fewdim.evaluation.confidence import confidence
from fewdim.evaluation.importance import importance
from fewdim.evaluation.metrics import Scored, by_threshold, by_time, score
from fewdim.runtime.model import Model
from fewdim.runtime.monitor import Monitor
from fewdim.runtime.operations import Operation
from fewdim.spec import FitSpec
from fewdim.training.assembly import Assembly
from fewdim.training.problem import Problem
from fewdim.training.search import row_losses
from fewdim.training.spectra import preprocess_step
from fewdim.training.splits import Split, Splitter

TRAIN_ROWS = 2000
IMPORTANCE_ROWS = 400
PLOTTED_ROWS = 1000
TIME_BLOCKS = 20


def assess(
    spec: FitSpec, splitter: Splitter, assemblies: list[Assembly]
) -> tuple[Plain, dict[str, Floats]]:
    """The metrics, and a sample of the test rows' answers for plots."""
    first, problem = assemblies[0], assemblies[0].bench.problem
    models = [
        assembly.model(spec, first if len(assemblies) == 1 else None) for assembly in assemblies
    ]
    model, splits = models[0], [assembly.split for assembly in assemblies]
    rows = np.concatenate([split.test for split in splits])
    test = Scored.joined([_score(m, problem, s.test) for m, s in zip(models, splits, strict=True)])
    guesses = np.concatenate([_baseline(problem, split) for split in splits])
    baseline = Scored(test.actual, guesses, guesses.argmax(axis=1) if model.classes else None)
    groups = splitter.groups[rows]
    if splitter.ordered:
        model.monitor = monitor(first)
        features = problem.features[rows]
        test = replace(test, unusual=model.unusual(features, model.encoder(features)))
        groups = np.arange(len(rows)) * TIME_BLOCKS // len(rows)

    metrics = {
        "validation": {
            **splitter.validation.model_dump(exclude_none=True),
            "train_rows": len(first.split.train),
            "test_rows": len(rows),
            "test_groups": len(np.unique(splitter.groups[rows])),
            "served_rows": len(splitter.served),
        },
        "test": {
            **score(model, test),
            "confidence": confidence(test, groups),
            **by_threshold(model, test),
        },
        "train": score(model, _score(model, problem, _some(first.split.train, TRAIN_ROWS))),
        "baseline": {"method": _baseline_name(problem)} | score(model, baseline),
        "importance": _importance(first, model),
    }
    if splitter.ordered:
        metrics["blocks"] = by_time(model, test, problem.rows[rows])
    shown = test.take(np.sort(_some(np.arange(len(rows)), PLOTTED_ROWS)))
    plotted = {"actual": shown.actual, "outputs": shown.outputs, "intervals": shown.intervals}
    return metrics, {k: v.astype(np.float32) for k, v in plotted.items() if v is not None}


def monitor(assembly: Assembly) -> Monitor:
    """It watches the numbers; a rare category is no reason for alarm, unless there is no other."""
    bench, split = assembly.bench, assembly.split
    problem, encoder, rows = bench.problem, bench.encoder(assembly.index), np.sort(split.train)
    features = problem.features[rows]
    watched = encoder(features)[:, : len(encoder.numbers) or None]
    folds = [np.searchsorted(rows, fold) for fold in split.folds]
    steps = next(filter(None, (bench.pipelines[one].preprocess for one in assembly.recipe)), ())
    treatment: list[Operation] = [preprocess_step(step, problem.numbers) for step in steps]
    return fit_monitor(watched, np.isnan(features).mean(axis=1), folds, treatment)


def _some(rows: Ints, count: int) -> Ints:
    return np.random.default_rng(0).permutation(rows)[:count]


def _score(model: Model, problem: Problem, rows: Ints) -> Scored:
    features = problem.features[rows]
    return Scored.by(model, features, model.encoder(features), problem.y[rows])


def _baseline_name(problem: Problem) -> str:
    if problem.window.history and not (
        problem.classes and problem.targets[0] not in problem.inputs
    ):
        return "last known value"
    return "commonest class" if problem.classes else "mean"


def _baseline(problem: Problem, split: Split) -> Floats:
    known = problem.y[split.train]
    if _baseline_name(problem) != "last known value":
        return np.tile(known.mean(axis=0), (len(split.test), 1))
    # The latest target that is as old as its shortest lag; with no such lag, the last in training.
    columns = zip(problem.columns, problem.window.lags.tolist(), strict=True)
    delay = min((lag for column, lag in columns if column in problem.targets), default=None)
    if delay is None:
        return np.tile(known[-1], (len(split.test), 1))
    past = problem.y[(np.searchsorted(problem.rows, problem.rows - delay, "right") - 1).clip(0)]
    if not problem.classes:
        return np.asarray(past[split.test])
    # A class is repeated with the certainty that repeating earned in training.
    kept = min((past[split.train] * known).sum(axis=1).mean(), 0.999)
    return np.asarray(kept * past[split.test] + (1 - kept) * known.mean(axis=0))


def _importance(assembly: Assembly, model: Model) -> list[Plain]:
    problem, rows = assembly.bench.problem, _some(assembly.split.test, IMPORTANCE_ROWS)
    # One fold's members rank the columns as all of them would, at a fraction of the cost.
    lean = replace(model, members=assembly.members(folds=1))

    def loss(features: Floats) -> Floats:
        return row_losses(problem, rows, lean.outputs(lean.encoder(features)))

    return importance(loss, problem.features[rows], problem.window.sources, problem.inputs)
