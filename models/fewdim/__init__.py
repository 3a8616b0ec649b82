"""Small, fast, honestly scored models for tables with many correlated columns.

Names are imported on first use, so that loading a model does not load the fitting code.
"""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fewdim.evaluation.comparison import compare
    from fewdim.evaluation.labelled import evaluate
    from fewdim.html.report import report_html
    from fewdim.runtime.predictor import Predictor, load
    from fewdim.training.plans import fit, sweep
    from fewdim.training.recalibration import recalibrate
    from fewdim.training.refit import refit
    from fewdim.training.review import training_rows

__version__ = version("fewdim")
__all__ = [
    "Predictor",
    "compare",
    "evaluate",
    "fit",
    "load",
    "recalibrate",
    "refit",
    "report_html",
    "sweep",
    "training_rows",
]

_HOMES = {
    "Predictor": "runtime.predictor",
    "load": "runtime.predictor",
    "compare": "evaluation.comparison",
    "report_html": "html.report",
    "fit": "training.plans",
    "evaluate": "evaluation.labelled",
    "recalibrate": "training.recalibration",
    "refit": "training.refit",
    "sweep": "training.plans",
    "training_rows": "training.review",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fewdim' has no attribute {name!r}")
    return getattr(import_module(f"fewdim.{_HOMES[name]}"), name)
