"""The rows of one table below those of another."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewdim.errors import InputError
from fewdim.findings import Finding, finding
from fewdim.schema import units
from fewdim.schema.arrow import to_numpy
from fewdim.schema.cell import listed
from fewdim.schema.columns import Column, ColumnType
from fewdim.schema.names import normalise_name
from fewdim.schema.spectra import FEWEST_POINTS, axis_of, plan_resampling
from fewdim.tables.options import DEFAULT_LIMITS, Limits, ReadOptions
from fewdim.tables.shaping.typed_column import TypedColumn, columns_of, table_of, type_cells
from fewdim.tables.table import Table


def append(first: Table, second: Table, limits: Limits = DEFAULT_LIMITS) -> Table:
    """Every row and every column of both. Columns are matched by name, and keep `first`'s order."""
    upper, findings = columns_of(first), list[Finding]()
    lower = _named_like(upper, _on_grid_of(first, columns_of(second), findings))
    upper_names = {column.name for column in upper}
    added = [column for name, column in lower.items() if name not in upper_names]
    if len(added) == len(lower):
        raise InputError(
            f"The data sets have no column in common: one has {listed(c.name for c in upper)} and "
            f"the other {listed(lower)}. To set them side by side, use `join`."
        )
    limits.check_shape(len(first) + len(second), len(upper) + len(added))
    lacking = [column.name for column in upper if column.name not in lower]
    for which, names in (("first", lacking), ("second", [column.name for column in added])):
        if names:
            message = f"Only the {which} data set has {listed(names)}; the other's cells are empty."
            findings.append(finding("columns_differ", message, columns=names))
    pairs = [(each, lower.get(each.name) or _blank(each, len(second))) for each in upper]
    pairs += [(_blank(each, len(first)), each) for each in added]
    columns = [_stacked(top, bottom, findings) for top, bottom in pairs]
    return table_of(columns, findings + _repeated_rows(columns, len(first)))


def _on_grid_of(
    first: Table, columns: list[TypedColumn], findings: list[Finding]
) -> list[TypedColumn]:
    """The columns, with their spectrum on the first table's grid if it is on another."""
    axis, own = axis_of(first.columns), axis_of([column.rule for column in columns])
    wanted = [rule for rule in first.columns if rule.name in axis]
    resampling = plan_resampling(wanted, list(own)) if len(axis) >= FEWEST_POINTS else None
    if resampling is None:
        return columns
    spectra = resampling(np.array([to_numpy(c.values) for c in columns if c.name in own], float).T)
    if not resampling.interpolation.is_exact:
        findings.append(finding("spectrum_interpolated", resampling.message, columns=axis))
    return [column for column in columns if column.name not in own] + [
        TypedColumn(rule, pa.chunked_array([pa.array(values, from_pandas=True)]))
        for rule, values in zip(wanted, spectra.T, strict=True)
    ]


def _named_like(upper: list[TypedColumn], lower: list[TypedColumn]) -> dict[str, TypedColumn]:
    """The lower columns by name, spelled as the upper ones where only case or spacing differs."""
    upper_names, lower_names = ({column.name for column in each} for each in (upper, lower))
    free = {normalise_name(c.name): c.name for c in upper if c.name not in lower_names}
    named = {}
    for column in lower:
        name = column.name
        if name not in upper_names:
            name = free.pop(normalise_name(name), name)
        named[name] = column.renamed(name)
    return named


def _blank(like: TypedColumn, rows: int) -> TypedColumn:
    return TypedColumn(like.rule, pa.chunked_array([pa.nulls(rows, like.values.type)]))


def _stacked(top: TypedColumn, bottom: TypedColumn, findings: list[Finding]) -> TypedColumn:
    # A column with no value has no type to speak of.
    if bottom.is_empty:
        bottom = _blank(top, len(bottom.values))
    elif top.is_empty:
        top = _blank(bottom, len(top.values))
    kinds = {top.rule.type, bottom.rule.type}
    if kinds == {"number"}:
        return _stacked_numbers(top, bottom, findings)
    if kinds in ({"datetime"}, {"text"}) or top.rule == bottom.rule:
        return TypedColumn(_merged(top.rule, bottom.rule), _chained(top.values, bottom.values))
    return _typed_together(top, bottom, findings)


