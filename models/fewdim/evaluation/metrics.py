"""Scores of predictions against what was observed. An undefined score is None."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

import numpy as np
from sklearn import config_context, metrics

from fewdim.arrays import Flags, Floats, Ints
from fewdim.evaluation.scored import Scored
from fewdim.reports.scores import (
    BlockScores,
    ClassScores,
    RegressionScores,
    Retrieval,
    Scores,
    ScoresOfClass,
    ScoresOfTarget,
)
from fewdim.runtime.model import Model
from fewdim.schema.columns import Label

THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
UNKNOWN_LABEL = "(not in training)"
IN_TARGET_UNITS = {"mse", "rmse", "mae", "bias", "sep", "interval_width"}
TIME_BLOCKS, FEWEST_BLOCK_ROWS = 10, 20


@config_context(assume_finite=True, skip_parameter_validation=True)  # type: ignore[untyped-decorator]
def _quietly(measure: Any, *arrays: Any, **settings: Any) -> Any:
    """One of scikit-learn's metrics, without the checks that take most of its time."""
    return measure(*arrays, **settings)


def score(model: Model, scored: Scored) -> Scores:
    scores: Scores
    if model.classes:
        scores = _class_scores(scored, [*model.classes.labels, UNKNOWN_LABEL])
    else:
        scores = _regression_scores(scored, [target.name for target in model.targets])
    if scored.unusual is not None:
        scores["unusual_rate"] = float(scored.unusual.mean())
    return scores


def with_thresholds(model: Model, scored: Scored) -> Scores:
    """`score`, with the precision and recall of the positive class at a range of thresholds."""
    scores, classes = score(model, scored), model.classes
    if scores["task"] == "classification" and classes and classes.positive is not None:
        chances, actual = scored.outputs[:, classes.positive], scored.actual[:, classes.positive]
        scores["positive"] = classes.labels[classes.positive]
        scores["thresholds"] = [
            {"threshold": cut, **_retrieval(actual[called].sum(), called.sum(), actual.sum())}
            for cut in sorted({*THRESHOLDS, classes.threshold or 0.5})
            for called in [chances >= cut]
        ]
    return scores


def by_time(model: Model, scored: Scored, rows: Ints) -> list[BlockScores]:
    """The headline scores of consecutive blocks of rows; `rows` are their numbers in the table."""
    count = np.clip(len(rows) // FEWEST_BLOCK_ROWS, 1, TIME_BLOCKS)
    blocks = []
    for block in np.array_split(np.arange(len(rows)), count):
        scores = score(model, scored.take(block)).items()
        ends = {"first_row": int(rows[block[0]]), "last_row": int(rows[block[-1]])}
        shown = {name: value for name, value in scores if name in BlockScores.__annotations__}
        blocks.append(cast(BlockScores, ends | shown))
    return blocks


def _class_scores(scored: Scored, labels: Sequence[Label]) -> ClassScores:
    count, actual = scored.actual.shape[1], scored.actual.argmax(axis=1)
    confusion = _quietly(metrics.confusion_matrix, actual, scored.chosen, labels=np.arange(count))
    per_class: list[ScoresOfClass] = [
        {
            "class": labels[k],
            "support": int(confusion[k].sum()),
            **_retrieval(confusion[k, k], confusion[:, k].sum(), confusion[k].sum()),
            "roc_auc": _roc_auc(scored.outputs[:, k], actual == k),
        }
        for k in range(count)
    ]
    return ClassScores(
        task="classification",
        rows=len(actual),
        accuracy=float(scored.hits.mean()),
        balanced_accuracy=_mean(each["recall"] for each in per_class),
        f1=_mean(each["f1"] for each in per_class),
        log_loss=float(scored.log_losses.mean()),
        brier=float(((scored.outputs - scored.actual) ** 2).sum(axis=1).mean()),
        roc_auc=_mean(each["roc_auc"] for each in per_class),
        per_class=per_class,
        classes=list(labels[:count]),
        confusion_matrix=confusion.tolist(),
    )


def _retrieval(hits: Any, called: Any, present: Any) -> Retrieval:
    return Retrieval(
        precision=_ratio(hits, called),
        recall=_ratio(hits, present),
        f1=_ratio(2 * hits, called + present),
    )


def _roc_auc(chances: Floats, actual: Flags) -> float | None:
    return (
        float(_quietly(metrics.roc_auc_score, actual, chances)) if 0 < actual.mean() < 1 else None
    )


def _regression_scores(scored: Scored, names: Sequence[str]) -> RegressionScores:
    """Of several targets, the headline has the means of the figures that have no unit."""
    known = ~np.isnan(scored.actual)
    per_target = {
        name: _target_scores(scored.take(np.flatnonzero(known[:, k])), k)
        for k, name in enumerate(names)
        if known[:, k].any()
    }
    each: list[Any] = list(per_target.values())
    means = {key: _mean(one[key] for one in each) for key in each[0]}
    if len(names) > 1:
        means |= dict.fromkeys(means.keys() & IN_TARGET_UNITS)
        for name, scores in per_target.items():
            scores["labelled"] = int(known[:, names.index(name)].sum())
    whole = {"task": "regression", "rows": len(known), **means, "per_target": per_target}
    return cast(RegressionScores, whole)


def _target_scores(scored: Scored, target: int) -> ScoresOfTarget:
    actual, outputs = scored.actual[:, target], scored.outputs[:, target]
    mse = float(_quietly(metrics.mean_squared_error, actual, outputs))
    sep = float(np.std(outputs - actual, ddof=1)) if len(actual) > 1 else None
    apart = actual - actual.mean() if np.ptp(actual) else np.zeros(len(actual))
    scores = ScoresOfTarget(
        mse=mse,
        rmse=mse**0.5,
        mae=float(_quietly(metrics.mean_absolute_error, actual, outputs)),
        r2=float(_quietly(metrics.r2_score, actual, outputs)) if np.ptp(actual) else None,
        bias=float((outputs - actual).mean()),
        sep=sep,
        slope=_ratio(apart @ (outputs - outputs.mean()), apart @ apart),
        rpd=_ratio(actual.std(ddof=1), sep) if sep else None,
        rpiq=_ratio(np.ptp(np.quantile(actual, [0.25, 0.75])), mse**0.5),
    )
    if scored.intervals is not None:
        low, high = scored.intervals[:, target].T
        scores["coverage"] = float(((low <= actual) & (actual <= high)).mean())
        scores["interval_width"] = float((high - low).mean())
    return scores


def _ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return _ratio(sum(known), len(known))
