"""How figures, times and scores are put into words on a page."""

import json
from datetime import UTC, datetime
from typing import NamedTuple


class Measure(NamedTuple):
    title: str
    meaning: str
    is_share: bool = False


# In the order shown. A model has those of its task.
MEASURES = {
    "accuracy": Measure("Accuracy", "Rows given the right class", is_share=True),
    "balanced_accuracy": Measure("Balanced accuracy", "Each class counts alike", is_share=True),
    "roc_auc": Measure("ROC AUC", "1 is perfect, 0.5 is chance"),
    "log_loss": Measure("Log loss", "Lower is better"),
    "rmse": Measure("RMSE", "Typical error, in the target's units"),
    "mae": Measure("MAE", "Mean size of an error"),
    "r2": Measure("R²", "1 is perfect, 0 is the mean"),
    "coverage": Measure("Interval coverage", "Values inside their interval", is_share=True),
}
_SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar", " ": "space"}
_UNITS = {"day": 86_400, "hour": 3600, "minute": 60}
_NOTHING = "\N{EN DASH}"


def figure(value: object, digits: int = 4) -> str:
    """A number to a few significant digits, but whole if it is large."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value) if isinstance(value, bool | str) else _NOTHING
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.{digits}g}"


def cell(value: object) -> str:
    """As it was read, so that a misreading shows."""
    return _NOTHING if value is None else str(value).removesuffix(".0" * isinstance(value, float))


def percent(share: object) -> str:
    return f"{share:.1%}" if isinstance(share, int | float) else _NOTHING


def score(value: object, measure: str) -> str:
    return percent(value) if MEASURES[measure].is_share else figure(value, 3)


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


def ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    spans = (counted(int(seconds // n), unit) for unit, n in _UNITS.items() if seconds >= n)
    return next((f"{span} ago" for span in spans), "just now")


def listed(given: object) -> str:
    return ", ".join(map(str, given)) if isinstance(given, list) else str(given or _NOTHING)


FILTERS = {
    **{each.__name__: each for each in (figure, cell, percent, score, counted, ago, listed)},
    "measure_title": lambda name: MEASURES[name].title,
    "numbered": enumerate,
    "separator": lambda mark: _SEPARATORS.get(mark, mark),
    "indented_json": lambda value: json.dumps(value, indent=2, ensure_ascii=False),
}
