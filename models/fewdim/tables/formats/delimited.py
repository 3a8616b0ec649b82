"""Delimited text. The first rows give the layout, and Arrow parses the rest."""

import re

from fewdim.errors import InputError
from fewdim.findings import finding
from fewdim.schema import numbers
from fewdim.schema.cell import kind_of, listed
from fewdim.tables.formats.base import FileFormat
from fewdim.tables.formats.body import Body
from fewdim.tables.formats.dialect import NO_SEPARATOR, Head, read_head
from fewdim.tables.grid import Grid, ReadRequest
from fewdim.tables.layout.header import find_header
from fewdim.tables.layout.trimming import trim
from fewdim.tables.options import ReadOptions

_SEPARATOR_LINE = re.compile(rb'"?sep=([ -~\t])"?[,;\t]*(?:\r\n?|\n)')
_COMMA_NUMBER = re.compile(r",\d")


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
    rows = [row for row in head.rows[header.first_data :] if len(row) == head.width]
    names = [""] * head.width if header.row is None else _names(head, header.row, rows)
    body = Body(data, head.offsets[header.first_data], head.separator, len(names))
    body.check(request.limits)
    decimal, fractions = _fraction_columns(rows[:20], head.separator, options)
    read = {
        "separator": None if head.separator == NO_SEPARATOR else head.separator,
        "decimal": options.decimal or decimal,
        "header": header.number,
    }
    grid = Grid(names, body.read(decimal or ".", fractions), read, header.findings)
    if body.remarks:
        grid.gaps.append(
            finding(
                "remark_rows",
                f"Left out lines that are no rows: {listed(body.remarks)}.",
                rows=[len(grid)],
            )
        )
    return trim(grid, request)


def _names(head: Head, place: int, rows: list[list[str]]) -> list[str]:
    """The header's cells, one for each cell of a row if they can be matched for certain."""
    names = list(head.rows[place])
    if names[:1] == ["#"] and len(names) > head.width:  # NumPy writes "# a b c"
        del names[0]
    if names:
        names[0] = names[0].removeprefix("# ") if len(names) > 1 else names[0]
    while len(names) > head.width and not names[-1].strip():
        names.pop()
    if len(names) < head.width and rows:
        if not any(cell.strip() for row in rows for cell in row[len(names) :]):
            return names + [""] * (head.width - len(names))
        # R writes no name above its row names.
        first = [row[0] for row in rows]
        counted = first == [str(number + 1) for number in range(len(rows))]
        named = len(set(first)) == len(first) and all(kind_of(cell) == "word" for cell in first)
        if len(names) + 1 == head.width and len(rows) > 2 and (counted or named):
            return ["", *names]
    return names or [""]


def _fraction_columns(
    rows: list[list[str]], separator: str, options: ReadOptions
) -> tuple[str | None, list[int]]:
    """The decimal mark if the first rows leave no doubt, and the columns plainly written in it.

    Arrow converts those as it parses, which saves a third of the time.
    """
    columns = ["\n".join(column) + "\n" for column in zip(*rows, strict=True)]
    found = {}
    for mark in ".,":
        plain = re.compile(rf"(?:(?:-?\d++(?:[{mark}]\d++)?(?:[eE][+-]?\d++)?|NA|\?)? *\n)*+")
        if places := [
            p for p, text in enumerate(columns) if mark in text and plain.fullmatch(text)
        ]:
            found[mark] = places
    if len(found) != 1 or options.types:
        return None, []
    mark, places = found.popitem()
    telling = (
        mark in row[p] and not re.match(numbers.TWO_WAYS, row[p]) for p in places for row in rows
    )
    is_usual = separator == "," and not any(map(_COMMA_NUMBER.search, columns))
    certain = is_usual or any(telling)
    # The first column stays text: it tells a row of NA from an empty one, and may say "Total".
    usable = certain and options.decimal in (None, mark)
    return (mark, [place for place in places if place]) if usable else (None, [])


# Any text may be delimited, so it has no signature.
CSV = FileFormat("csv", rb"", parse, is_text=True)