def _stacked_numbers(top: TypedColumn, bottom: TypedColumn, findings: list[Finding]) -> TypedColumn:
    lower, (unit, other) = bottom.values, (top.rule.unit, bottom.rule.unit)
    if unit and other and unit != other:
        if (factor := units.convert(1, other, unit)) is None:
            raise InputError(
                f"{top.name!r} is in {unit} in one data set and in {other} in the other. "
                "Convert one of them."
            )
        lower = pc.multiply(lower.cast(pa.float64()), float(factor))
        message = f"In {top.name!r}, values in {other} are converted to {unit}."
        findings.append(finding("units_converted", message, columns=[top.name]))
    kind = top.values.type if top.values.type == lower.type else pa.float64()
    values = _chained(top.values.cast(kind, safe=False), lower.cast(kind, safe=False))
    rule = _merged(top.rule, bottom.rule)
    if rule.sentinels and len(rows := np.flatnonzero(np.isin(to_numpy(values), rule.sentinels))):
        message = (
            f"In {top.name!r}, one data set reads {listed(rule.sentinels)} as missing, "
            f"so {len(rows):,} such cells of the other are missing too."
        )
        findings.append(finding("sentinel", message, rows=rows, columns=[top.name]))
    return TypedColumn(rule, values)


def _typed_together(top: TypedColumn, bottom: TypedColumn, findings: list[Finding]) -> TypedColumn:
    """Type both parts as one column of a file. The first table's labels stay labels."""
    cells = _chained(top.values.cast(pa.string()), bottom.values.cast(pa.string()))
    kinds = {top.rule.type, bottom.rule.type}
    # A few ids pass for categories, and many do not.
    has_labels = top.rule.coded and len(top.rule.categories) < len(top.values)
    declared: ColumnType | None = "category" if has_labels else "text" if "text" in kinds else None
    # Each table has settled these for its own cells.
    options = ReadOptions(decimal=".", undo=["na_as_missing", "sentinel"])
    quoted = top.values.type == pa.string()
    column, found = type_cells(top.name, cells, options, declared, quoted=quoted)
    findings += found
    if len(kinds) > 1 and not kinds <= {"text", "category"}:
        message = (
            f"{top.name!r} is of the type {top.rule.type} in the first data set and "
            f"{bottom.rule.type} in the second. Together it is {column.rule.type}."
        )
        findings.append(finding("types_differ", message, columns=[top.name]))
    alike = [part.rule for part in (top, bottom) if part.rule.type == column.rule.type]
    return replace(column, rule=_merged(column.rule, *alike))


def _merged(rule: Column, *others: Column) -> Column:
    """The first rule, which also reads the cells that only the others can."""
    for other in others:
        rule = replace(
            rule,
            markers=tuple(dict.fromkeys(rule.markers + other.markers)),
            sentinels=tuple(dict.fromkeys(rule.sentinels + other.sentinels)),
            status_words=rule.status_words or other.status_words,
            not_detected=rule.not_detected or other.not_detected,
            below_limit=other.below_limit if rule.below_limit is None else rule.below_limit,
            above_limit=other.above_limit if rule.above_limit is None else rule.above_limit,
            unit=rule.unit or other.unit,
        )
    return rule


def _chained(top: pa.ChunkedArray, bottom: pa.ChunkedArray) -> pa.ChunkedArray:
    return pa.chunked_array(top.chunks + bottom.chunks, top.type)


def _repeated_rows(columns: list[TypedColumn], start: int) -> list[Finding]:
    """Exports of two periods often overlap."""
    rows = np.arange(len(columns[0].values))
    groups = np.zeros_like(rows)
    # Each column splits the groups of rows that are equal so far. Few rows outlast the first.
    for column in columns:
        pairs = groups * (len(rows) + 1) + column.take(rows).codes() + 1
        groups = np.unique(pairs, return_inverse=True)[1]
        in_both = np.isin(groups, np.intersect1d(groups[rows < start], groups[rows >= start]))
        rows, groups = rows[in_both], np.unique(groups[in_both], return_inverse=True)[1]
        if not len(rows):
            return []
    rows = rows[rows >= start]
    message = f"Rows of the second data set that the first has too: {len(rows):,}. They are kept."
    return [finding("repeated_rows", message, rows=rows)]
