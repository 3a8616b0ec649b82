"""Figures, scores and splits in the words that pages and reports share."""

import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

from fewdim.arrays import Plain
from fewdim.findings import Finding

NOTHING = "\N{EN DASH}"
_MOST_DIGITS = 15
# The findings that say how a score stands to the baseline. A verdict takes their place.
_VERDICTS = {"worse_than_baseline": "worse", "no_better_than_baseline": "level"}
# Those that only say what was done, and ask for no check.
_FOR_THE_RECORD = {
    "how_scored",
    "replicates",
    "held_values",
    "time_order",
    "runs_held_out",
    "excluded_rows",
}


def figure(value: object, digits: int = 4) -> str:
    """A number to a few significant digits, but whole if it is large."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value) if isinstance(value, bool | str) else NOTHING
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:z,.{digits}g}"


def within(value: float, low: float, high: float) -> str:
    """With enough digits for two of them to fall within the range's width."""
    size, width = max(abs(low), abs(high)), abs(high - low)
    if not 0 < width < math.inf:
        return figure(value, 7)
    digits = math.floor(math.log10(size)) - math.floor(math.log10(width)) + 2
    return figure(value, min(max(digits, 4), _MOST_DIGITS))


def span(low: float, high: float) -> str:
    return f"{within(low, low, high)} to {within(high, low, high)}"


def percent(share: object) -> str:
    """One that is nearly whole must not pass for whole."""
    if not isinstance(share, int | float):
        return NOTHING
    return f"{share:.3%}" if 0.999 < share < 1 else f"{share:.1%}"


def decimals(value: object) -> str:
    return f"{value:z.4f}" if isinstance(value, int | float) else NOTHING


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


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
    "brier": Measure("Brier score", "Squared error of the probabilities", decimals),
    "rmse": Measure("RMSE", "Typical error (RMSEP), in the target's units", figure),
    "mae": Measure("MAE", "Mean size of an error", figure),
    "r2": Measure("R²", "1 is perfect, 0 is the mean", decimals),
    "bias": Measure("Bias", "Mean of predicted minus actual", figure),
    "sep": Measure("SEP", "Deviation of the errors about the bias", figure),
    "slope": Measure("Slope", "Of predicted against actual; 1 is right", decimals),
    "rpd": Measure("RPD", "The target's deviation over SEP", figure),
    "rpiq": Measure("RPIQ", "The target's interquartile range over RMSE", figure),
    "coverage": Measure("Interval coverage", "Values inside their interval", percent),
}


def tested_rows(validation: Plain) -> str:
    """Which rows gave a fit's test scores."""
    rows, column = counted(validation["test_rows"], "row"), validation.get("column")
    if validation["type"] == "given":
        return f"Tested on the {rows} that {column!r} marks."
    if validation["type"] == "ordered":
        order = f"by {column!r}" if column else "of the table"
        return f"Tested on the last {rows} {order}."
    together = ""
    if validation["type"] == "group":
        together = f" Rows with the same {column!r} were held out together."
    elif validation.get("block", 1) > 1:
        together = f" Runs of {validation['block']:,} rows were held out together."
    if folds := validation.get("folds"):
        return f"Tested on {rows} in {folds} folds, each held out in turn.{together}"
    return f"Tested on {rows} held out at random.{together}"


def against_baseline(findings: Iterable[Finding]) -> str:
    """`better`, `level` or `worse`, against the answer that takes no model."""
    return next((_VERDICTS[f["code"]] for f in findings if f["code"] in _VERDICTS), "better")


def to_check(findings: Iterable[Finding]) -> list[Finding]:
    """Those of a fit's findings that call for a look."""
    return [each for each in findings if each["code"] not in {*_FOR_THE_RECORD, *_VERDICTS}]
