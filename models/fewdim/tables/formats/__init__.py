"""One module a file format. To add one, write its `parse` and enter it in the tables here."""

import re
from collections.abc import Callable

from fewdim.errors import InputError
from fewdim.tables.formats import arff, columnar, delimited, records, workbook
from fewdim.tables.formats.packing import to_utf8, unpack
from fewdim.tables.grid import Grid, Request
from fewdim.tables.options import Format

_PARSERS: dict[Format, Callable[[bytes, Request], Grid]] = {
    "arff": arff.parse,
    "arrow": columnar.parse_arrow,
    "csv": delimited.parse,
    "excel": workbook.parse,
    "json": records.parse,
    "parquet": columnar.parse_parquet,
}
# How the files of each format begin.
_BINARY: dict[Format, bytes] = {
    "arrow": rb"ARROW1|\xff{4}",
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1[\x00-\x1f]",
}
_TEXT: dict[Format, bytes] = {
    "arff": rb"(?i)(\s|%.*+)*+@relation\b",
    "json": rb'(\s|//.*+|```.*+)*+(\{\s*["}]|\[\s*([\[{\]"]|-?[\d.]+\s*,))',
}
_UNICODE = ("ascii", "utf")
_NO_TABLE = rb"(?i)\s*+(<\?xml|<!doctype|<html|<table|%PDF-)"


def parse(data: bytes, request: Request) -> Grid:
    """The cells of a file in any format, found from its content."""
    data, read = unpack(data, request.limits)
    format = request.options.format or _recognise(data, _BINARY)
    if format not in _BINARY:
        data, read["encoding"] = to_utf8(data, request.options.encoding)
        if not format and re.match(_NO_TABLE, data):
            raise InputError("The file is HTML, XML or PDF. Save the table as CSV or Excel.")
        format = format or _recognise(data, _TEXT)
    grid = _PARSERS[format or "csv"](data, request)
    grid.read = {"format": format or "csv"} | read | grid.read
    if not request.options.encoding and not read.get("encoding", "utf").startswith(_UNICODE):
        grid.notes.append(
            f"The text is read as {read['encoding']}. If letters look wrong, set 'encoding'."
        )
    request.limits.check_shape(len(grid), len(grid.names))
    return grid


def _recognise(data: bytes, beginnings: dict[Format, bytes]) -> Format | None:
    return next((format for format, start in beginnings.items() if re.match(start, data)), None)
