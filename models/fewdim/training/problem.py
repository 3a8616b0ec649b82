"""A table and a spec as matrices. A request that cannot work is refused here, with its cause."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.errors import InputError, LimitError
from fewdim.runtime.classes import Classes
from fewdim.runtime.encoder import Encoder
from fewdim.runtime.lags import LagFeatures
from fewdim.schema.columns import Column
from fewdim.schema.time_column import TimeColumn
from fewdim.spec import TableSpec
from fewdim.tables.table import Table
from fewdim.training.columns import find, is_identifier, listed, match
from fewdim.training.encoders import fit_encoder
from fewdim.training.targets import find_classes, row_weights
from fewdim.training.times import clock_of_lags, read_dates

MIN_ROWS = 8
MAX_CELLS = 250_000_000


@dataclass(eq=False)
class Problem:
    inputs: list[Column]
    targets: list[Column]
    window: LagFeatures
    rows: Ints  # of the table: those with a target and enough history
    features: Floats
    y: Floats  # one-hot for classes
    weights: Floats
    classes: Classes | None
    notes: list[str]
    clock: TimeColumn | None = None

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def columns(self) -> list[Column]:
        """The column behind each feature."""
        return [self.inputs[source] for source in self.window.sources.tolist()]

    @cached_property
    def numbers(self) -> list[Column]:
        """The same for the features that are numbers, which lead the encoded row."""
        return [column for column in self.columns if not column.coded]

    @cached_property
    def encoder(self) -> Encoder:
        """Of all rows, for the model that is served."""
        return fit_encoder(self.features, self.columns)

    @property
    def width(self) -> int:
        """Of an encoded row."""
        return len(self.encoder.features)

    @cached_property
    def encoded(self) -> Floats:
        return self.encoder(self.features)

    @cached_property
    def loss_scale(self) -> Floats:
        """Puts the squared errors of several targets on one scale."""
        outputs = self.y.shape[1]
        return np.ones(outputs) if self.classes else 1 / (self.y.var(axis=0) * outputs)

    @cached_property
    def labels(self) -> Ints:
        labels: Ints = self.y.argmax(axis=1)
        return labels


def pose(table: Table, spec: TableSpec) -> Problem:
    notes: list[str] = []
    targets = [find(name, table.columns, "target") for name in spec.targets]
    if len(set(spec.targets)) < len(targets):
        raise InputError("`target` names a column twice.")
    for target in targets:
        if target.type in ("text", "datetime"):
            raise InputError(
                f"The target {target.name!r} was read as {target.type}. Choose a number or a "
                "category, or upload the table again with that column's type set."
            )
    inputs, values = _usable_inputs(table, spec, notes)
    window = _window(spec, inputs, table.columns)
    if len(table) * len(window.lags) > MAX_CELLS:
        raise LimitError(f"A fit takes at most {MAX_CELLS:,} cells. Use fewer features or lags.")

    rows = np.arange(window.history, len(table))
    y = table.cells(targets).values[rows] if targets else np.empty((len(rows), 0))
    known = ~np.isnan(y).any(axis=1)
    features = window(values)
    if not known.all():
        gappy = [t.name for t, gaps in zip(targets, np.isnan(y).T, strict=True) if gaps.any()]
        notes.append(f"Rows left out for lacking {listed(gappy)}: {np.count_nonzero(~known):,}.")
        rows, y, features = rows[known], y[known], features[known]
    if len(rows) < MIN_ROWS:
        past = f" after the {window.history:,} that the lags look back on" * bool(window.history)
        needs = f"A fit needs {MIN_ROWS} usable rows or more{past}; there are {len(rows)}."
        raise InputError(" ".join([needs, *notes]))

    classes = find_classes(spec, targets, y, notes) if targets else None
    if classes:
        y = (y == classes.cells).astype(float)
    weights = row_weights(spec, classes, y)
    problem = Problem(
        inputs, targets, window, rows, np.ascontiguousarray(features), y, weights, classes, notes
    )
    if window.history:
        ignored = match(spec.ignore, table.columns, "ignore")
        dates = read_dates(table, [column for column in table.columns if column not in ignored])
        problem.clock = clock_of_lags(dates, notes)
    if len(rows) * max(problem.width, y.shape[1]) > MAX_CELLS:
        raise LimitError(f"One-hot encoded, the table has over {MAX_CELLS:,} cells. Use fewer.")
    return problem


def _usable_inputs(table: Table, spec: TableSpec, notes: list[str]) -> tuple[list[Column], Floats]:
    # A column named in full is wanted, whatever it looks like; a pattern is only a net.
    named = {*(spec.features or ()), *spec.lags}
    if leaked := [name for name in spec.targets if name in (spec.features or ())]:
        raise InputError(f"{listed(leaked)} is the target, so it cannot be among the features.")
    wanted = table.columns
    if spec.features is not None:
        lagged = [find(name, wanted, "lags").name for name in spec.targets if name in spec.lags]
        wanted = match([*spec.features, *lagged], wanted, "features")
    barred = {column.name for column in match(spec.ignore, table.columns, "ignore")}
    barred |= {name for name in spec.targets if name not in spec.lags}
    if spec.validation and spec.validation.column not in named:
        barred.add(spec.validation.column or "")

    left_out: dict[str, list[str]] = defaultdict(list)
    candidates = []
    for column in (column for column in wanted if column.name not in barred):
        if column.type == "text":
            left_out["free text or identifiers"].append(column.name)
        elif column.type == "datetime" and column.name not in named:
            left_out["dates"].append(column.name)
        else:
            candidates.append(column)
    values = table.cells(candidates).values if candidates else np.empty((len(table), 0))
    with np.errstate(all="ignore"):
        varies = np.fmin.reduce(values, initial=np.inf) < np.fmax.reduce(values, initial=-np.inf)
    gaps = np.isnan(values).sum(axis=0)
    varies |= (gaps >= 5) & (gaps < len(table))
    kept = []
    for place, column in enumerate(candidates):
        trusted = column.name in named or len(candidates) == 1
        if not varies[place]:
            left_out["constant or empty"].append(column.name)
        elif not trusted and is_identifier(column, values[:, place]):
            left_out["row numbers or identifiers"].append(column.name)
        else:
            kept.append(place)
    notes += [f"Left out as {reason}: {listed(names)}." for reason, names in left_out.items()]
    if "row numbers or identifiers" in left_out:
        notes.append("To keep an identifier, name it in full in `features`.")
    if not kept:
        raise InputError(" ".join(["No column is left to learn from.", *notes]))
    whole = len(kept) == len(candidates)
    return [candidates[place] for place in kept], values if whole else values[:, kept]


def _window(spec: TableSpec, inputs: list[Column], columns: list[Column]) -> LagFeatures:
    lags: dict[str, set[int]] = defaultdict(set)
    for pattern, steps in spec.lags.items():
        matched = match([pattern], columns, "lags")
        if not set(matched) & set(inputs):
            raise InputError(f"`lags` names {pattern!r}, which is not among the fit's features.")
        for column in matched:
            # A pattern never reaches the target: its own past is used only when asked for.
            if column.name == pattern or column.name not in spec.targets:
                lags[column.name].update(steps)
    for name in spec.targets:
        if 0 in lags.get(name, ()):
            raise InputError(f"Lag 0 of the target {name!r} is the answer itself. Start at 1.")
    pairs = [
        (source, lag)
        for source, column in enumerate(inputs)
        for lag in sorted(lags.get(column.name, {0}))
    ]
    sources, steps_back = np.array(pairs).T
    return LagFeatures(sources.copy(), steps_back.copy())
