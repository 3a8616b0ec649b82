"""Delimited text. The first rows give the layout, and Arrow parses the rest."""

import re

from fewdim.errors import InputError
from fewdim.schema import numbers
from fewdim.schema.cell import kind_of, listed
from fewdim.schema.names import names_an_identifier, normalise_name
from fewdim.tables.formats.base import FileFormat
from fewdim.tables.formats.body import Body
from fewdim.tables.formats.dialect import NO_SEPARATOR, Head, read_head
from fewdim.tables.grid import Grid, ReadRequest
from fewdim.tables.guesses import guessed
from fewdim.tables.layout.header import Header, find_header, without_names
from fewdim.tables.layout.trimming import trim

_SEPARATOR_LINE = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*(?:\r\n?|\n)')
_COMMA_NUMBER = re.compile(r",\d")
_ROWS_JUDGED = 20


def parse(data: bytes, request: ReadRequest) -> Grid:
    options, separator = request.options, request.options.separator
    if declared := _SEPARATOR_LINE.match(data):
        data, separator = data[declared.end() :], separator or declared[1].decode()
    data = data.removesuffix(b"\x1a")  # how DOS ended a file
    head = read_head(data, separator, options.header)
    request.limits.check_shape(0, head.width)
    if not any(any(map(str.strip, row)) for row in head.rows):
        raise InputError("The file is empty.")
    header = find_header(head.rows, head.width, request)
    if head.separator == " ":
        header = _with_spaces_in_names(header, head, data)
    rows = [row for row in head.rows[header.first_data :] if len(row) == head.width]
    if header.row is not None:
        header.names = _matched_names(header.names, head.width, rows)
    body = Body(data, head.offsets[header.first_data], head.separator, len(header.names), request)
    body.check()
    decimal, measured = _measured_columns(rows[:_ROWS_JUDGED], header, head.separator, request)
    grid = header.grid(
        body.read(decimal or ".", measured),
        separator=None if head.separator == NO_SEPARATOR else head.separator,
        decimal=options.decimal or decimal,
    )
    grid.writes_na = _writes_na(rows)
    if body.short_rows:
        message = (
            f"Rows that end early, and whose last cells are missing: {len(body.short_rows):,}."
        )
        grid.findings.append(guessed("short_rows", message, rows=body.short_rows))
    if body.remarks:
        message = f"Left out lines that are no rows: {listed(body.remarks)}."
        grid.left_out.append(guessed("remark_rows", message, rows=[len(grid)]))
    return trim(grid, request)


def _with_spaces_in_names(header: Header, head: Head, data: bytes) -> Header:
    """Where spaces part the cells, a line of too many words has wider gaps, or is a title."""
    if header.row is None or len(header.names) - (header.names[0] == "#") <= head.width:
        return header
    line = data[head.offsets[header.row] : head.offsets[header.row + 1]].decode(errors="ignore")
    header.names = re.split(r"\s{2,}|\t", line.strip())
    if len(header.names) == head.width:
        return header
    return without_names(head.rows, header.first_data, head.width)


def _matched_names(names: list[str], width: int, rows: list[list[str]]) -> list[str]:
    """The header's cells, one for each cell of a row if they can be matched for certain."""
    if names[:1] == ["#"] and len(names) > width:  # NumPy writes "# a b c"
        del names[0]
    if names:
        names[0] = names[0].removeprefix("# ") if len(names) > 1 else names[0]
    while len(names) > width and not names[-1].strip():
        names.pop()
    if len(names) < width and rows:
        if not any(cell.strip() for row in rows for cell in row[len(names) :]):
            return names + [""] * (width - len(names))
        # R writes no name above its row names.
        first = [row[0] for row in rows]
        counted = first == [str(number + 1) for number in range(len(rows))]
        named = len(set(first)) == len(first) and all(kind_of(cell) == "word" for cell in first)
        if len(names) + 1 == width and len(rows) > 2 and (counted or named):
            return ["", *names]
    return names or [""]


def _writes_na(rows: list[list[str]]) -> bool:
    columns = (set(column) for column in zip(*rows, strict=True) if "NA" in column)
    return any(all(map(numbers.is_number, cells - {"NA"})) for cells in columns)


def _measured_columns(
    rows: list[list[str]], header: Header, separator: str, request: ReadRequest
) -> tuple[str | None, list[int]]:
    """The decimal mark if the first rows leave no doubt, and the columns of measurements in it.

    Arrow converts those as it parses, which saves a third of the time.
    """
    columns = list(zip(*rows, strict=True))
    texts = ["\n".join(column) + "\n" for column in columns]
    found = {}
    for mark in ".,":
        plain = re.compile(rf"(?:(?:-?\d++(?:[{mark}]\d++)?(?:[eE][+-]?\d++)?|NA|\?)? *\n)*+")
        if places := [p for p, text in enumerate(texts) if mark in text and plain.fullmatch(text)]:
            found[mark] = places
    if len(found) != 1:
        return None, []
    mark, places = found.popitem()
    telling = (
        mark in row[p] and not re.match(numbers.TWO_WAYS, row[p]) for p in places for row in rows
    )
    is_usual = separator == "," and not any(map(_COMMA_NUMBER.search, texts))
    if not (is_usual or any(telling)) or request.options.decimal not in (None, mark):
        return None, []
    if request.options.types:
        return mark, []
    allowed = request.only_numbers
    # Labels and ids stay text, so that 1.1 and 1.10 stay apart. So does the first column: it
    # tells a row of NA from an empty one, and may say "Total".
    return mark, [
        place
        for place in places
        if 0 < place < len(header.names)
        and place not in header.declared
        and 4 * len(set(columns[place])) > 3 * len(rows)
        and not names_an_identifier(header.names[place])
        and (allowed is None or normalise_name(header.names[place]) in allowed)
    ]


# Any text may be delimited, so it has no signature.
CSV = FileFormat("csv", rb"", parse, is_text=True)
