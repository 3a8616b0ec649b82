"""How a model did on its test rows."""

from typing import cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import roc_curve

from fewdim.plots import style
from fewdim.plots.style import BLUE, COLOURS, FAINT, INK, MUTED, RED, label, part_of
from fewdim.reports.scores import ClassScores, RegressionScores
from fewdim.runtime.predictor import Predictor

MAX_TARGETS = 9
MAX_NAMED_CLASSES = 50
MAX_COUNTED_CLASSES = 20


def predicted(figure: Figure, predictor: Predictor) -> str:
    tested, targets = predictor.model.test_sample, predictor.targets
    test = cast(RegressionScores, predictor.metrics["test"])
    count, rows = min(len(targets), MAX_TARGETS), len(tested["actual"])
    columns = count if count < 3 else 2 if count == 4 else 3
    grid = style.panels(figure, count, columns, (4.0, 3.0, 2.2)[columns - 1])
    for k, axes in enumerate(grid):
        actual, outputs = tested["actual"][:, k], tested["outputs"][:, k]
        low, high = tested["intervals"][:, k].T
        missed = (actual < low) | (actual > high)
        size = np.clip(250 / (rows**0.5 * columns), 5, 22)
        entries: list[tuple[str, Artist]] = [
            (
                "Interval",
                axes.vlines(actual, low, high, BLUE, lw=1, alpha=min(0.35, 3 / rows**0.6)),
            ),
            ("Held", axes.scatter(actual[~missed], outputs[~missed], size, BLUE, lw=0)),
            (
                "Missed",
                axes.scatter(actual[missed], outputs[missed], size, RED, marker="D", lw=0),
            ),
        ]
        axes.axline((actual[0], actual[0]), slope=1, color=MUTED, lw=0.8, ls="--")
        name, scores = label(targets[k].name, 60 // columns), test["per_target"][targets[k].name]
        fit = "" if scores["r2"] is None else f", R² {scores['r2']:.3f}"
        rmse = float(f"{scores['rmse']:.3g}")
        between = ": " if count == 1 else "\n"
        title = f"{name}{between}RMSE {rmse:,g}{fit}"
        axes.set(title=title, xlabel="Actual", ylabel=None if k % columns else "Predicted")
        axes.locator_params(nbins=8 // columns + 1)
        if count == 1:
            style.legend(axes, entries)
    level = predictor.description["spec"]["level"]
    about = (
        f"{test['rows']:,} test rows; the {level * 100:g}% intervals held {test['coverage']:.0%}"
    )
    about += f"; {rows:,} drawn" if rows < test["rows"] else ""
    if count > 1:
        about += f"; {part_of(count, len(targets), 'targets')}; misses in red"
    return about


def confusion(figure: Figure, predictor: Predictor) -> str:
    test = cast(ClassScores, predictor.metrics["test"])
    counts, names = np.array(test["confusion_matrix"]), [label(c, 18) for c in test["classes"]]
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
    figure.set_figheight(np.clip(3.2 + 0.17 * len(names), 3.9, 6.6))
    axes = figure.subplots()
    image = axes.imshow(shares, style.SHADES, vmin=0, vmax=1, aspect="auto", interpolation="none")
    bar = figure.colorbar(image, format=PercentFormatter(1), aspect=35)
    bar.set_label("Share of the actual class")
    bar.outline.set_visible(False)
    ticks = range(0, len(names), -(-len(names) // MAX_NAMED_CLASSES))
    named, size = [names[k] for k in ticks], np.clip(300 / len(ticks), 6, 9)
    crowded = len(ticks) * max(map(len, named)) > 48
    axes.set_xticks(ticks, named, size=size, rotation=90 if crowded else 0)
    axes.set_yticks(ticks, named, size=size)
    axes.set(xlabel="Predicted", ylabel="Actual")
    axes.grid(False)
    axes.spines[:].set_visible(True)
    axes.tick_params(length=0)
    if len(names) <= MAX_COUNTED_CLASSES:
        size = np.clip(380 / (len(names) * len(f"{counts.max():,}")), 5, 10)
        for row, column in np.argwhere(counts if len(names) > 4 else counts >= 0).tolist():
            ink, count = "white" if shares[row, column] > 0.5 else INK, f"{counts[row, column]:,}"
            axes.text(column, row, count, color=ink, size=size, ha="center", va="center")
    return f"{test['rows']:,} test rows; accuracy {test['accuracy']:.1%}"


def roc(figure: Figure, predictor: Predictor) -> str:
    tested, axes = predictor.model.test_sample, figure.subplots()
    test = cast(ClassScores, predictor.metrics["test"])
    classes = test["per_class"]
    scored = [k for k, actual in enumerate(tested["actual"].T) if 0 < actual.mean() < 1]
    if len(classes) == 2:
        scored = [k for k in scored if classes[k]["class"] == test["positive"]]
    named = scored
    if len(scored) > len(COLOURS):
        named = sorted(scored, key=lambda k: classes[k]["roc_auc"] or 0.0)[:4]
    entries: dict[int, tuple[str, Artist]] = {}
    for k in scored:
        rates = roc_curve(tested["actual"][:, k], tested["outputs"][:, k])[:2]
        (line,) = axes.plot(*rates, color=FAINT, lw=0.8, zorder=1.5)
        if k in named:
            line.set(color=COLOURS[named.index(k)], lw=1.7, zorder=2)
            entries[k] = f"{label(classes[k]['class'], 20)} ({classes[k]['roc_auc']:.3f})", line
    axes.axline((0, 0), (1, 1), color=MUTED, lw=0.8, ls="--")
    axes.set(xlabel="False positive rate", ylabel="True positive rate")
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    title = "Class (area)" if named == scored else "Hardest classes (area)"
    style.legend(axes, [entries[k] for k in named], title)
    against = "; each class against the rest; mean" if len(classes) > 2 else ";"
    return f"{test['rows']:,} test rows{against} area under the curve {test['roc_auc']:.3f}"
