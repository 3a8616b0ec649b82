"""The plots there are, and which of them a model has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from fewdim.arrays import Plain

Format = Literal["svg", "png"]
MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}

SWEEP_TITLE = "Score against dimension"

TableView = Literal["spectra", "time", "components"]
TABLE_VIEWS: dict[TableView, str] = {
    "spectra": "Rows as curves",
    "time": "Columns over time",
    "components": "Rows on two components",
}


@dataclass(frozen=True)
class Kind:
    title: str
    applies: Callable[[Plain, Plain], object]  # to a model's description and metrics
    needs_table: bool = False


def _classifies(description: Plain, _: Plain) -> bool:
    return bool(description["task"] == "classification")


def _reduces(description: Plain, _: Plain) -> bool:
    return "loadings" in description["reducer"]


def _has_signals(description: Plain, metrics: Plain) -> bool:
    """Row by row, the components of unordered samples are noise. ICA alone is meant for signals."""
    unmixes = description["reducer"]["type"] == "ica" and not description["targets"]
    is_ordered = description["history"] or metrics.get("blocks") or unmixes
    return _reduces(description, metrics) and bool(is_ordered)


def _is_monitor(description: Plain, _: Plain) -> bool:
    return "monitor" in description


def _has_a_plane(description: Plain, _: Plain) -> bool:
    """A model with no reducer is shown on the principal components of its inputs."""
    return bool(description["reducer"].get("components", len(description["inputs"])) > 1)


KINDS = {
    "predicted": Kind("Predicted against actual", lambda d, _: d["task"] == "regression"),
    "confusion": Kind("Confusion matrix", _classifies),
    "selection": Kind("Choice of columns", lambda _, m: m.get("selection")),
    "spectrum": Kind("Importance along the spectrum", lambda _, m: m.get("spectrum")),
    "importance": Kind("Importance of the columns", lambda _, m: m.get("importance")),
    "roc": Kind("ROC curve", lambda _, m: m.get("test", {}).get("roc_auc") is not None),
    "control": Kind("Control chart", _is_monitor, needs_table=True),
    "contributions": Kind("Contributions to alarms", _is_monitor, needs_table=True),
    "learning": Kind("Learning curve", lambda _, m: m.get("history")),
    "network": Kind("Evolved network", lambda d, _: d.get("network", {}).get("topology")),
    "variance": Kind("Explained variance", _reduces),
    "loadings": Kind("Loadings", _reduces),
    "components": Kind("Rows on two components", _has_a_plane, needs_table=True),
    "signals": Kind("Components row by row", _has_signals, needs_table=True),
    "boundary": Kind(
        "Decision boundary", lambda d, m: _classifies(d, m) and _has_a_plane(d, m), needs_table=True
    ),
}


def available(description: Plain, metrics: Plain) -> list[str]:
    """The kinds that a model has, the most telling first."""
    return [name for name, kind in KINDS.items() if kind.applies(description, metrics)]
