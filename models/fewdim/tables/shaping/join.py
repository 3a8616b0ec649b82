"""Set the columns of another table beside a table's rows, which stay the same rows."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewdim.arrays import Ints
from fewdim.errors import InputError
from fewdim.findings import Finding, finding
from fewdim.schema.arrow import to_numpy
from fewdim.schema.cell import listed
from fewdim.schema.names import normalise_name
from fewdim.tables.derivations import Aggregate, Join, as_list, parse_duration
from fewdim.tables.options import DEFAULT_LIMITS, Limits
from fewdim.tables.shaping.aggregation import aggregate
from fewdim.tables.shaping.keys import SEPARATOR, keys_of, other_spellings
from fewdim.tables.shaping.times import describe_span, latest_before, times_of
from fewdim.tables.shaping.typed_column import TypedColumn, columns_of, place_of, table_of
from fewdim.tables.table import Table

_FEWEST_READINGS = 20
_OUTCOMES: dict[Aggregate, str] = {
    "agreed": "those cells are left empty",
    "mean": "numbers are averaged",
    "first": "the first value counts",
    "last": "the last value counts",
}


@dataclass(frozen=True)
class _Matches:
    """Rows of the two tables belong together if they have the same slot. -1 matches nothing."""

    slots: Ints
    other_slots: Ints
    # The other table's rows, in the order in which `first` and `last` count them.
    order: Ints
    findings: list[Finding]


def join(table: Table, other: Table, request: Join, limits: Limits = DEFAULT_LIMITS) -> Table:
    own, theirs = columns_of(table), columns_of(other)
    keys = [own[place_of(name, table, "on")] for name in as_list(request.on)]
    setting = "other_on" if request.other_on else "on"
    other_keys = [
        theirs[place_of(name, other, setting, "The other data set")]
        for name in as_list(request.other_on or request.on)
    ]
    used = {name for key in other_keys for name in (key.name, key.rule.time_of_day)}
    added = [column for column in theirs if column.name not in used]
    limits.check_shape(len(table), len(own) + len(added))
    if request.within:
        if not request.duplicates:
            _check_direction(len(table), len(other))
        matches = _match_by_time(keys[0], other_keys[0], request.within)
    else:
        matches = _match_by_key(keys, other_keys)
    how = request.duplicates or ("first" if request.within else "agreed")
    added, on_duplicates = _one_row_each(added, matches, how, keys)
    added, on_names = _with_new_names(added, own)
    return table_of(own + added, matches.findings + on_duplicates + on_names)


def _match_by_key(keys: list[TypedColumn], other_keys: list[TypedColumn]) -> _Matches:
    own, theirs = keys_of(keys), keys_of(other_keys)
    names, findings = [key.name for key in keys], []
    known = own.drop_null().unique()
    other_slots = _places(theirs, known)
    if (other_slots < 0).any():
        spellings = other_spellings(known.to_pylist(), theirs.drop_null().unique().to_pylist())
        if spellings:
            meant = _places(pa.chunked_array([list(spellings.values())]), known)
            found = _places(theirs, pa.array(list(spellings)))
            other_slots = np.where(found >= 0, meant[found], other_slots)
            example = " for ".join(map(repr, next(iter(spellings.items()))))
            message = f"Keys that match in another spelling: {len(spellings):,}, as {example}."
            findings.append(finding("keys_respelled", message, columns=names))
    if (other_slots < 0).all():
        remedy = " To match by time, set `within`." if keys[0].rule.type == "datetime" else ""
        raise InputError(
            f"No key matches. In {listed(names)} this data set has {_shown(own)}, and the other "
            f"has {_shown(theirs)}.{remedy}"
        )
    slots = _places(own, known)
    if len(rows := np.flatnonzero(~np.isin(slots, other_slots[other_slots >= 0]))):
        message = (
            f"Rows with no match in the other data set: {len(rows):,} of {len(own):,}, such as "
            f"{_shown(own.take(rows))}. Their new cells are empty."
        )
        findings.append(finding("unmatched_rows", message, rows=rows, columns=names))
    if len(rows := np.flatnonzero(other_slots < 0)):
        message = (
            f"Rows of the other data set that match no row and are left out: {len(rows):,} of "
            f"{len(theirs):,}, such as {_shown(theirs.take(rows))}."
        )
        findings.append(finding("unmatched_other_rows", message, columns=names))
    return _Matches(slots, other_slots, np.arange(len(theirs)), findings)


def _check_direction(rows: int, other_rows: int) -> None:
    """With the lab results first, each would get a reading from after its own time."""
    if other_rows > max(2 * rows, _FEWEST_READINGS):
        raise InputError(
            f"The other data set has {other_rows:,} rows and this one {rows:,}, so it looks like "
            "the readings, and each lab result would get a later one. Join the other way round: "
            "the readings first. If this way is meant, set `duplicates` to first."
        )


def _match_by_time(key: TypedColumn, other_key: TypedColumn, within: str) -> _Matches:
    times, other_times = times_of(key, "within"), times_of(other_key, "within")
    other_slots = latest_before(times, other_times, parse_duration(within))
    if (other_slots < 0).all():
        raise InputError(
            f"No row of the other data set has a row at most {within} before it. This data set "
            f"runs {describe_span(times)}, and the other {describe_span(other_times)}. "
            "Check the time zones, or lengthen `within`."
        )
    findings = []
    if len(rows := np.flatnonzero(other_slots < 0)):
        message = (
            f"Rows of the other data set that have no row at most {within} before them and are "
            f"left out: {len(rows):,} of {len(other_times):,}, such as "
            f"{_shown(keys_of([other_key.take(rows)]))}."
        )
        findings.append(finding("unmatched_other_rows", message, columns=[key.name]))
    order = np.argsort(other_times, kind="stable")
    return _Matches(np.arange(len(times)), other_slots, order, findings)


def _one_row_each(
    columns: list[TypedColumn], matches: _Matches, how: Aggregate, keys: list[TypedColumn]
) -> tuple[list[TypedColumn], list[Finding]]:
    """The other table's columns, with a value for each row of the first."""
    slots, size = matches.other_slots[matches.order], len(matches.slots)
    results = [aggregate(column.take(matches.order), slots, size, how) for column in columns]
    joined = [combined.take(matches.slots) for combined, _ in results]
    counts = np.bincount(slots[slots >= 0], minlength=size)
    if not len(repeated := np.flatnonzero(counts > 1)):
        return joined, []
    rows = np.flatnonzero(np.isin(matches.slots, repeated))
    message = (
        f"The other data set has duplicate rows for {len(repeated):,} of this one's keys, such as "
        f"{_shown(keys_of(keys).take(rows))}."
    )
    names = [combined.name for combined, differing in results if len(differing)]
    emptied = sum(len(differing) for _, differing in results) if how == "agreed" else 0
    if emptied >= max(1, np.count_nonzero(counts) * len(columns) / 2):
        raise InputError(
            f"{message} They differ in {listed(names)}. Set `duplicates` to mean, first or last, "
            "or join the other way round to keep each of them."
        )
    message += (
        f" Where they differ, as in {listed(names)}, {_OUTCOMES[how]}. "
        "`duplicates` may be agreed, mean, first or last."
        if names
        else " They agree, and count once."
    )
    return joined, [finding("duplicate_keys", message, rows=rows, columns=names)]


