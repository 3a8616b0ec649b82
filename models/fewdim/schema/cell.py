"""The one rule for reading a cell, for uploads and predictions alike."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from hashlib import blake2b
from math import inf, isfinite, nan
from typing import Any, Literal

from fewdim.errors import CellError, InputError
from fewdim.schema import dates, measurements, numbers
from fewdim.schema.columns import CLOCK_UNIT, UNSEEN, Column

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


def trim_label(cell: object) -> str:
    """A label without its surrounding spaces, and with its accents composed."""
    return unicodedata.normalize("NFC", to_text(cell)).strip()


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
    if ((parts := measurements.split(text)) and not parts.unit) or measurements.limit_word(text):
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
    if column.hashed:
        return _read_hash
    if column.coded:
        return _label_reader(column)
    if column.unit == CLOCK_UNIT:
        return _read_time_of_day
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
            except TypeError, ValueError:
                pass
        if normalise_label(cell) in markers:
            return nan
        if numbers.is_number(text := to_text(cell)):
            return numbers.parse_number(text, column.decimal, column.thousands)
        value = measurements.read(text, column)
        return _read_word(cell, column, "is not a number") if value is None else value

    return read


def _date_reader(column: Column) -> CellReader:
    markers = MARKERS.union(column.markers)

    def read(cell: Any) -> float:
        if normalise_label(cell) in markers:
            return nan
        try:
            return dates.parse_date(to_text(cell), column.day_first)
        except ValueError:
            if dates.readings(to_text(cell)):
                raise
            return _read_word(cell, column, "is not a date")

    return read


def _read_word(cell: object, column: Column, complaint: str) -> float:
    """A cell that is no value is missing in a column that has status words, and else an error."""
    if column.status_words and not isinstance(cell, list | dict):
        return nan
    raise ValueError(complaint)


def _read_time_of_day(cell: Any) -> float:
    seconds = dates.time_of_day(to_text(cell))
    return nan if seconds is None else seconds


def _read_hash(cell: Any) -> float:
    if normalise_label(cell) in BLANKS:
        return nan
    digest = blake2b(trim_label(cell).encode(errors="replace"), digest_size=6).digest()
    return float(int.from_bytes(digest))


def _label_reader(column: Column) -> CellReader:
    exact = {to_text(label): float(code) for code, label in enumerate(column.categories)}
    # A label is also found in another case, and one that is a number by its value: 2.50 as 2.5,
    # and true as 1. That holds only where it leads to one label: neither for Aa beside AA, nor
    # for 1.1 beside 1.10.
    normalised = [normalise_label(label) for label in exact]
    by_spelling = _unambiguous(normalised, exact.values())
    by_value = _unambiguous(list(map(_value, normalised)), exact.values())

    def read(cell: Any) -> float:
        if type(cell) is str and cell in exact:
            return exact[cell]
        if isinstance(cell, list | dict):
            raise ValueError("is not a single value")
        if (trimmed := trim_label(cell)) in exact:
            return exact[trimmed]
        label = normalise_label(cell)
        if label in BLANKS or label in column.markers:
            return nan
        return by_spelling[label] if label in by_spelling else by_value.get(_value(label), UNSEEN)

    return read


def _unambiguous(keys: list[Any], codes: Iterable[float]) -> dict[Any, float]:
    counts = Counter(keys)
    pairs = zip(keys, codes, strict=True)
    return {key: code for key, code in pairs if key is not None and counts[key] == 1}


def _value(label: str) -> float | None:
    if label in BOOLEANS:
        return float(BOOLEANS[label])
    # 007 is a code and not 7, and a float cannot tell long ids apart.
    if len(label) <= 15 and not (label.startswith("0") and label[1:2].isdigit()):
        with suppress(ValueError):
            return numbers.parse_number(label)
    return None
