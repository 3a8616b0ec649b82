"""A plot's bytes, as SVG or PNG."""

from collections.abc import Callable

from fewdim.arrays import Plain
from fewdim.errors import InputError
from fewdim.plots import columns, control, curves, network, plane, reducer, scores
from fewdim.plots.kinds import KINDS, SWEEP_TITLE, available
from fewdim.plots.style import picture
from fewdim.reports.predictions import Checked
from fewdim.runtime.predictor import Predictor
from fewdim.tables.table import Table

# Each takes the figure and the predictor, and the table too if its kind needs one.
DRAWINGS: dict[str, Callable[..., str]] = {
    "predicted": scores.predicted,
    "confusion": scores.confusion,
    "roc": scores.roc,
    "selection": columns.selection,
    "spectrum": columns.spectrum,
    "importance": columns.importance,
    "control": control.chart,
    "contributions": control.contributions,
    "learning": curves.learning,
    "network": network.evolved,
    "variance": reducer.variance,
    "loadings": reducer.loadings,
    "components": plane.components,
    "signals": reducer.component_signals,
    "boundary": plane.boundary,
}


def model_plot(predictor: Predictor, kind: str, format: str, table: Table | None = None) -> bytes:
    """Only some kinds need `table`: the one that the model was fitted on, or later rows."""
    kinds = available(dict(predictor.description), dict(predictor.metrics))
    if kind not in kinds:
        raise InputError(f"This model has no plot {kind!r}. It has {', '.join(kinds)}.")
    needed = [table] if KINDS[kind].needs_table else []
    if needed and table is None:
        others = ", ".join(name for name in kinds if not KINDS[name].needs_table)
        raise InputError(
            f"The plot {kind!r} needs the model's training data. Without it there are {others}."
        )
    draw = DRAWINGS[kind]
    return picture(KINDS[kind].title, lambda figure: draw(figure, predictor, *needed), format)


def control_chart(checked: Checked, format: str) -> bytes:
    """Of any rows that a model has checked."""
    return picture(KINDS["control"].title, lambda figure: control.chart_of(figure, checked), format)


def sweep_plot(result: Plain, format: str) -> bytes:
    return picture(SWEEP_TITLE, lambda figure: curves.score_by_dimension(figure, result), format)
