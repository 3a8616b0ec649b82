"""Give each column of a grid its type."""

import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from fewdim.errors import InputError
from fewdim.findings import Finding, finding
from fewdim.schema.arrow import TIMESTAMP, is_numeric, is_text, sample
from fewdim.schema.cell import BLANKS, kind_of, listed, normalise_label, with_markers
from fewdim.schema.columns import Column, ColumnType
from fewdim.schema.names import locate, unique_names
from fewdim.tables.grid import Grid
from fewdim.tables.options import ReadOptions
from fewdim.tables.table import Table
from fewdim.tables.typing.labels import type_labels
from fewdim.tables.typing.notation import Notation
from fewdim.tables.typing.quantities import Typed, plain_whole_numbers, type_dates, type_numbers
from fewdim.tables.typing.sentinels import mark_sentinels

_MAX_FINDINGS = 50
_ROWS_WORTH_THREADS = 20_000
_FEW_LABELS = 20
# The first and last microsecond that Python can show as a date.
_FIRST_MOMENT, _LAST_MOMENT = -62_135_596_800_000_000, 253_402_300_799_999_999


def type_grid(grid: Grid, options: ReadOptions) -> Table:
    names, renamed = unique_names(grid.names)
    typer = _ColumnTyper(grid, names, options)
    # Arrow works without the GIL, so long columns are typed side by side.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        each = pool.map if len(grid) >= _ROWS_WORTH_THREADS else map
        columns, arrays = map(list, zip(*each(typer.type, range(len(names))), strict=True))
    findings = [*grid.findings, *grid.gaps, *renamed]
    if grid.absent:
        lacking = [names[place] for place in grid.absent]
        message = f"Some records lack {listed(lacking)}; those cells are missing."
        findings += [finding("absent_keys", message, columns=lacking)]
    if options.sentinels:
        columns = mark_sentinels(columns, arrays, findings)
    findings = list({each["message"]: each for each in chain(findings, *typer.findings)}.values())
    if len(findings) > _MAX_FINDINGS:
        findings[_MAX_FINDINGS:] = [
            finding("more_findings", f"{len(findings) - _MAX_FINDINGS:,} more notes are not shown.")
        ]
    read = grid.read | ({"missing": options.missing} if options.missing else {})
    if "separator" in read and not read.get("decimal"):
        read["decimal"] = "," if any(column.decimal == "," for column in columns) else "."
    return Table(pa.table(arrays, names=names), columns, findings, read)


class _ColumnTyper:
    def __init__(self, grid: Grid, names: list[str], options: ReadOptions) -> None:
        self._grid, self._names, self._options = grid, names, options
        self._notation = Notation(grid, options)
        asked = options.column_types
        if unknown := set(map(normalise_label, asked)) - set(
            map(normalise_label, names if asked else ())
        ):
            raise InputError(f"The option 'types' names {listed(unknown)}, which is no column.")
        places = locate(list(asked), names)
        self._forced = grid.declared | dict(zip(places, asked.values(), strict=True))
        self.findings: list[list[Finding]] = [[] for _ in names]

    def type(self, place: int) -> Typed:
        """A column's rule, and what to store of its cells."""
        array, forced = self._grid.arrays[place], place in self._forced
        quoted = place in self._grid.quoted
        if is_text(array) and not (forced or quoted):
            whole = plain_whole_numbers(array)
            array = array if whole is None else whole
        kind = self._forced[place] if forced else _guess(array, quoted)
        column = self._column(place, kind)
        if kind == "text":
            return column, array
        if not column.coded:
            if typed := self._type_quantity(column, array, self.findings[place], forced):
                return typed[0], _within_calendar(typed[1])
            column = self._column(place, "category")
        return type_labels(column, array, self.findings[place], forced, quoted), array

    def _column(self, place: int, kind: ColumnType) -> Column:
        column = Column(self._names[place], kind)
        return with_markers(column, self._options.missing, self._options.decimal)

    def _type_quantity(
        self, column: Column, array: pa.ChunkedArray, findings: list[Finding], forced: bool
    ) -> Typed | None:
        if column.type == "datetime":
            if array.type == TIMESTAMP:
                return column, array
            return type_dates(column, array.cast(pa.string()), self._notation, findings, forced)
        if array.type == pa.bool_():
            array = array.cast(pa.int64())
        if not is_numeric(array):
            return type_numbers(column, array.cast(pa.string()), self._notation, findings, forced)
        if not forced and _may_be_serial_dates(column.name, array):
            findings.append(
                finding(
                    "possible_serial_dates",
                    f"Column {column.name!r} is read as numbers. If they are a spreadsheet's "
                    "dates, format them as dates and upload again.",
                    columns=[column.name],
                )
            )
        if array.type == pa.int64():
            return replace(column, whole=True), array
        has_commas = self._grid.read.get("decimal") == ","
        return replace(column, decimal=",") if has_commas else column, array


def _guess(array: pa.ChunkedArray, quoted: bool) -> ColumnType:
    if not is_text(array):
        return (
            "number" if is_numeric(array) else "datetime" if array.type == TIMESTAMP else "boolean"
        )
    cells = sample(array.drop_null())
    kinds = Counter(map(kind_of, cells))
    if 2 * kinds["missing"] > len(cells):  # Too sparse to judge by its rows.
        cells = sample(array.drop_null().unique())
        kinds = Counter(map(kind_of, cells))
    if all(normalise_label(cell) in BLANKS for cell in cells):
        return "number"
    words = kinds["word"] + kinds["boolean"]
    if kinds["date"] > max(words, kinds["number"]):
        return "datetime"
    if kinds["number"] <= words:
        return "category"
    # "2" and "4" in a file that has true numbers too were meant as labels.
    digits = quoted and all(cell.isdigit() for cell in cells)
    return "category" if digits and len(array.unique()) <= _FEW_LABELS else "number"


def _may_be_serial_dates(name: str, array: pa.ChunkedArray) -> bool:
    """A spreadsheet counts days from 1900, and shows that count when a date loses its format."""
    if not re.search(r"\b(date|datum|day|timestamp)\b", normalise_label(name).replace("_", " ")):
        return False
    return all(20_000 < (end or 0) < 60_000 for end in pc.min_max(array).as_py().values())


def _within_calendar(moments: pa.ChunkedArray) -> pa.ChunkedArray:
    """Databases write "never" as a date in no year that Python has."""
    if moments.type != TIMESTAMP:
        return moments
    micros = moments.cast(pa.int64())
    inside = pc.and_(pc.greater_equal(micros, _FIRST_MOMENT), pc.less_equal(micros, _LAST_MOMENT))
    return pc.if_else(inside, moments, None)
