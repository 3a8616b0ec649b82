"""Give each column of a grid its type."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewdim.errors import InputError
from fewdim.findings import Finding, finding
from fewdim.schema import measurements
from fewdim.schema.arrow import TIMESTAMP, is_numeric, is_text, read_array, sample, thinned
from fewdim.schema.cell import BLANKS, MARKERS, kind_of, listed, normalise_label, with_markers
from fewdim.schema.columns import Column, ColumnType
from fewdim.schema.names import locate, normalise_name, unique_names
from fewdim.tables.grid import Grid
from fewdim.tables.guesses import condensed
from fewdim.tables.options import ReadOptions
from fewdim.tables.table import Table
from fewdim.tables.typing.dates import join_times_of_day, type_dates
from fewdim.tables.typing.draft import Draft
from fewdim.tables.typing.labels import type_labels
from fewdim.tables.typing.notation import Notation
from fewdim.tables.typing.numbers import type_numbers
from fewdim.tables.typing.sentinels import mark_sentinels

_ROWS_WORTH_THREADS = 20_000
_FEW_LABELS = 20
_ROWS_SEARCHED = 50_000


def type_grid(grid: Grid, options: ReadOptions) -> Table:
    names, renamed = unique_names(grid.names)
    drafts = _drafts(grid, names, options)
    type_column = partial(_type_column, grid, Notation(grid, options))
    # Arrow works without the GIL, so long columns are typed side by side.
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        list((pool.map if len(grid) >= _ROWS_WORTH_THREADS else map)(type_column, drafts))
    join_times_of_day(drafts)
    findings = [*grid.findings, *grid.left_out, *renamed, *mark_sentinels(drafts)]
    if lacking := [names[place] for place in grid.absent]:
        message = f"Some records lack {listed(lacking)}; those cells are missing."
        findings.append(finding("absent_keys", message, columns=lacking))
    findings += _unused_markers(drafts, options)
    findings += [each for draft in drafts for each in draft.findings]

    columns = [draft.column for draft in drafts]
    read = grid.read | options.model_dump(include={"missing", "undo"}, exclude_defaults=True)
    if "separator" in read and not read.get("decimal"):
        read["decimal"] = "," if any(column.decimal == "," for column in columns) else "."
    data = pa.table([draft.array for draft in drafts], names=names)
    return Table(data, columns, condensed(findings), read)


def _drafts(grid: Grid, names: list[str], options: ReadOptions) -> list[Draft]:
    """The columns before typing, with all that the file and the options say of them."""
    asked = options.column_types
    _check_names("types", asked, names)
    _check_names("undo", filter(None, (e.rpartition(":")[0] for e in options.undo)), names)
    declared = grid.declared | dict(zip(locate(list(asked), names), asked.values(), strict=True))
    markers = options.markers_by_column(names)
    return [
        Draft(
            Column(name, declared.get(place, "text")),
            array,
            options,
            is_declared=place in declared,
            is_quoted=place in grid.quoted,
            markers=markers.get(name, []),
        )
        for place, (name, array) in enumerate(zip(names, grid.arrays, strict=True))
    ]


def _check_names(option: str, asked: Iterable[str], names: list[str]) -> None:
    asked = list(asked)
    known = set(map(normalise_name, names)) if asked else set()
    if unknown := [name for name in asked if normalise_name(name) not in known]:
        raise InputError(f"The option {option!r} names {listed(unknown)}, which is no column.")


def _type_column(grid: Grid, notation: Notation, draft: Draft) -> None:
    def start_as(kind: ColumnType) -> None:
        draft.column = with_markers(Column(draft.name, kind), draft.markers, draft.options.decimal)

    start_as(draft.column.type if draft.is_declared else _likeliest_type(draft))
    kind = draft.column.type
    if kind == "number" and type_numbers(draft, notation):
        return _report_serial_dates(draft)
    if kind == "text" or (kind == "datetime" and type_dates(draft, notation)):
        return None
    if not draft.column.coded:
        start_as("category")
    return type_labels(draft, grid.writes_na)


def _likeliest_type(draft: Draft) -> ColumnType:
    """From a sample. A column that is tried as numbers or dates may still turn out as labels."""
    array = draft.array
    if not is_text(array):
        return (
            "number" if is_numeric(array) else "datetime" if array.type == TIMESTAMP else "boolean"
        )
    markers = set(map(normalise_label, draft.markers))
    cells = sample(array.drop_null())
    kinds = Counter(_kind(cell, markers) for cell in cells)
    if 2 * (kinds["number"] + kinds["date"]) <= len(cells):
        # One status word may fill most rows, so each different cell counts once.
        cells = sample(thinned(array.drop_null(), _ROWS_SEARCHED).unique())
        kinds = Counter(_kind(cell, markers) for cell in cells)
    if all(normalise_label(cell) in BLANKS | markers for cell in cells):
        return "number"
    words = kinds["word"] + kinds["boolean"]
    if kinds["date"] > max(words, kinds["number"]):
        return "datetime"
    if not kinds["number"] or 3 * kinds["number"] < words:
        return "category"
    # "2" and "4" in a file that has true numbers too were meant as labels.
    digits = draft.is_quoted and all(cell.isdigit() for cell in cells)
    return "category" if digits and len(array.unique()) <= _FEW_LABELS else "number"


def _kind(cell: str, markers: set[str]) -> str:
    kind = kind_of(cell)
    if kind == "word" and normalise_label(cell) in markers:
        return "missing"
    return "number" if kind == "word" and measurements.split(cell) else kind


def _report_serial_dates(draft: Draft) -> None:
    """A spreadsheet counts days from 1900, and shows that count when a date loses its format."""
    name = normalise_label(draft.name).replace("_", " ")
    if draft.is_declared or not re.search(r"\b(date|datum|day|timestamp)\b", name):
        return
    days = read_array(draft.array, draft.column)
    if np.fmin.reduce(days) > 20_000 and np.fmax.reduce(days) < 60_000:
        draft.report(
            "possible_serial_dates",
            "the cells are read as numbers. If they are a spreadsheet's dates, "
            f"set types={draft.name}:datetime.",
        )


def _unused_markers(drafts: list[Draft], options: ReadOptions) -> Iterator[Finding]:
    """A marker that matches nothing is most likely mistyped."""
    by_name = {draft.name: draft for draft in drafts}
    for entry, (marker, names) in options.missing_in(list(by_name)).items():
        is_usual = normalise_label(marker) in MARKERS
        if not is_usual and not any(_holds(by_name[name], marker) for name in names):
            message = f"The option 'missing' names {entry!r}, which matches no cell."
            yield finding("marker_unused", message, columns=names if len(names) == 1 else ())


def _holds(draft: Draft, marker: str) -> bool:
    rule = with_markers(Column(draft.name, draft.column.type), [marker], draft.options.decimal)
    if rule.sentinels:
        return bool(np.isin(read_array(draft.array, draft.column), rule.sentinels).any())
    if draft.column.type == "number" and is_numeric(draft.written):
        return False
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(draft.written.cast(pa.string())))
    return bool(pc.any(pc.equal(cells, marker.strip().lower())).as_py())
