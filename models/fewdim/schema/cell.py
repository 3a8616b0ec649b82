"""The one rule for reading a cell, for uploads and predictions alike."""

import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from math import inf, isfinite, nan
from typing import Any, Literal

from fewdim.errors import CellError, InputError
from fewdim.schema import dates, numbers
from fewdim.schema.columns import UNSEEN, Column

Kind = Literal["missing", "boolean", "number", "date", "word"]
CellReader = Callable[[Any], float]

# Normalised spellings that are missing in any column.
BLANKS = frozenset(
    {"", "?", "n/a", "nan", "null", "<na>", "\\n"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
# These are missing among numbers and dates, but may be labels: NA is Namibia, None is no garage.
MARKERS = BLANKS | frozenset(
    {"na", "n.a.", "nat", "none", "nil", "missing", "unknown", "-", "--", "---", ".", ".."}
    | {"\u2013", "\u2014", "-nan", "inf", "+inf", "-inf", "infinity", "-infinity"}
)
BOOLEANS = {"false": False, "true": True}


def to_text(cell: object) -> str:
    """A cell as text, the same for 3, 3.0 and "3"."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16:
        return str(int(cell))
    if isinstance(cell, bool):
        return str(cell).lower()
    return "" if cell is None else str(cell)


def normalise_label(cell: object) -> str:
    """What is left of a label without its case and surrounding spaces."""
    return unicodedata.normalize("NFKC", to_text(cell)).strip().casefold()


def kind_of(text: str) -> Kind:
    """What a cell looks like on its own."""
    if (label := normalise_label(text)) in MARKERS:
        return "missing"
    if label in BOOLEANS:
        return "boolean"
    if numbers.is_number(text):
        return "number"
    return "date" if dates.readings(text) else "word"


def quote(cell: object) -> str:
    """A cell for a message, cut short."""
    text = repr(cell)
    return text if len(text) <= 60 else f"{text[:57]}..."


def listed(items: Iterable[object], most: int = 5) -> str:
    """The first few items, for a message."""
    items = list(items)
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(quote, items[:most])) + more


def bad_cell(row: int, column: Column, cell: object, reason: Exception) -> CellError:
    return CellError(f"Row {row}, column {column.name!r}: {quote(cell)} {reason}.")


def cell_reader(column: Column) -> CellReader:
    """A function from any cell to its number, code or NaN. It raises ValueError on a bad cell.

    Sentinels and infinities pass through, since they are cheaper to find in the whole matrix.
    """
    if column.type == "text":
        raise InputError(
            f"Column {column.name!r} is free text, which cannot be turned into numbers. "
            f"To use its values as labels, upload it with types={column.name}:category."
        )
    if column.coded:
        return _label_reader(column)
    return _number_reader(column) if column.type == "number" else _date_reader(column)


def with_markers(column: Column, missing: Iterable[str], decimal: str | None) -> Column:
    """`column`, also reading as missing what the user says is."""
    for marker in filter(None, map(normalise_label, missing)):
        ways = numbers.readings(marker) if column.type == "number" else {}
        if not ways:
            column = replace(column, markers=(*column.markers, marker))
        elif isfinite(value := ways.get(decimal or ".", max(ways.values()))):
            column = replace(column, sentinels=(*column.sentinels, value))
    return column


def _number_reader(column: Column) -> CellReader:
    markers = MARKERS.union(column.markers) if column.markers else MARKERS

    def read(cell: Any) -> float:
        if type(cell) is float:
            return cell
        if not isinstance(cell, str):
            try:
                return float(cell)
            except OverflowError:
                return inf
            except (TypeError, ValueError):
                pass
        if normalise_label(cell) in markers:
            return nan
        return numbers.parse_number(to_text(cell), column.decimal, column.thousands)

    return read


def _date_reader(column: Column) -> CellReader:
    markers = MARKERS.union(column.markers)

    def read(cell: Any) -> float:
        if normalise_label(cell) in markers:
            return nan
        return dates.parse_date(to_text(cell), column.day_first)

    return read


def _label_reader(column: Column) -> CellReader:
    codes = {normalise_label(label): float(code) for code, label in enumerate(column.categories)}
    # A label that is a number is also found by its value: 2.50 as 2.5, and true as 1.
    values = {_value(label): code for label, code in codes.items()}
    values.pop(None, None)
    exact = {
        label: codes[normalise_label(label)]
        for label in column.categories
        if isinstance(label, str)
    }

    def read(cell: Any) -> float:
        if type(cell) is str and cell in exact:
            return exact[cell]
        if isinstance(cell, list | dict):
            raise ValueError("is not a single value")
        label = normalise_label(cell)
        if label in codes:
            return codes[label]
        if label in BLANKS or label in column.markers:
            return nan
        return values.get(_value(label), UNSEEN)

    return read


def _value(label: str) -> float | None:
    if label in BOOLEANS:
        return float(BOOLEANS[label])
    # 007 is a code and not 7, and a float cannot tell long ids apart.
    if len(label) <= 15 and not (label.startswith("0") and label[1:2].isdigit()):
        with suppress(ValueError):
            return numbers.parse_number(label)
    return None
