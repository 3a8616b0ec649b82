"""A fit's metrics, from the models that never saw their split's test rows."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from fewdim import rules
from fewdim.arrays import Floats, Ints
from fewdim.evaluation.confidence import add_confidence
from fewdim.evaluation.metrics import by_time, score, with_thresholds
from fewdim.evaluation.scored import Scored
from fewdim.reports.fits import Metrics, ValidationReport
from fewdim.reports.scores import Scores
from fewdim.runtime.intervals import RowDoubt
from fewdim.runtime.model import Model
from fewdim.training.design import ModelDesign
from fewdim.training.report.baselines import naive_method, naive_outputs
from fewdim.training.report.finished import FinishedFit

TRAIN_ROWS = 2000
PLOTTED_ROWS = 1000
TIME_BLOCKS = 20


@dataclass(frozen=True)
class TestRows:
    """Every test row, with the answer of the model that was not trained on it."""

    rows: Ints  # of the problem
    groups: Ints  # rows that err together
    model: Model  # that of the first split, with its members
    scored: Scored
    linear: Scored  # the tuned ridge regression's answers
    naive: Scored  # those that take no model

    @classmethod
    def of(cls, fit: FinishedFit, served: Model) -> TestRows:
        problem, builder = fit.inspection.problem, fit.builder
        models = [builder.calibrated(design) for design in fit.scored]
        first = replace(models[0], members=fit.inspected.members(fit.results))
        if len(models) == 1:
            first.monitor = builder.monitor(fit.scored[0])

        def answers(model: Model, design: ModelDesign, doubt: RowDoubt | None = None) -> Scored:
            outputs = model.calibrated(builder.floored(design, design.test_outputs(fit.results)))
            return Scored.of(model, outputs, problem.y[design.split.whole.held_out], doubt)

        parts = []
        for model, design in zip([first, *models[1:]], fit.scored, strict=True):
            held_out = design.split.whole.held_out
            # What a gap adds to an interval hardly depends on the split, so it is measured once.
            model.missing_variance = served.missing_variance
            doubt = model.doubt(features := problem.features[held_out], problem.encoded[held_out])
            unusual = model.unusual(features, doubt) if model.monitor else None
            parts.append(replace(answers(model, design, doubt), unusual=unusual))
        plain, folds = builder.uncalibrated(), [design.split.whole for design in fit.scored]
        rows = np.concatenate([fold.held_out for fold in folds])
        guesses = np.vstack([naive_outputs(problem, fold) for fold in folds])
        groups = fit.inspection.groups[rows]
        if fit.inspection.is_ordered:
            groups = np.arange(len(rows)) * TIME_BLOCKS // len(rows)
        linear = Scored.joined([answers(plain, design) for design in fit.baselines])
        return cls(
            rows,
            groups,
            first,
            Scored.joined(parts),
            linear,
            Scored.of(plain, guesses, problem.y[rows]),
        )

    def sample(self) -> dict[str, Floats]:
        """For plots."""
        shown = self.scored.take(np.sort(_some(np.arange(len(self.rows)), PLOTTED_ROWS)))
        plotted = {"actual": shown.actual, "outputs": shown.outputs, "intervals": shown.intervals}
        return {name: a.astype(np.float32) for name, a in plotted.items() if a is not None}


def fit_metrics(fit: FinishedFit, tested: TestRows) -> Metrics:
    inspection, problem, model = fit.inspection, fit.inspection.problem, tested.model
    test = with_thresholds(model, tested.scored)
    widening = rules.CROSS_VALIDATED_RANGE if len(fit.scored) > 1 else 1.0
    add_confidence(test, tested.scored, tested.groups, problem.targets, widening)
    trained, first = np.asarray(inspection.trained.any(axis=1)), fit.scored[0].split.whole
    some = _some(first.train[trained[first.train]], TRAIN_ROWS)
    train = Scored.of(model, model.outputs(problem.encoded[some]), problem.y[some])
    validation = {
        **inspection.validation.model_dump(exclude_none=True),
        "train_rows": int(trained[first.train].sum()),
        "test_rows": len(tested.rows),
        "test_groups": len(np.unique(inspection.groups[tested.rows])),
        "served_rows": int(trained.sum()),
    }
    networks = [fit.results[trial] for trial in fit.served.member_trials()]
    metrics = Metrics(
        validation=cast(ValidationReport, validation),
        test=test,
        train=score(model, train),
        baseline=_named(naive_method(problem), score(model, tested.naive)),
        linear_baseline=_named(_linear_method(fit), score(model, tested.linear)),
        history=networks[0].history,
        converged=networks[0].converged,
        parameters=sum(network.parameters for network in networks),
        fit_seconds=fit.results.seconds,
        explained_variance=None,
    )
    if inspection.is_ordered:
        metrics["blocks"] = by_time(model, tested.scored, problem.rows[tested.rows])
    return metrics


def _named(method: str, scores: Scores) -> Scores:
    scores["method"] = method
    return scores


def _linear_method(fit: FinishedFit) -> str:
    """The pipeline that most splits chose."""
    return Counter(design.main.name for design in fit.baselines).most_common(1)[0][0]


def _some(rows: Ints, count: int) -> Ints:
    return np.random.default_rng(0).permutation(rows)[:count]
