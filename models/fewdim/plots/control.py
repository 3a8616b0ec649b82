"""The control chart, and the columns behind its alarms."""

from collections import Counter

import numpy as np
from matplotlib.figure import Figure

from fewdim.plots import style
from fewdim.plots.columns import share_bars
from fewdim.plots.style import BLUE, RED, part_of
from fewdim.reports.predictions import Checked
from fewdim.runtime.predictor import Predictor
from fewdim.tables.table import Table

NAMES = {
    "t2": "T², within the components",
    "q": "Q, outside them",
    "ica": "Furthest independent component",
}
# A longer run is drawn as the largest value in each of so many stretches, which loses no alarm.
MAX_POINTS = 2000
MAX_BARS = 15
# With no alarm, the contributions are those of this share of the rows, the highest scored.
HIGHEST = 0.01


def chart(figure: Figure, predictor: Predictor, table: Table) -> str:
    return chart_of(figure, predictor.check(table.cells(predictor.inputs), top=0))


def contributions(figure: Figure, predictor: Predictor, table: Table) -> str:
    return contributions_of(figure, predictor.check(table.cells(predictor.inputs), top=MAX_BARS))


def chart_of(figure: Figure, checked: Checked) -> str:
    limits = {name: float(limit) for name, limit in checked["limits"].items()}  # type: ignore[arg-type]
    starts = np.arange(0, len(checked["score"]), len(checked["score"]) // MAX_POINTS + 1)
    panels = style.panels(figure, len(limits), 1, 1.7, share=True)
    for axes, (name, limit) in zip(panels, limits.items(), strict=True):
        values = np.fmax.reduceat(np.array(dict(checked)[name], float), starts).clip(limit / 1000)
        axes.plot(starts, values, color=BLUE, linewidth=0.9)
        axes.plot(starts[values > limit], values[values > limit], ".", color=RED, markersize=3.5)
        axes.axhline(limit, color=RED, linewidth=1, linestyle="--")
        axes.set(title=NAMES[name], yscale="log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
    panels[-1].set_xlabel("Row")
    flags = [flag for flag in checked["unusual"] if flag is not None]
    return (
        f"{sum(flags):,} of {len(flags):,} rows are unusual; "
        f"{checked['false_alarms'] * 100:g}% of normal rows pass the dashed limits"
    )


def contributions_of(figure: Figure, checked: Checked) -> str:
    scores = np.nan_to_num(np.array(checked["score"], float))
    rows, which = np.flatnonzero(scores > 1), "unusual rows"
    if not len(rows):
        rows, which = np.argsort(-scores)[: int(len(scores) * HIGHEST) + 1], "highest scored rows"
    shares: Counter[str] = Counter()
    for row in rows.tolist():
        shares.update(
            {c["column"]: c["share"] / len(rows) for c in checked["contributions"][row] or ()}
        )
    top = dict(shares.most_common(MAX_BARS))
    (axes,) = style.panels(figure, 1, 1, 0.55 + 0.21 * len(top))
    share_bars(axes, list(top), list(top.values()))
    return f"Mean share of the blame in the {part_of(len(rows), len(rows), which)}"
