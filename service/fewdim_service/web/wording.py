"""How figures, times and scores are put into words on a page."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from fewdim.tables.options import SEPARATOR_NAMES

_MARKS = {".": "point"} | {mark: name for name, mark in SEPARATOR_NAMES.items()}
_UNITS = {"day": 86_400, "hour": 3600, "minute": 60}
_NOTHING = "\N{EN DASH}"


def figure(value: object, digits: int = 4) -> str:
    """A number to a few significant digits, but whole if it is large."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value) if isinstance(value, bool | str) else _NOTHING
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:.{digits}g}"


def cell(value: object) -> str:
    """As it was read, so that a misreading shows."""
    return _NOTHING if value is None else str(value).removesuffix(".0" * isinstance(value, float))


def percent(share: object) -> str:
    """One that is nearly whole must not pass for whole."""
    if not isinstance(share, int | float):
        return _NOTHING
    return f"{share:.3%}" if 0.999 < share < 1 else f"{share:.1%}"


def decimals(value: object) -> str:
    return f"{value:z.4f}" if isinstance(value, int | float) else _NOTHING


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    spans = (counted(int(seconds // n), unit) for unit, n in _UNITS.items() if seconds >= n)
    return next((f"{span} ago" for span in spans), "just now")


def listed(given: object) -> str:
    return ", ".join(map(str, given)) if isinstance(given, list) else str(given or _NOTHING)


class Measure(NamedTuple):
    title: str
    meaning: str
    written: Callable[[object], str]


# In the order shown. A model has those of its task.
MEASURES = {
    "accuracy": Measure("Accuracy", "Rows given the right class", percent),
    "balanced_accuracy": Measure("Balanced accuracy", "Each class counts alike", percent),
    "roc_auc": Measure("ROC AUC", "1 is perfect, 0.5 is chance", decimals),
    "log_loss": Measure("Log loss", "Lower is better", decimals),
    "rmse": Measure("RMSE", "Typical error, in the target's units", figure),
    "mae": Measure("MAE", "Mean size of an error", figure),
    "r2": Measure("R²", "1 is perfect, 0 is the mean", decimals),
    "coverage": Measure("Interval coverage", "Values inside their interval", percent),
}

FILTERS = {
    **{each.__name__: each for each in (figure, cell, percent, decimals, counted, ago, listed)},
    "score": lambda value, measure: MEASURES[measure].written(value),
    "measure_title": lambda measure: MEASURES[measure].title,
    "mark": lambda mark: _MARKS.get(mark, mark),
    "numbered": enumerate,
    "indented_json": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
}
