"""A table before any fit: spectra as curves, tags over time, or rows on two components."""

from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.dates import ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from sklearn.utils.extmath import randomized_svd

from fewdim.arrays import Floats, Ints
from fewdim.errors import InputError
from fewdim.plots import style
from fewdim.plots.kinds import TABLE_VIEWS, TableView
from fewdim.plots.style import BLUE, COLOURS, FAINT, INK, label, part_of, sentence
from fewdim.schema.columns import Column
from fewdim.schema.names import locate
from fewdim.tables.table import Table

MAX_ROWS = 10_000
MAX_CELLS = 3_000_000
MAX_CURVES = 300
MAX_TAGS = 8
SHORTEST_SPECTRUM = 15
SHORTEST_SERIES = 30
# From these on, a column counts as following the one beside it, and its own last value.
NEIGHBOUR_CORRELATION = 0.8
PAST_CORRELATION = 0.5


@dataclass(frozen=True)
class Sample:
    """Evenly spaced rows of a table, and its number columns that vary among them."""

    table: Table
    rows: Ints
    total: int
    names: list[str]
    values: Floats  # (rows, names); NaN where missing
    standardised: Floats  # (rows, names); 0 where missing

    @classmethod
    def of(cls, table: Table) -> Sample:
        count = min(len(table), MAX_ROWS, MAX_CELLS // len(table.columns))
        rows = np.linspace(0, len(table) - 1, count).round().astype(np.int64)
        part = replace(table, data=table.data.take(rows))
        numbers = [column for column in table.columns if column.type == "number"]
        values = part.cells(numbers).values if numbers else np.empty((count, 0))
        varies = np.fmax.reduce(values) > np.fmin.reduce(values)
        values = values[:, varies]
        unit = values / np.fmax.reduce(np.abs(values))  # Squares of huge values would overflow.
        standardised = np.nan_to_num((unit - np.nanmean(unit, axis=0)) / np.nanstd(unit, axis=0))
        names = [numbers[place].name for place in np.flatnonzero(varies)]
        return cls(part, rows, len(table), names, values, standardised)

    def cells(self, column: Column) -> Floats:
        return np.asarray(self.table.cells([column]).values[:, 0])

    def about(self, shown: int) -> str:
        return sentence(part_of(shown, self.total, "rows", "an even"))


def table_plot(
    table: Table, format: str, colour: str | None = None, view: TableView | None = None
) -> bytes:
    """Rows are coloured by the column `colour`. With no `view`, the data decide."""
    sample = Sample.of(table)
    names = [column.name for column in table.columns]
    column = table.columns[locate([colour], names)[0]] if colour else None
    view = view or choose_view(sample)
    draw = {"spectra": _spectra, "time": _tags, "components": _components}[view]
    if not sample.names:
        raise InputError("The table has no column of numbers that varies, so there is no picture.")
    return style.picture(TABLE_VIEWS[view], lambda figure: draw(figure, sample, column), format)


def choose_view(sample: Sample) -> TableView:
    if len(_spectrum(sample)):
        return "spectra"
    return "time" if _follows_its_past(sample) else "components"


def _spectrum(sample: Sample) -> Ints:
    """The places of the columns that lie along one axis, by their names or else by their values."""
    axis = _numbers_in(sample.names)
    named = np.flatnonzero(~np.isnan(axis))
    x = sample.standardised
    is_linked = (x[:, 1:] * x[:, :-1]).mean(axis=0) > NEIGHBOUR_CORRELATION
    steps = np.diff(axis[named])
    # Names that merely count the columns are no axis.
    is_axis = ((steps > 0).all() or (steps < 0).all()) and (axis[named] > len(named)).any()
    if is_axis and len(named) >= SHORTEST_SPECTRUM:
        return named
    run = max(np.split(np.arange(x.shape[1]), np.flatnonzero(~is_linked) + 1), key=len)
    return run if len(run) >= SHORTEST_SPECTRUM else run[:0]


def _numbers_in(names: list[str]) -> Floats:
    def number(name: str) -> float:
        try:
            return float(name)
        except ValueError:
            return np.nan

    return np.array([number(name) for name in names])


def _in_time_order(sample: Sample) -> tuple[Ints, Column | None]:
    """By the date column with the most distinct values, or else as in the file."""
    dates = {c: sample.cells(c) for c in sample.table.columns if c.type == "datetime"}
    if not dates:
        return np.arange(len(sample.rows)), None
    column = max(dates, key=lambda each: len(np.unique(dates[each])))
    return np.argsort(dates[column], kind="stable"), column


def _follows_its_past(sample: Sample) -> bool:
    """Whether a quarter of the columns drift. A designed experiment's settings only jump."""
    order = _in_time_order(sample)[0]
    x = sample.standardised[order]
    if len(x) < SHORTEST_SERIES or not x.shape[1]:
        return False
    moves = (x[1:] != x[:-1]).mean(axis=0) > 0.5
    # Rows that are sorted by a label resemble their neighbours too, so its levels are taken off.
    for column in (each for each in sample.table.columns if each.coded):
        codes = sample.table.codes(column.name)[order]
        if len(cuts := np.flatnonzero(np.diff(codes)) + 1) < len(column.categories):
            x = np.vstack([run - run.mean(axis=0) for run in np.split(x, cuts)])
    drifts = (x[1:] * x[:-1]).sum(axis=0) > PAST_CORRELATION * (x**2).sum(axis=0)
    return bool((moves & drifts).mean() >= 0.25)


def _spectra(figure: Figure, sample: Sample, colour: Column | None) -> str:
    places = _spectrum(sample)
    places = places if len(places) else np.arange(len(sample.names))
    names, axes = [sample.names[place] for place in places], figure.subplots()
    axis = _numbers_in(names)
    is_named = bool(np.isfinite(axis).all())
    along = axis if is_named else np.arange(len(names))
    rows = np.arange(0, len(sample.rows), -(-len(sample.rows) // MAX_CURVES))
    curves = [np.column_stack([along, sample.values[row, places]]) for row in rows]
    colours = _colours(axes, sample, colour)[rows]
    axes.add_collection(LineCollection(curves, colors=colours, lw=0.6, alpha=0.7, rasterized=True))
    axes.autoscale()
    if is_named:
        axes.margins(x=0)
        axes.xaxis.set_inverted(axis[0] > axis[-1])  # Wavenumbers are read from high to low.
    elif len(names) > 1:
        style.name_columns(axes, names)
    ends = f"{label(names[0])} to {label(names[-1])}"
    return f"{sample.about(len(rows))}; {len(names):,} columns, {ends}"


def _tags(figure: Figure, sample: Sample, colour: Column | None) -> str:
    order, clock = _in_time_order(sample)
    times = (sample.cells(clock) * 1000).astype("datetime64[ms]") if clock else sample.rows
    first = [sample.names.index(colour.name)] if colour and colour.name in sample.names else []
    places = list(dict.fromkeys([*first, *range(len(sample.names))]))[:MAX_TAGS]
    strips = style.panels(figure, len(places), 1, max(0.55, 2.4 / len(places)), share=True)
    colours = _colours(strips[0], sample, colour)[order]
    for axes, place in zip(strips, places, strict=True):
        x, y = times[order], sample.values[order, place]
        axes.plot(x, y, color=FAINT if colour else BLUE, lw=0.6, rasterized=True)
        # A line alone would hide a lab value that stands between missing ones.
        axes.scatter(x, y, 3 if colour else 1, colours, lw=0, zorder=3, rasterized=True)
        axes.set_ylabel(
            label(sample.names[place], 16), color=INK, rotation=0, ha="right", va="center"
        )
        axes.margins(x=0)
        axes.locator_params(axis="y", nbins=2)
        axes.tick_params(axis="y", labelsize=7.5)
        axes.grid(False, axis="y")
    bottom = strips[-1].xaxis
    bottom.set_label_text(label(clock.name) if clock else "Row")
    if clock:
        bottom.set_major_formatter(ConciseDateFormatter(bottom.get_major_locator()))  # type: ignore[no-untyped-call]
    figure.align_ylabels(strips)
    tags = part_of(len(places), len(sample.names), "number columns")
    return f"{sample.about(len(order))}; {tags}"


def _components(figure: Figure, sample: Sample, colour: Column | None) -> str:
    others = [not (colour and name == colour.name) for name in sample.names]
    x = sample.standardised[:, others] if any(others) else sample.standardised
    # A single column leaves the second component empty.
    left, sizes, _ = randomized_svd(np.pad(x, [(0, 0), (0, 1)]), 2, random_state=0)
    axes, shares = figure.subplots(), sizes**2 / (x**2).sum()
    size = np.clip(400 / len(x) ** 0.5, 5, 26)
    colours = _colours(axes, sample, colour)
    across, up = (left * sizes).T
    axes.scatter(across, up, size, colours, lw=0, alpha=0.85, rasterized=True)
    axes.set(xlabel=f"PC 1 ({shares[0]:.1%})", ylabel=f"PC 2 ({shares[1]:.1%})")
    columns = part_of(x.shape[1], x.shape[1], "standardised number columns")
    return f"{sample.about(len(x))}; the principal components of {columns}"


def _colours(axes: Axes, sample: Sample, column: Column | None) -> Floats:
    """Each row's colour as (rows, 4). It also adds the key, beside the axes."""
    colours = to_rgba_array([FAINT if column else BLUE] * len(sample.rows))
    if column is None:
        return colours
    if column.type in ("number", "datetime"):
        values = sample.cells(column)
        if (known := ~np.isnan(values)).any():
            # One wild value must not leave all the others the same colour.
            scale = ScalarMappable(Normalize(*np.percentile(values[known], [1, 99])), "viridis")
            colours[known] = scale.to_rgba(values[known])
            _colour_bar(axes, scale, column)
        return colours
    codes, texts = sample.table.codes(column.name), sample.table.to_arrow([column.name])[0]
    commonest = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[: len(COLOURS)]
    entries = []
    for code, colour in zip(np.sort(commonest), COLOURS, strict=False):
        colours[codes == code] = to_rgba_array(colour)
        name = label(texts[int(np.argmax(codes == code))].as_py(), 20)
        entries.append((name, Line2D([], [], color=colour, marker="o", ls="")))
    if not np.isin(codes, commonest).all():
        entries.append(("Other or missing", Line2D([], [], color=FAINT, marker="o", ls="")))
    names, marks = zip(*entries, strict=True)
    axes.figure.legend(
        marks, names, title=label(column.name, 20), alignment="left", loc="outside right center"
    )
    return colours


def _colour_bar(axes: Axes, scale: ScalarMappable, column: Column) -> None:
    figure = axes.figure
    bar = figure.colorbar(scale, ax=figure.axes, label=label(column.name, 40), aspect=35)
    bar.outline.set_visible(False)
    if column.type == "datetime":
        ends = np.array(scale.get_clim())
        bar.set_ticks(
            ends.tolist(),
            labels=[str(day) for day in ends.astype("datetime64[s]").astype("datetime64[D]")],
        )
