"""A long table, with one reading in each row, as a wide one with a column for each tag."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewdim.arrays import Ints
from fewdim.errors import InputError, LimitError
from fewdim.findings import Finding, finding
from fewdim.schema.arrow import TIMESTAMP, to_numpy
from fewdim.schema.cell import listed
from fewdim.schema.names import unique_names
from fewdim.tables.derivations import PivotOptions, as_list, parse_duration
from fewdim.tables.options import DEFAULT_LIMITS, Limits, ReadOptions
from fewdim.tables.shaping.aggregation import aggregate
from fewdim.tables.shaping.keys import keys_of
from fewdim.tables.shaping.times import describe_span, latest_before, steps_up_to, times_of
from fewdim.tables.shaping.typed_column import (
    TypedColumn,
    columns_of,
    place_of,
    table_of,
    type_cells,
)
from fewdim.tables.table import Table

# With a larger share of empty cells, a finding says how to fill them.
_SPARSE = 0.1
# WinCC writes $RT_OFF$ and the like among the tags.
_LOG_MARK = re.compile(r"\$RT_[A-Z]+\$")
_QUALITY = re.compile(r"(?i)qualit|status")
# As OPC spells it: Bad, Bad_NoCommunication, BadSensorFailure.
_BAD = r"^ *(?i:bad)($|[^a-z])"


@dataclass(frozen=True)
class _Rows:
    """The wide table's index columns, and for each reading the row in which it belongs."""

    index: list[TypedColumn]
    slots: Ints

    def __len__(self) -> int:
        return len(self.index[0].values)


def pivot(table: Table, options: PivotOptions, limits: Limits = DEFAULT_LIMITS) -> Table:
    index = list(dict.fromkeys(place_of(name, table, "index") for name in as_list(options.index)))
    tag, value = (place_of(getattr(options, each), table, each) for each in ("columns", "values"))
    if len({*index, tag, value}) < len(index) + 2:
        raise InputError("`index`, `columns` and `values` must name different columns.")
    long = columns_of(table)
    unused = _unused_columns(long, [*index, tag, value])
    findings = []
    if left_out := [column.name for column in unused]:
        message = f"The pivot leaves out {listed(left_out)}."
        findings.append(finding("columns_left_out", message, columns=left_out))
    readings = _placed_readings([long[place] for place in (*index, tag)], findings)
    keys = [long[place].take(readings) for place in index]
    good = readings if options.keep_bad else _unless_bad(readings, unused, findings)
    tags, values = long[tag].take(readings), long[value].take(good)
    codes = tags.codes()
    width = len(keys) + codes.max() + 1
    limits.check_shape(0, width)
    rows = _time_grid(keys, options.every, width, limits) if options.every else _distinct(keys)
    limits.check_shape(len(rows), width)

    written = tags.values.unique().cast(pa.string()).to_pylist()
    names, renamed = unique_names([*(key.name for key in keys), *written])
    cells = table.data.column(value).take(pa.array(good, mask=good < 0))
    how = options.aggregate or ("mean" if options.every else "agreed")
    columns, differing = [], {}
    for name, own in zip(names[len(keys) :], _readings_by_tag(codes, rows, keys), strict=True):
        typed = _typed_alone(name, values.take(own), cells.take(own), table, findings)
        by_tag = "last" if how == "mean" and typed.rule.type != "number" else how
        column, differing[name] = aggregate(typed, rows.slots[own], len(rows), by_tag)
        if options.hold:
            column = _held(column, typed, keys[0].take(own), rows, options.hold)
        columns.append(column)
    if how == "agreed":
        findings += _conflicts(differing)
    return table_of(rows.index + columns, findings + renamed + _gaps(columns, rows, options))


def _placed_readings(keys: list[TypedColumn], findings: list[Finding]) -> Ints:
    """The readings that have a time and a tag."""
    is_placed = np.logical_and.reduce([to_numpy(key.values.is_valid()) for key in keys])
    names = [key.name for key in keys]
    if count := np.count_nonzero(~is_placed):
        message = f"Left out readings that lack one of {listed(names)}: {count:,}."
        findings.append(finding("unplaced_readings", message, columns=names[:-1]))
    if keys[-1].values.type == pa.string():
        tags = keys[-1].values.filter(pa.array(is_placed))
        if marks := [tag for tag in tags.unique().to_pylist() if _LOG_MARK.fullmatch(tag)]:
            is_placed &= ~to_numpy(pc.is_in(keys[-1].values, pa.array(marks)))
            message = f"Left out the logger's own marks, which are no tags: {listed(marks)}."
            findings.append(finding("log_marks", message, columns=names[:-1]))
    if not is_placed.any():
        raise InputError(f"No reading has a value in each of {listed(names)}.")
    return np.flatnonzero(is_placed)


def _unless_bad(readings: Ints, others: list[TypedColumn], findings: list[Finding]) -> Ints:
    """The readings, with -1 for each whose quality is Bad. Its number is stale or made up."""
    for column in others:
        if _QUALITY.search(column.name) and column.values.type == pa.string():
            flags = pc.match_substring_regex(column.values, _BAD).fill_null(False)
            if (is_bad := to_numpy(flags)[readings]).any():
                message = (
                    f"Readings that {column.name!r} calls bad are missing: "
                    f"{np.count_nonzero(is_bad):,}. To use them, set `keep_bad`."
                )
                findings.append(finding("bad_quality", message))
                readings = np.where(is_bad, -1, readings)
    return readings


