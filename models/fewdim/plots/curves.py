"""A score against the course of training, or against the number of components."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from numpy.typing import ArrayLike

from fewdim.arrays import Plain
from fewdim.plots import style
from fewdim.plots.style import COLOURS, MARKERS, MUTED, label
from fewdim.runtime.predictor import Predictor

METRICS = {"rmse": "RMSE", "mae": "MAE", "r2": "R²"}
MAX_SERIES = 15


def by_epoch(axes: Axes, curves: Mapping[str, ArrayLike], step: str = "Epoch") -> list[Line2D]:
    """Later curves are dashed, so that one which covers another leaves it visible."""
    losses = [np.asarray(curve) for curve in curves.values()]
    lines = [
        axes.plot(
            np.arange(1, len(loss) + 1),
            loss,
            color=COLOURS[k],
            ls="--" if k % 2 else "-",
            marker="o" if len(loss) == 1 else "",
            label=name,
        )[0]
        for k, (name, loss) in enumerate(zip(curves, losses, strict=True))
    ]
    axes.set_xlabel(step)
    axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5]))
    if 0 < 10 * min(map(min, losses)) < max(map(max, losses)):
        axes.set_yscale("log")
        plain_log_ticks(axes.yaxis)
    return lines


def plain_log_ticks(axis: Axis) -> None:
    low, high = axis.get_data_interval()
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 1000 * low else (1,)))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_locator(NullLocator())


def learning(figure: Figure, predictor: Predictor) -> str:
    history, network = predictor.metrics["history"], predictor.description["network"]
    axes = figure.subplots()
    names = {"train": "Training rows", "validation": "Held-out rows"}
    curves = {names[rows]: losses for rows, losses in history.items()}
    lines = by_epoch(axes, curves, "Generation" if network["type"] == "enn" else "Epoch")
    entries: list[tuple[str, Artist]] = list(zip(curves, lines, strict=True))
    if kept := network.get("best_epoch"):
        entries.append((f"Epoch kept: {kept:,}", axes.axvline(kept, color=MUTED, lw=1, ls=":")))
    axes.set_ylabel("Loss")
    style.legend(axes, entries)
    main = predictor.description["pipeline"].partition(" | ")[0]
    one_of = f"; one of {network['members']} networks" if network["members"] > 1 else ""
    return f"{label(main, 50)}{one_of}"


def score_by_dimension(figure: Figure, result: Plain) -> str:
    axes, series = figure.subplots(), _series(result["cells"])
    entries: list[tuple[str, Artist]] = []
    for k, (name, cells) in enumerate(series[:MAX_SERIES]):
        colour = COLOURS[k % len(COLOURS)]
        points = sorted((cell["components"], cell["mean"], cell["deviation"]) for cell in cells)
        counts, means, deviations = np.array(points).T
        marker = MARKERS[(k + k // len(COLOURS)) % len(MARKERS)]
        (line,) = axes.plot(counts, means, color=colour, marker=marker if len(cells) < 40 else "")
        if cells[0]["reducer"] == "none":
            line.set_linestyle(":")
            axes.axhline(means[0], color=colour, lw=1.2, ls=":")
        axes.vlines(counts, means - deviations, means + deviations, colour, lw=1, alpha=0.5)
        entries.append((label(name, 30), line))
    if best := result["best"]:
        ring = axes.scatter(best["components"], best["mean"], 150, "none", edgecolors=style.INK)
        entries.append((f"Best: {best['mean']:.4g}", ring))
    counts = np.unique([cell["components"] for _, cells in series for cell in cells])
    if len(counts) and counts[-1] > 20 * counts[0]:
        axes.set_xscale("log")
        plain_log_ticks(axes.xaxis)
    else:
        axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    metric = METRICS.get(result["metric"]) or result["metric"].replace("_", " ").capitalize()
    axes.set(xlabel="Components", ylabel=f"{metric} on test rows")
    if not entries:
        return "No cell of this sweep could be fitted"
    style.legend(axes, entries)
    repeats = style.part_of(result["repeats"], result["repeats"], "repeats")
    shown = style.part_of(MAX_SERIES, len(series), "pipelines")
    return f"Mean and standard deviation over {repeats}; {shown}"


def _series(cells: Sequence[Plain]) -> list[tuple[str, list[Plain]]]:
    """Cells that differ in their dimension alone. A sweep lists those of each dimension in one
    order, which tells apart two networks of one type."""
    met: Counter[tuple[str, str, float]] = Counter()
    groups: dict[tuple[str, str], dict[int, list[Plain]]] = defaultdict(lambda: defaultdict(list))
    for cell in {repr(cell["spec"]): cell for cell in cells}.values():
        types = cell["reducer"], cell["network"]
        met[*types, cell["components"]] += 1
        if cell["mean"] is not None:
            groups[types][met[*types, cell["components"]]].append(cell)
    named = []
    for (reducer, network), rivals in groups.items():
        name = f"{network}, no reducer" if reducer == "none" else f"{reducer} + {network}"
        settings = [_settings(group[0]) for group in rivals.values()]
        for own, group in zip(settings, rivals.values(), strict=True):
            telling = [key for key in own if any(other[key] != own[key] for other in settings)]
            words = [own[key] if key[1] == "preset" else f"{key[1]} {own[key]}" for key in telling]
            named.append((f"{name} ({words[0]})" if words else name, group))
    return named


def _settings(cell: Plain) -> dict[tuple[str, str], str]:
    return {
        (part, key): "x".join(map(str, value)) if isinstance(value, list) else label(value)
        for part in ("reducer", "network")
        for key, value in cell["spec"][part].items()
        if key != "components"
    }
