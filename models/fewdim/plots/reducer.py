"""What the reducer found: its components' sizes, make-up and course."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fewdim.arrays import Floats
from fewdim.plots import style
from fewdim.plots.rows import encoded_names, encoded_rows
from fewdim.plots.style import AMBER, BLUE, FAINT, INK, label, part_of, sentence
from fewdim.runtime.operations import run
from fewdim.runtime.predictor import Predictor
from fewdim.tables.table import Table

MAX_BARS = 100
# More columns than this are drawn as curves, which is how spectra are read.
MAX_NAMED_COLUMNS = 40
MAX_SIGNALS = 8
SIGNAL_ROWS = 1000


COMPONENT_NAMES = {"pca": "PC", "ica": "IC", "pls": "LV"}


def component_name(reducer: str, index: int) -> str:
    return f"{COMPONENT_NAMES.get(reducer, 'Direction')} {index + 1}"


def variance(figure: Figure, predictor: Predictor) -> str:
    shares, axes = np.array(predictor.metrics["explained_variance"]), figure.subplots()
    places = np.arange(1, len(shares) + 1)
    bars = axes.bar(places[:MAX_BARS], shares[:MAX_BARS], 0.7, color=BLUE)
    (total,) = axes.plot(places, shares.cumsum(), color=AMBER, marker="o" * (len(shares) <= 40))
    axes.set(xlabel="Component", ylabel="Share of the variance", ylim=(0, 1.04))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set_xlim(0.4, len(shares) + 0.6)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(False, axis="x")
    style.legend(axes, [("Running total", total), ("Each", bars[0])])
    count = part_of(len(shares), len(shares), "components")
    return f"{min(shares.sum(), 1):.1%} of the standardised columns' variance, in {count}"


def loadings(figure: Figure, predictor: Predictor) -> str:
    reducer, columns = predictor.description["reducer"], encoded_names(predictor.model)
    # The description of a very wide table lists only its strongest columns.
    listed, count = reducer["loadings"], reducer["components"]
    matrix = np.array([listed.get(column, [np.nan] * count) for column in columns])
    is_wide = len(columns) > MAX_NAMED_COLUMNS
    shown = matrix[:, : 5 if is_wide else 12]
    names = [component_name(reducer["type"], k) for k in range(shown.shape[1])]
    if is_wide:
        signals(figure, shown, names)
        style.name_columns(figure.axes[-1], columns)
    else:
        _loading_grid(figure, shown, columns, names)
    return (
        f"{sentence(part_of(len(names), count, 'components'))} in "
        f"{part_of(len(listed), len(columns), 'standardised columns', 'the strongest')}"
    )


def _loading_grid(figure: Figure, matrix: Floats, columns: list[str], names: list[str]) -> None:
    (axes,) = style.panels(figure, 1, 1, 1.0 + 0.2 * len(columns))
    reach = np.abs(matrix).max()
    axes.imshow(matrix, style.SIGNED, vmin=-reach, vmax=reach, aspect="auto", interpolation="none")
    for (row, place), value in np.ndenumerate(matrix):
        ink = "white" if abs(value) > 0.7 * reach else INK
        axes.text(place, row, f"{value:z.2f}", color=ink, size=7.5, ha="center", va="center")
    axes.set_xticks(range(len(names)), names, size=min(9, 90 / len(names)))
    axes.set_yticks(range(len(columns)), [label(column) for column in columns], color=INK)
    axes.xaxis.tick_top()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid(False)


def signals(figure: Figure, values: Floats, names: Sequence[str], first: int = 0) -> None:
    """One strip for each column of `values`."""
    strips = style.panels(figure, len(names), 1, max(0.7, 2.4 / len(names)), share=True)
    for axes, name, signal in zip(strips, names, values.T, strict=True):
        axes.axhline(0, color=FAINT, lw=0.8)
        places = np.arange(first, first + len(signal))
        axes.plot(places, signal, color=BLUE, lw=1.2 if len(signal) < 300 else 0.7)
        axes.set_ylabel(name, color=INK)
        axes.margins(x=0)
        axes.locator_params(axis="y", nbins=3)
        axes.tick_params(axis="y", labelsize=7.5)
        axes.grid(False, axis="y")
    strips[-1].set_xlabel("Row")
    figure.align_ylabels()


def component_signals(figure: Figure, predictor: Predictor, table: Table) -> str:
    rows = np.arange(predictor.history, min(len(table), predictor.history + SIGNAL_ROWS))
    values = run(predictor.model.reducer, encoded_rows(predictor, table, rows)[0])
    kind, count = predictor.description["reducer"]["type"], min(values.shape[1], MAX_SIGNALS)
    names = [component_name(kind, k) for k in range(count)]
    signals(figure, values[:, :count], names, predictor.history)
    return (
        f"{sentence(part_of(count, values.shape[1], 'components'))} over "
        f"{part_of(len(rows), len(table) - predictor.history, 'rows')}"
    )
