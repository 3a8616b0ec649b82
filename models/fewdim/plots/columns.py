"""Which columns a model relies on, and how few it can do with."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fewdim.plots import style
from fewdim.plots.style import AMBER, BLUE, COLOURS, FAINT, INK, MUTED, label, part_of
from fewdim.runtime.predictor import Predictor

MAX_BARS = 20
MAX_CHOSEN = 16


def importance(figure: Figure, predictor: Predictor) -> str:
    every = predictor.metrics["importance"]
    top = every[:MAX_BARS]
    (axes,) = style.panels(figure, 1, 1, 0.55 + 0.21 * len(top))
    share_bars(axes, [each["column"] for each in top], [each["share"] for each in top])
    about = "Share of the rise in error when a column is shuffled"
    if "range" in top[0] and top[0]["share"]:
        per_share = top[0]["importance"] / top[0]["share"]
        low, high = (np.array([each["range"] for each in top]).T / per_share).clip(0, 1)
        axes.hlines(range(len(top)), low, high, INK, lw=1)
        about += ", with its 95% range"
    axes.set_xlim(left=0)
    return f"{about}; {part_of(len(top), len(every), 'columns', 'the top')}"


def spectrum(figure: Figure, predictor: Predictor) -> str:
    found = predictor.metrics["spectrum"]
    names, count = found["columns"], len(found["slopes"])
    *slopes, shares = style.panels(figure, count + 1, 1, 1.7 if count == 1 else 1.15, share=True)
    try:
        positions = np.array(names, float)
        shares.set(xlabel="Channel", xlim=positions[[0, -1]])
    except ValueError:
        positions = np.arange(len(names))
        style.name_columns(shares, names)
    for axes, (name, slope), colour in zip(slopes, found["slopes"].items(), COLOURS, strict=False):
        axes.axhline(0, color=MUTED, lw=0.8)
        axes.plot(positions, slope, color=colour, lw=1.1)
        what = f"the chance of {label(name)}" if predictor.model.classes else label(name)
        axes.set_title(f"Change in {what}")
    ends = [names.index(band["first"]) for band in found["bands"]]
    heights = [band["share"] for band in found["bands"]]
    shares.stairs(heights, positions[[*ends, -1]], fill=True, color=AMBER)
    shares.set_title("Share of the importance, by band")
    shares.yaxis.set_major_formatter(PercentFormatter(1))
    return "The mean gradient for each unit of a channel; of a linear model, its regression vector"


def selection(figure: Figure, predictor: Predictor) -> str:
    found = predictor.metrics["selection"]
    curve, chosen = found["curve"], found["chosen"][:MAX_CHOSEN]
    *left, right = style.panels(figure, 1 + bool(curve), 2, max(2.6, 0.7 + 0.2 * len(chosen)))
    for axes in left:
        counts = [point["count"] for point in curve]
        axes.plot(counts, [point["error"] for point in curve], "o-", color=BLUE)
        axes.axvline(found["count"], color=MUTED, lw=0.8, ls="--")
        axes.set(xscale="log", xlabel="Columns", title="Error on tuning folds", ylim=(0, None))
        axes.set_xticks(counts, map(str, counts))
        axes.minorticks_off()
    colours = [BLUE if each["used"] else FAINT for each in chosen]
    share_bars(
        right, [each["column"] for each in chosen], [each["share"] for each in chosen], colours
    )
    right.set(xlim=(0, 1), title=f"Chosen in how many of {found['folds']} folds")
    return f"The model uses {found['count']:,} of {found['of_columns']:,} columns, shown in blue"


def share_bars(
    axes: Axes, names: list[str], shares: list[float], colour: str | list[str] = BLUE
) -> None:
    axes.barh(range(len(names)), shares, 0.7, color=colour)
    axes.set_yticks(range(len(names)), [label(name, 32) for name in names], color=INK)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(False, axis="y")
    axes.tick_params(length=0)