def _with_new_names(
    added: list[TypedColumn], own: list[TypedColumn]
) -> tuple[list[TypedColumn], list[Finding]]:
    """A column that both tables have stays twice, since neither is known to be the right one."""
    clashing = {normalise_name(column.name) for column in own}
    taken = clashing | {normalise_name(column.name) for column in added}
    names = {}
    for column in added:
        if normalise_name(column.name) in clashing:
            number = 2
            while normalise_name(name := f"{column.name}_{number}") in taken:
                number += 1
            taken.add(normalise_name(name))
            names[column.name] = name
    if not names:
        return added, []
    message = (
        f"Both data sets have {listed(names)}. The other's are called {listed(names.values())}."
    )
    rules = [
        replace(rule, name=names.get(rule.name, rule.name), time_of_day=names.get(clock, clock))
        for rule, clock in ((column.rule, column.rule.time_of_day) for column in added)
    ]
    renamed = [TypedColumn(rule, column.values) for rule, column in zip(rules, added, strict=True)]
    return renamed, [finding("columns_renamed", message, columns=names.values())]


def _places(keys: pa.ChunkedArray, among: pa.Array) -> Ints:
    return to_numpy(pc.index_in(keys, among).fill_null(-1)).astype(np.intp)


def _shown(keys: pa.ChunkedArray) -> str:
    first = keys.unique()[:3].to_pylist()
    return listed((key or "").replace(SEPARATOR, ", ").removesuffix(".000000") for key in first)
