"""The links that evolution kept."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from fewdim.arrays import Floats
from fewdim.plots import style
from fewdim.plots.reducer import component_name
from fewdim.plots.rows import encoded_names
from fewdim.plots.style import BLUE, FAINT, INK, RED, label
from fewdim.runtime.predictor import Predictor

MAX_NODES = 30  # in a layer


def evolved(figure: Figure, predictor: Predictor) -> str:
    topology = predictor.description["network"]["topology"]
    sizes = [topology[layer] for layer in ("inputs", "hidden", "outputs")]
    ends = np.array([(link["from"], link["to"]) for link in topology["links"]], int).reshape(-1, 2)
    weights = np.array([link["weight"] for link in topology["links"]])
    strength = np.bincount(ends.ravel(), np.abs(weights).repeat(2), sum(sizes))

    places = np.full((sum(sizes), 2), np.nan)
    for layer, nodes in enumerate(np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:2])):
        shown = np.sort(nodes[np.argsort(-strength[nodes], kind="stable")[:MAX_NODES]])
        places[shown, 0], places[shown, 1] = layer, (np.arange(len(shown)) + 0.5) / len(shown)
    drawn = ~np.isnan(places[:, 0])

    (axes,) = style.panels(figure, 1, 1, max(3.2, 0.19 * min(max(sizes), MAX_NODES)))
    # Each layer's links are sized against its own strongest.
    for in_layer in (ends[:, 0] < sizes[0], ends[:, 0] >= sizes[0]):
        links = np.flatnonzero(in_layer & drawn[ends].all(axis=1))
        _draw_links(axes, places[ends[links]], weights[links])
    rims = np.where(strength[drawn] > 0, INK, FAINT).tolist()
    axes.scatter(places[drawn, 0], places[drawn, 1], 70, "white", edgecolors=rims, zorder=2)
    inputs, outputs = _node_names(predictor)
    for names, first, side in ((inputs, 0, -1), (outputs, sum(sizes[:2]), 1)):
        for node in np.flatnonzero(drawn[first : first + len(names)]).tolist():
            axes.annotate(
                label(names[node], 20),
                tuple(places[first + node]),
                (9 * side, 0),
                textcoords="offset points",
                ha="right" if side < 0 else "left",
                va="center",
            )
    axes.set(xlim=(-0.05, 2.05), ylim=(1.07, 0))
    axes.set_axis_off()
    signs = [Line2D([], [], color=colour) for colour in (BLUE, RED)]
    figure.legend(signs, ["Positive weight", "Negative weight"], loc=(0.3, 0.005), ncols=2)
    possible = sizes[1] * (sizes[0] + sizes[2])
    about = f"{len(weights):,} of {possible:,} possible links; {sizes[1]:,} hidden nodes"
    return about + ("" if drawn.all() else f"; the {MAX_NODES} strongest nodes of each layer")


def _draw_links(axes: Axes, segments: Floats, weights: Floats) -> None:
    order = np.argsort(np.abs(weights))
    shares = np.abs(weights[order]) / (np.abs(weights).max(initial=0) or 1)
    colours = [
        (BLUE if weight > 0 else RED, 0.15 + 0.75 * share)
        for weight, share in zip(weights[order], shares, strict=True)
    ]
    widths = 0.3 + 2.2 * shares**2
    axes.add_collection(LineCollection(list(segments[order]), colors=colours, lw=widths, zorder=1))


def _node_names(predictor: Predictor) -> tuple[list[str], list[object]]:
    model, reducer = predictor.model, predictor.description["reducer"]
    if reducer["type"] == "none":
        inputs = encoded_names(model)
    else:
        count = predictor.description["network"]["topology"]["inputs"]
        inputs = [component_name(reducer["type"], k) for k in range(count)]
    return inputs, [*(model.classes.labels if model.classes else (t.name for t in model.targets))]
