"""The training rows on the plane of two components, and where a classifier draws its lines."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from scipy.ndimage import zoom

from fewdim.arrays import Floats, Ints
from fewdim.numerics.axes import principal_axes
from fewdim.numerics.scaling import standardiser
from fewdim.plots import style
from fewdim.plots.reducer import component_name
from fewdim.plots.rows import encoded_rows
from fewdim.plots.style import BLUE, COLOURS, FAINT, MARKERS, label, part_of, sentence
from fewdim.runtime.classes import Classes
from fewdim.runtime.operations import Affine, in_blocks, run
from fewdim.runtime.predictor import Predictor
from fewdim.tables.table import Table

MAX_ROWS = 1500
MAX_CELLS = 10_000_000
# The model is asked on a coarse grid; its probabilities are smooth enough to fill in the pixels.
GRID, PIXELS = 120, 720


class Plane:
    def __init__(self, predictor: Predictor, table: Table) -> None:
        self.predictor, model = predictor, predictor.model
        usable = np.arange(predictor.history, len(table))
        count = min(MAX_ROWS, MAX_CELLS // len(model.encoder.features))
        rows = np.sort(np.random.default_rng(0).permutation(usable)[:count])
        self.encoded, self.targets = encoded_rows(predictor, table, rows)
        self.about = sentence(part_of(len(rows), len(usable), "rows", "a random"))

        reducer, points = predictor.description["reducer"], run(model.reducer, self.encoded)
        shares = reducer.get("explained_variance")
        self.dimensions = points.shape[1]
        if shares is None:
            principal = principal_axes(points)
            points = (points - principal.mean) @ principal.directions(principal.count(2)).T
            shares = [*principal.variances / principal.variances.sum(), 0]
        # Columns of rank one leave the second component empty.
        self.points = np.pad(points, [(0, 0), (0, 1)])[:, :2]
        kind = reducer["type"] if "components" in reducer else "pca"
        self.names = [f"{component_name(kind, k)} ({shares[k]:.1%})" for k in (0, 1)]

    def scatter(self, figure: Figure) -> Axes:
        figure.set_figheight(4.4)
        axes, predictor = figure.subplots(), self.predictor
        axes.set(xlabel=self.names[0], ylabel=self.names[1])
        size = np.clip(400 / len(self.points) ** 0.5, 13, 26)
        if classes := predictor.model.classes:
            self._scatter_classes(axes, classes, size)
        elif predictor.targets:
            x, y = self.points.T
            dots = axes.scatter(x, y, size, self.targets[:, 0], cmap="viridis", lw=0)
            bar = figure.colorbar(dots, label=label(predictor.targets[0].name, 40), aspect=35)
            bar.outline.set_visible(False)
        else:
            axes.scatter(self.points[:, 0], self.points[:, 1], size, BLUE, alpha=0.7, lw=0)
        return axes

    def coloured(self, classes: Classes) -> Ints:
        """The classes that get a colour: all, or else the commonest."""
        count = len(classes.labels)
        if count <= len(COLOURS):
            return np.arange(count)
        sizes = np.bincount(classes.index(self.targets[:, 0]), minlength=count)[:count]
        return np.sort(np.argsort(-sizes, kind="stable")[: len(COLOURS)])

    def _scatter_classes(self, axes: Axes, classes: Classes, size: float) -> None:
        actual, coloured = classes.index(self.targets[:, 0]), self.coloured(classes)
        entries: list[tuple[str, Artist]] = []
        for k, colour, marker in zip(coloured.tolist(), COLOURS, MARKERS, strict=False):
            x, y = self.points[actual == k].T
            # Rare classes go on top.
            layer = 3 - len(x) / len(actual)
            dots = axes.scatter(x, y, size, colour, marker=marker, lw=0.3, ec="w", zorder=layer)
            entries.append((label(classes.labels[k], 20), dots))
        if others := len(classes.labels) - len(coloured):
            x, y = self.points[~np.isin(actual, [*coloured, len(classes.labels)])].T
            entries.append((f"{others} more", axes.scatter(x, y, size / 2, FAINT, lw=0)))
        style.legend(axes, entries, label(self.predictor.targets[0].name, 20))

    def choices(self, classes: Classes, extent: tuple[float, float, float, float]) -> Ints:
        """The class predicted for each pixel, for the typical row that falls there."""
        scale = standardiser(self.points)
        centre = self.encoded.mean(axis=0, keepdims=True)
        typical = Affine(np.linalg.lstsq(scale(self.points), self.encoded - centre)[0], centre)

        def outputs(points: Floats) -> Floats:
            return self.predictor.model.outputs(typical(scale(points)))

        side = min(GRID, int((5 * MAX_CELLS / centre.size) ** 0.5))
        grid = np.meshgrid(np.linspace(*extent[:2], side), np.linspace(*extent[2:], side))
        chances = in_blocks(outputs, np.reshape(grid, (2, -1)).T).T.reshape(-1, side, side)
        pixels = min(PIXELS, int((2 * MAX_CELLS / len(chances)) ** 0.5))
        fine = [zoom(each, pixels / side, order=1, mode="nearest").ravel() for each in chances]
        return classes.choose(np.transpose(fine)).reshape(pixels, pixels)


def components(figure: Figure, predictor: Predictor, table: Table) -> str:
    plane = Plane(predictor, table)
    plane.scatter(figure)
    return f"{plane.about}; in brackets, each component's share of the variance"


def boundary(figure: Figure, predictor: Predictor, table: Table) -> str:
    classes, plane = predictor.model.classes, Plane(predictor, table)
    assert classes
    axes = plane.scatter(figure)
    extent = (*axes.get_xlim(), *axes.get_ylim())
    tints = to_rgba_array([FAINT] * len(classes.labels), alpha=0.2)
    coloured = plane.coloured(classes)
    tints[coloured] = to_rgba_array(COLOURS[: len(coloured)], alpha=0.2)
    chosen = plane.choices(classes, extent)
    image = tints[chosen]
    edges = (np.diff(chosen, axis=0)[:, 1:] != 0) | (np.diff(chosen, axis=1)[1:] != 0)
    image[1:, 1:][edges] = to_rgba_array(style.MUTED)
    axes.imshow(image, extent=extent, origin="lower", aspect="auto")
    axes.grid(False)
    rest = ", with the other components at their means" if plane.dimensions > 2 else ""
    return f"{plane.about}; shaded by the class predicted{rest}"
