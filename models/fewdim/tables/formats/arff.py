"""ARFF: declared attributes, then comma-separated rows."""

import csv
import re
from collections.abc import Iterator

from fewdim.errors import InputError
from fewdim.schema.cell import quote
from fewdim.schema.columns import ColumnType
from fewdim.tables.formats.base import FileFormat
from fewdim.tables.formats.body import Body, to_columns
from fewdim.tables.formats.dialect import lines_of, read_rows
from fewdim.tables.grid import Grid, ReadRequest

_DATA = re.compile(rb"^[ \t]*@data\b[^\r\n]*", re.IGNORECASE | re.MULTILINE)
_ATTRIBUTE = re.compile(
    r"""^[ \t]*@attribute\s+(?:'((?:[^'\\\n]|\\.)*)'|"([^"\n]*)"|([^\s{]+))\s*(\{|\w+)""",
    re.IGNORECASE | re.MULTILINE,
)
_TYPES: dict[str, ColumnType] = {
    "{": "category",
    "numeric": "number",
    "real": "number",
    "integer": "number",
}


def parse(data: bytes, request: ReadRequest) -> Grid:
    start = _DATA.search(data)
    attributes = _ATTRIBUTE.findall(data[: start.start()].decode()) if start else []
    if not start or not attributes:
        raise InputError("An ARFF file needs @attribute lines and then @data.")
    names = ["".join(name).replace("\\'", "'") for *name, _ in attributes]
    request.limits.check_shape(0, len(names))
    Body(data, start.end(), ",", len(names), request).check()
    grid = Grid(names, to_columns(_rows(data[start.end() :], len(names)), len(names)))
    kinds = (kind.lower() for *_, kind in attributes)
    grid.declared = {place: _TYPES[kind] for place, kind in enumerate(kinds) if kind in _TYPES}
    grid.read["decimal"] = "."
    return grid


def _rows(body: bytes, width: int) -> Iterator[list[str]]:
    lines = (text for line in lines_of(body) if (text := line.strip()) and text[0] != "%")
    for number, line in enumerate(lines, 1):
        if line.startswith("{"):
            raise InputError("Sparse ARFF is not supported. Save the table with all its cells.")
        mark = re.search("['\"]", line)
        dialect = {"quotechar": mark[0] if mark else "'", "escapechar": "\\"}
        try:
            row = next(read_rows([line], "," if "," in line or width == 1 else " ", **dialect))
        except csv.Error as error:
            raise InputError(f"Data row {number} cannot be read: {error}.") from None
        if len(row) < width or any(row[width:]):
            raise InputError(
                f"Data row {number} has {len(row)} cells for {width} attributes: {quote(line)}."
            )
        yield ["" if cell == "?" else cell for cell in row[:width]]


ARFF = FileFormat("arff", rb"(?i)(\s|%.*+)*+@relation\b", parse, is_text=True)