def _distinct(keys: list[TypedColumn]) -> _Rows:
    """A row for each key: oldest first if it is a time, and else in order of appearance."""
    key = keys[0] if len(keys) == 1 else replace(keys[0], values=keys_of(keys))
    slots = key.codes()
    readings = np.empty(slots.max() + 1, np.intp)
    readings[slots] = np.arange(len(slots))
    if keys[0].rule.type == "datetime":
        order = np.argsort(to_numpy(keys[0].take(readings).values), kind="stable")
        slots, readings = np.argsort(order)[slots], readings[order]
    return _Rows([key.take(readings) for key in keys], slots)


def _time_grid(keys: list[TypedColumn], every: str, width: int, limits: Limits) -> _Rows:
    """A row for every step, even an empty one, since lags count rows."""
    if len(keys) > 1:
        raise InputError("With `every`, `index` names the time alone.")
    times, step = times_of(keys[0], "every"), parse_duration(every)
    steps = steps_up_to(times, step)
    first, last = int(steps.min()), int(steps.max())
    try:
        limits.check_shape(last - first + 1, width)
    except LimitError as error:
        raise LimitError(
            f"The readings run {describe_span(times)}, which is {last - first + 1:,} steps of "
            f"{every}. {error}"
        ) from None
    grid = pa.array(np.datetime64(0, "us") + np.arange(first, last + 1) * np.timedelta64(step))
    return _Rows([replace(keys[0], values=pa.chunked_array([grid], TIMESTAMP))], steps - first)


def _readings_by_tag(codes: Ints, rows: _Rows, keys: list[TypedColumn]) -> Iterator[Ints]:
    """Each tag's readings, oldest first if they have a time."""
    order = pc.array_sort_indices(pa.array(codes)).to_numpy().astype(np.intp)
    times = to_numpy(keys[0].values) if keys[0].rule.type == "datetime" else rows.slots
    for own in np.split(order, np.cumsum(np.bincount(codes))[:-1]):
        yield own[np.argsort(times[own], kind="stable")]


def _typed_alone(
    name: str, values: TypedColumn, cells: pa.ChunkedArray, table: Table, findings: list[Finding]
) -> TypedColumn:
    """A tag has a type and markers of its own: a pump's ON and OFF are no failed readings."""
    rule = values.rule
    # A unit, or the value that stands for BDL, holds for one tag and not for all.
    is_plain = not rule.unit and rule.below_limit is None and rule.above_limit is None
    has_numbers = rule.type == "number" and is_plain and not values.is_empty
    undone = [entry.rpartition(":")[2] for entry in table.read.get("undo", [])]
    options = ReadOptions(
        decimal="," if "," in (rule.decimal, table.read.get("decimal")) else None,
        missing=[*rule.markers, *map(repr, rule.sentinels)],
        undo=undone,
    )
    column, found = type_cells(name, values.values if has_numbers else cells, options)
    for each in found:
        if each["code"] in ("sentinel", "words_as_missing"):
            marked = listed(column.rule.sentinels) if each["code"] == "sentinel" else "a word"
            message = (
                f"In {name!r}, {marked} is read as missing. To undo this, read the long table "
                f"again with undo={each['code']}."
            )
            findings.append(finding(each["code"], message, columns=[name]))
    if has_numbers:
        return replace(column, rule=replace(rule, name=name, sentinels=column.rule.sentinels))
    return column


def _held(
    column: TypedColumn, readings: TypedColumn, time: TypedColumn, rows: _Rows, hold: str
) -> TypedColumn:
    """Fill each empty cell with the last reading. One that is missing, such as Bad, ends a hold."""
    if len(rows.index) > 1:
        raise InputError("With `hold`, `index` names the time alone.")
    moments = times_of(rows.index[0], "hold")
    last = readings.take(latest_before(times_of(time, "hold"), moments, parse_duration(hold)))
    filled = pc.coalesce(column.values, last.values.cast(column.values.type, safe=False))
    return replace(column, values=filled)


def _unused_columns(long: list[TypedColumn], used: list[int]) -> list[TypedColumn]:
    clocks = {long[place].rule.time_of_day for place in used}
    return [c for place, c in enumerate(long) if place not in used and c.name not in clocks]


def _conflicts(differing: dict[str, Ints]) -> list[Finding]:
    names = [name for name, rows in differing.items() if len(rows)]
    if not names:
        return []
    rows = np.concatenate([differing[name] for name in names])
    message = (
        f"Cells with duplicate readings that differ, which are left empty: {len(rows):,}, in "
        f"{listed(names)}. To fill them, set `aggregate` to mean, first or last."
    )
    return [finding("duplicate_keys", message, rows=np.unique(rows), columns=names)]


def _gaps(columns: list[TypedColumn], rows: _Rows, options: PivotOptions) -> list[Finding]:
    names = [column.name for column in columns if column.values.null_count > _SPARSE * len(rows)]
    if not names or rows.index[0].rule.type != "datetime":
        return []
    share = sum(column.values.null_count for column in columns) / (len(columns) * len(rows))
    step = "a longer `every`" if options.every else "`every`, which puts the tags on one grid"
    message = (
        f"{share:.0%} of the cells have no reading, as in {listed(names)}. The rows run "
        f"{describe_span(to_numpy(rows.index[0].values))}. Try {step}. If the historian stores "
        "only changes, `hold` carries each reading forward."
    )
    return [finding("sparse_tags", message, columns=names)]
