"""Scores of predictions against what was observed. An undefined score is None."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy.stats import rankdata

from fewdim.arrays import Flags, Floats, Ints, Plain
from fewdim.runtime.model import Model
from fewdim.schema.columns import Label

THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
UNKNOWN_LABEL = "(not in training)"
TIME_BLOCKS = 10


@dataclass(frozen=True)
class Scored:
    """A model's answers beside the truth, row by row."""

    actual: Floats  # one-hot for classes
    outputs: Floats
    chosen: Ints | None = None
    intervals: Floats | None = None
    added: Floats | None = None  # to the intervals, for gaps
    unusual: Flags | None = None

    @classmethod
    def by(cls, model: Model, features: Floats, encoded: Floats, actual: Floats) -> "Scored":
        added = model.missing_variance(features) if model.missing_variance else None
        return cls.of(model, model.outputs(encoded), actual, added)

    @classmethod
    def of(
        cls, model: Model, outputs: Floats, actual: Floats, added: Floats | None = None
    ) -> "Scored":
        if not model.classes:
            added = np.zeros_like(outputs) if added is None else added
            intervals = model.intervals(outputs, added=added) if model.intervals else None
            return cls(actual, outputs, None, intervals, added)
        chosen = model.classes.choose(outputs)
        # Labels that the model does not have make one more class, which it always misses.
        return cls(
            actual, np.pad(outputs, [(0, 0), (0, actual.shape[1] - outputs.shape[1])]), chosen
        )

    @classmethod
    def joined(cls, parts: Sequence["Scored"]) -> "Scored":
        columns = zip(*(part._arrays() for part in parts), strict=True)
        return cls(*(None if arrays[0] is None else np.concatenate(arrays) for arrays in columns))  # type: ignore[arg-type]

    def take(self, rows: Ints) -> "Scored":
        return Scored(*(None if array is None else array[rows] for array in self._arrays()))  # type: ignore[arg-type]

    def _arrays(self) -> list[Floats]:
        return [getattr(self, field.name) for field in fields(self)]

    @property
    def hits(self) -> Flags:
        return np.asarray(self.chosen == self.actual.argmax(axis=1))

    @property
    def surprise(self) -> Floats:
        return np.asarray(-np.log((self.actual * self.outputs).sum(axis=1).clip(1e-15)))


def score(model: Model, scored: Scored) -> Plain:
    if model.classes:
        metrics = _class_metrics(scored, [*model.classes.labels, UNKNOWN_LABEL])
    else:
        metrics = _regression_metrics(scored, [target.name for target in model.targets])
    if scored.unusual is not None:
        metrics["unusual_rate"] = float(scored.unusual.mean())
    return {"rows": len(scored.actual)} | metrics


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return _ratio(sum(known), len(known))


def _class_metrics(scored: Scored, labels: Sequence[Label]) -> Plain:
    count, actual = scored.actual.shape[1], scored.actual.argmax(axis=1)
    pairs = actual * count + np.asarray(scored.chosen)
    confusion = np.bincount(pairs, minlength=count**2).reshape(count, count)
    per_class: list[Plain] = [
        {"class": labels[k], "support": int(confusion[k].sum())}
        | _retrieval(confusion[k, k], confusion[:, k].sum(), confusion[k].sum())
        | {"roc_auc": _roc_auc(scored.outputs[:, k], actual == k)}
        for k in range(count)
    ]
    return {
        "accuracy": float(scored.hits.mean()),
        "balanced_accuracy": _mean([each["recall"] for each in per_class]),
        "f1": _mean([each["f1"] for each in per_class]),
        "log_loss": float(scored.surprise.mean()),
        "brier": float(((scored.outputs - scored.actual) ** 2).sum(axis=1).mean()),
        "roc_auc": _mean([each["roc_auc"] for each in per_class]),
        "per_class": per_class,
        "classes": list(labels[:count]),
        "confusion_matrix": confusion.tolist(),
    }


def _retrieval(hits: float, called: float, present: float) -> Plain:
    return {
        "precision": _ratio(hits, called),
        "recall": _ratio(hits, present),
        "f1": _ratio(2 * hits, called + present),
    }


def _roc_auc(chances: Floats, actual: Flags) -> float | None:
    """The chance that a row of the class outranks a row of another."""
    inside = int(actual.sum())
    wins = rankdata(chances)[actual].sum() - inside * (inside + 1) / 2
    return _ratio(wins, inside * (len(actual) - inside))


def _regression_metrics(scored: Scored, names: Sequence[str]) -> Plain:
    per_target: dict[str, Plain] = {}
    for k, name in enumerate(names):
        actual = scored.actual[:, k]
        misses = scored.outputs[:, k] - actual
        mse = float((misses**2).mean())
        per_target[name] = {
            "mse": mse,
            "rmse": mse**0.5,
            "mae": float(np.abs(misses).mean()),
            "r2": _ratio(actual.var() - mse, actual.var() if np.ptp(actual) else 0),
            "bias": float(misses.mean()),
        }
        if scored.intervals is not None:
            low, high = scored.intervals[:, k].T
            per_target[name]["coverage"] = float(((low <= actual) & (actual <= high)).mean())
            per_target[name]["interval_width"] = float((high - low).mean())
    means = {
        key: _mean([each[key] for each in per_target.values()]) for key in per_target[names[0]]
    }
    return means | {"per_target": per_target}


def by_threshold(model: Model, scored: Scored) -> Plain:
    """Precision and recall of the positive class at a range of cuts."""
    classes = model.classes
    if classes is None or classes.positive is None:
        return {}
    chances, actual = scored.outputs[:, classes.positive], scored.actual[:, classes.positive]
    table = [
        {"threshold": cut}
        | _retrieval(actual[chances >= cut].sum(), (chances >= cut).sum(), actual.sum())
        for cut in sorted({*THRESHOLDS, classes.threshold or 0.5})
    ]
    return {"positive": classes.labels[classes.positive], "thresholds": table}


def by_time(model: Model, scored: Scored, rows: Ints) -> list[Plain]:
    """The headline scores of consecutive blocks of rows; `rows` are their numbers in the table."""
    shown = ("rows", "accuracy", "log_loss", "rmse", "mae", "bias", "coverage", "unusual_rate")
    blocks = np.array_split(np.arange(len(rows)), np.clip(len(rows) // 20, 1, TIME_BLOCKS))
    return [
        {"first_row": int(rows[block[0]]), "last_row": int(rows[block[-1]])}
        | {key: value for key, value in score(model, scored.take(block)).items() if key in shown}
        for block in blocks
    ]
