"""The papers' figures, put together from the drawings in `fewdim.plots`."""

from collections.abc import Mapping

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fewdim.arrays import Floats
from fewdim.plots import style
from fewdim.plots.curves import by_epoch
from fewdim.plots.reducer import signals

SHOWN_ROWS = 100
COLOURS = {"enn": style.AMBER, "bpnn": style.BLUE}
LINES = {"printed": ":", "paper preset": "--", "defaults": "-"}


def first_rows(values: Floats, figure: Figure) -> str:
    signals(figure, values[:SHOWN_ROWS], [str(k + 1) for k in range(values.shape[1])])
    return f"The first {SHOWN_ROWS} rows of the first run"


def error_curves(problems: Mapping[str, Mapping[str, Floats]], runs: int, figure: Figure) -> str:
    grid = style.panels(figure, len(problems), 2, 3.4 if len(problems) == 1 else 2.3)
    for axes, (title, curves) in zip(grid, problems.items(), strict=True):
        lines = by_epoch(axes, curves)
        axes.set(title=title, ylabel="Test MSE")
    style.legend(grid[:2][-1], list(zip(curves, lines, strict=True)))
    return f"Paper preset; mean of {style.part_of(runs, runs, 'runs')}"


def accuracy_by_search(
    sets: Mapping[str, Mapping[int, Mapping[tuple[str, str], float]]], runs: int, figure: Figure
) -> str:
    """`sets` has, for each data set and searching dimension, accuracy by (origin, network)."""
    grid = style.panels(figure, len(sets), 2, 3.4 if len(sets) == 1 else 1.9)
    lines: dict[str, Line2D] = {}
    for axes, (title, cells) in zip(grid, sets.items(), strict=True):
        for origin, network in next(iter(cells.values())):
            (lines[f"{network.upper()}, {origin}"],) = axes.plot(
                list(cells),
                [cell[origin, network] for cell in cells.values()],
                color=COLOURS[network],
                ls=LINES[origin],
                lw=1.3,
                marker="s" if network == "enn" else "o",
                ms=3,
            )
        axes.set_title(title)
    for axes in grid[::2]:
        axes.set_ylabel("Accuracy, %")
    for axes in grid[-2:]:
        axes.set_xlabel("Searching dimension")
    style.legend(grid[:2][-1], list(lines.items()))
    return f"The dimension counts weights; ours are means of {style.part_of(runs, runs, 'runs')}"
