"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
from typing import IO, Any

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from fewdim.errors import InputError, LimitError
from fewdim.findings import Finding, finding
from fewdim.schema.arrow import from_values
from fewdim.schema.cell import listed, to_text
from fewdim.schema.names import unique_names
from fewdim.tables.formats.base import FileFormat
from fewdim.tables.formats.packing import CHUNK, damage_named
from fewdim.tables.grid import Grid, ReadRequest
from fewdim.tables.guesses import guessed
from fewdim.tables.layout.header import Header, find_header
from fewdim.tables.layout.trimming import trim
from fewdim.tables.options import Limits, ReadOptions

_HEAD_ROWS = 200
# A cell that has only a style closes at once, with "/>".
_FILLED_CELL = re.compile(rb""" r=["']([A-Za-z]{1,7})(\d{1,10})[^<>/]{0,150}>""")
_FORMULA = re.compile(rb'<c r="(\w+)"([^<>]*)><f(?:[^<>]*/>|[^<>]*>[^<]*</f>)(?:<v>([^<]*))?')
# What a cell takes in memory, at the least, even if it is empty.
_CELL_BYTES = 16


def parse(data: bytes, request: ReadRequest) -> Grid:
    with damage_named("Excel"):
        _check_size(data, request.limits)
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as book:
            sheet, findings = _choose_sheet(book, request.options.sheet)
            request.limits.check_shape(max(0, sheet.height - _HEAD_ROWS), sheet.width)
            rows: list[list[Any]] = sheet.to_python(empty_as_none=True)
            findings += _uncalculated_formulas(data, book.sheet_names.index(sheet.name))
    first_row, first_column = sheet.start or (0, 0)
    # Rows count from the top of the sheet, as the user sees them.
    rows[:0] = [[None] * sheet.width for _ in range(first_row)]
    top = rows[: _HEAD_ROWS + (request.options.header or first_row)]
    header = find_header([list(map(to_text, row)) for row in top], sheet.width, request)
    findings += _fill_merged_cells(rows, sheet, first_column, header, request.options)
    body = rows[header.first_data :]
    arrays = [from_values([_exact(row[place]) for row in body]) for place in range(sheet.width)]
    grid = header.grid(arrays, sheet=sheet.name)
    grid.findings[:0] = findings
    return trim(grid, request)


def _fill_merged_cells(
    rows: list[list[Any]], sheet: CalamineSheet, offset: int, header: Header, options: ReadOptions
) -> list[Finding]:
    """A merged cell is stored in its first row alone, and holds for each row that it spans."""
    names, filled = unique_names(header.names)[0], set()
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if not (top < len(rows) and 0 <= left - offset < sheet.width):
            continue
        value = rows[top][left - offset]
        if top < header.first_data or value is None:
            continue
        # Text across several columns is a remark, and no value of each.
        last = left if isinstance(value, str) else right
        for place in range(left - offset, min(last - offset + 1, sheet.width)):
            if (top, left) != (bottom, last) and options.allows("merged_cells", names[place]):
                filled.add(place)
                for row in rows[top : bottom + 1]:
                    row[place] = value
    columns = [names[place] for place in sorted(filled)]
    message = f"In {listed(columns)}, a merged cell counts for each cell that it spans."
    return [guessed("merged_cells", message, columns=columns)] if columns else []


def _uncalculated_formulas(data: bytes, sheet: int) -> list[Finding]:
    """Libraries that write workbooks store a formula with no result, or each with the result 0."""
    if not data.startswith(b"PK"):
        return []
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        part = f"xl/worksheets/sheet{sheet + 1}.xml"
        xml = archive.read(part) if part in archive.namelist() else b""
    formulas = _FORMULA.findall(xml) if b"<f" in xml else []
    are_zeros = len(formulas) > 2 and all(result == b"0" for _, _, result in formulas)
    cells = [
        cell.decode()
        for cell, about, result in formulas
        if are_zeros or not (result or b't="str"' in about)
    ]
    message = (
        f"The formulas in {listed(cells)} have no stored result, and are read as "
        f"{'0' if are_zeros else 'missing'}. Open the workbook in a spreadsheet and save it again."
    )
    return [finding("formulas_without_result", message)] if cells else []


def _exact(cell: Any) -> Any:
    """A workbook stores 3 as 3.0."""
    return int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 2**53 else cell


def _choose_sheet(
    book: CalamineWorkbook, wanted: str | None
) -> tuple[CalamineSheet, list[Finding]]:
    """The sheet asked for, or else the first that is not dwarfed by another, as a cover is."""
    names = book.sheet_names
    if wanted is None:
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        names = [
            about.name for about in book.sheets_metadata if (about.typ, about.visible) == shown
        ]
    elif wanted in names:
        names = [wanted]
    elif wanted in (numbers := [str(number + 1) for number in range(len(names))]):
        names = [names[numbers.index(wanted)]]
    else:
        raise InputError(f"The workbook has no sheet {wanted!r}, only {listed(names, 20)}.")
    sizes = {name: (sheet := _load(book, name)).height * sheet.width for name in names}
    if not any(sizes.values()):
        raise InputError(f"There are no cells in the sheet {listed(names)}.")
    chosen = next(name for name, size in sizes.items() if 4 * size >= max(sizes.values()))
    others = [name for name, size in sizes.items() if size and name != chosen]
    note = f"Read the sheet {chosen!r} and not {listed(others)}. The option 'sheet' picks another."
    return sheet if sheet.name == chosen else _load(book, chosen), [
        finding("sheet_chosen", note)
    ] if others else []


def _load(book: CalamineWorkbook, name: str) -> CalamineSheet:
    return book.get_sheet_by_name(name, load_merged_cells=True)


def _check_size(data: bytes, limits: Limits) -> None:
    """A small file may unpack to a huge one, or have one cell in the sheet's far corner."""
    limits.check_bytes(len(data), "The workbook", "workbook_bytes")
    if not data.startswith(b"PK"):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        limits.check_bytes(size, "The workbook, once unpacked,", "workbook_bytes")
        for member in archive.infolist():
            # Reading a member to its end also proves that the size it declares is true.
            with archive.open(member) as file:
                rows, columns = _extent(file)
            if rows * columns * _CELL_BYTES > limits.workbook_bytes:
                raise LimitError(
                    f"A sheet spans {rows:,} rows and {columns:,} columns, more than the limit of "
                    f"{limits.workbook_bytes // _CELL_BYTES:,} cells. Delete the cells far from "
                    "the table, or save it as CSV."
                )


def _extent(xml: IO[bytes]) -> tuple[int, int]:
    """The last row and column in which a sheet has a value."""
    rows, letters, tail = 0, {b""}, b""
    while chunk := xml.read(CHUNK):
        if cells := _FILLED_CELL.findall(tail + chunk):
            columns, numbers = map(set, zip(*cells, strict=True))
            rows, letters = max(rows, *map(int, numbers)), letters | columns
        tail = chunk[-200:]
    last = max(letters, key=lambda name: (len(name), name.upper())).upper()
    return rows, sum((letter - 64) * 26**power for power, letter in enumerate(reversed(last)))


EXCEL = FileFormat("excel", rb"PK\x03\x04|\xd0\xcf\x11\xe0", parse)
