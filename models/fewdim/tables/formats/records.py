"""JSON and JSON Lines: records, rows beside their names, or an object of columns."""

import json
import re
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np

from fewdim.errors import InputError, LimitError
from fewdim.schema.arrow import from_values
from fewdim.schema.cell import quote, to_text
from fewdim.schema.names import flatten
from fewdim.tables.formats.base import FileFormat
from fewdim.tables.formats.columnar import mark_quoted
from fewdim.tables.formats.packing import CHUNK
from fewdim.tables.grid import Grid, ReadRequest
from fewdim.tables.layout.header import Header, find_header
from fewdim.tables.options import Limits

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_ALL_BUT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_SPACE = re.compile(r"\s*")
_SHAPES = 'Send a list of objects, {"rows": [...]}, or one object a line.'


def parse(data: bytes, request: ReadRequest) -> Grid:
    _check_size(data, request.limits)
    documents = _decode(data.decode())
    content = documents[0] if len(documents) == 1 else documents
    names = None
    if isinstance(content, dict):
        names, content = content.get("columns"), _rows_in(content)
    if not isinstance(content, list):
        raise InputError(f"The JSON holds no table. {_SHAPES}")
    if all(isinstance(row, dict) for row in content):
        return _from_records(content, request.limits)
    return _from_lists(content, names, request)


def _check_size(data: bytes, limits: Limits) -> None:
    """Measure the nesting and the rows from the brackets alone, before objects are made."""
    limits.check_bytes(len(data), "The JSON", "json_bytes")
    brackets = _STRING.sub(b"", data).translate(None, _ALL_BUT_BRACKETS)
    opened, depth = np.zeros(limits.json_depth + 1, dtype=int), 0
    for start in range(0, len(brackets), CHUNK):
        opens = np.isin(np.frombuffer(brackets[start : start + CHUNK], np.uint8), list(b"[{"))
        depths = depth + np.cumsum(np.where(opens, 1, -1))
        if depths.max() > limits.json_depth:
            raise LimitError(f"The JSON is nested deeper than the limit of {limits.json_depth}.")
        opened += np.bincount(depths[opens].clip(0), minlength=len(opened))
        depth = int(depths[-1])
    limits.check_shape(next((int(n) for n in opened if n > limits.columns), 0), 1)


def _decode(text: str) -> list[Any]:
    decoder, documents, end = json.JSONDecoder(), [], 0
    try:
        while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            document, end = decoder.raw_decode(text, start)
            documents.append(document)
    except ValueError as error:
        raise InputError(f"The file is not valid JSON. {error}.") from None
    return documents


def _rows_in(content: dict[str, Any]) -> Any:
    for key in ("rows", "data", "records"):
        if _is_rows(content.get(key)):
            return content[key]
    values = list(content.values())
    if len(tables := [value for value in values if _is_rows(value)]) == 1:
        return tables[0]
    if values and all(isinstance(value, list) for value in values):
        if len(set(map(len, values))) > 1:
            raise InputError("The JSON's columns differ in length. Write null for a missing cell.")
        return [dict(zip(content, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        # pandas writes {column: {row: cell}} by default, and {row: {column: cell}} on request.
        inner = list(values[0])
        if all(map(str.isdigit, inner)) and all(list(value) == inner for value in values):
            return [{name: cells[row] for name, cells in content.items()} for row in inner]
        if all(map(str.isdigit, content)):
            return values
    return None if any(isinstance(value, list) for value in values) else [content]


def _is_rows(value: object) -> bool:
    return isinstance(value, list) and all(isinstance(row, dict | list) for row in value[:1])


def _from_records(records: list[dict[str, Any]], limits: Limits) -> Grid:
    records = [flatten(r) if dict in map(type, r.values()) else r for r in records]
    names = list(dict.fromkeys(chain.from_iterable(records)))
    limits.check_shape(len(records), len(names))
    grid = _grid(names, ([record.get(name) for record in records] for name in names))
    if partial := [(row, keys) for row, keys in enumerate(records) if len(keys) < len(names)]:
        for place, name in enumerate(names):
            if (row := next((row for row, keys in partial if name not in keys), None)) is not None:
                grid.absent[place] = row
    return grid


def _from_lists(rows: list[Any], names: Any, request: ReadRequest) -> Grid:
    if not isinstance(rows[0], list) or not isinstance(names, list | None):
        raise InputError(f"The JSON holds no table. {_SHAPES}")
    width = len(rows[0] if names is None else names)
    request.limits.check_shape(len(rows) - 1, width)
    for number, row in enumerate(rows):
        if not isinstance(row, list) or len(row) != width:
            raise InputError(f"Row {number} must be a list of {width} values: {quote(row)}.")
    header = Header(None, 0, list(map(to_text, names or ())))
    if names is None:
        header = find_header([list(map(to_text, row)) for row in rows[:100]], width, request)
    rows = rows[header.first_data :]
    grid = _grid(header.names, ([row[place] for row in rows] for place in range(width)))
    grid.findings, grid.left_out = header.findings, header.left_out
    return grid


def _grid(names: list[str], columns: Iterable[list[Any]]) -> Grid:
    grid, strings = Grid([name.encode(errors="replace").decode() for name in names], []), []
    for place, cells in enumerate(columns):
        grid.arrays.append(from_values(cells))
        if all(cell is None or type(cell) is str for cell in cells):
            strings.append(place)
    mark_quoted(grid, strings)
    return grid


_SIGNATURE = rb'(\s|//.*+|```.*+)*+(\{\s*["}]|\[\s*([\[{\]"]|-?[\d.]+\s*,))'
JSON = FileFormat("json", _SIGNATURE, parse, is_text=True)
