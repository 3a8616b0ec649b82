"""Type a column of numbers, which may have units, limits of detection and words among them."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fewdim.arrays import Floats, Ints
from fewdim.schema import measurements, numbers, units
from fewdim.schema.arrow import (
    any_match,
    distinct,
    is_text,
    min_max,
    read_array,
    split_plain,
    try_cast,
    without_blanks,
)
from fewdim.schema.cell import listed, normalise_label, quote
from fewdim.schema.names import names_an_identifier
from fewdim.tables.typing.draft import Draft
from fewdim.tables.typing.notation import Notation

# A column with at most this many different numbers, each twice on average, may be labels.
_MAX_LEVELS = 100
# With words among them, so few levels are taken for labels, such as 1, 2 and "3+".
_FEW_LEVELS = 12
# The share of the cells with a unit that must have the column's.
_SAME_UNIT = 0.9
# A float holds whole numbers exactly up to here.
_EXACT = 2**53
_WITH_LETTERS = re.compile(r"[\d.,]+([A-Za-z]{0,2})")
# What changes a number or gives it a currency: 12%, (3), 3-, $3.
_SYMBOLS = re.compile(r"[%($€£¥₹₽₩]|\d-$")


def type_numbers(draft: Draft, notation: Notation) -> bool:
    """Make `draft` a column of numbers, or return False if it is labels after all."""
    if draft.array.type == pa.bool_():
        draft.array = draft.array.cast(pa.int64())
    elif draft.array.type not in (pa.int64(), pa.float64()):
        draft.array = draft.array.cast(pa.string())
    if is_text(draft.array):
        if (whole := _plain_whole_numbers(draft.array)) is not None:
            draft.array = whole
        elif not _type_texts(draft, notation):
            return False
    elif draft.array.type == pa.float64() and notation.parsed_mark == ",":
        draft.set(decimal=",")
    if draft.array.type == pa.int64():
        draft.set(whole=True)
    if not is_text(draft.array):
        low, high = min_max(draft.array)
        is_long = draft.column.whole and max(-low, high) >= _EXACT
        if is_long and not draft.is_declared and _repeats(len(draft.array.unique()), draft.array):
            draft.array = draft.written
            return False
        if 0 <= low < np.inf:
            draft.set(below_limit=measurements.below(low))
    return True


def _plain_whole_numbers(texts: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """As int64, if each cell is empty or comes back from it as it was written, unlike 007."""
    if try_cast(without_blanks(texts.slice(0, 20)), pa.int64()) is None:
        return None
    texts = without_blanks(texts)
    if (whole := try_cast(texts, pa.int64())) is None:
        return None
    doubtful = texts.filter(pc.less(texts, "1"))
    return whole if doubtful.cast(pa.int64()).cast(pa.string()).equals(doubtful) else None


def _type_texts(draft: Draft, notation: Notation) -> bool:
    cells = draft.filled_texts()
    draft.column = notation.settle(draft.column, cells)
    fraction = rf"\d[eE][+-]?\d|\d[dD][+-]|\^|\d ?%|[{draft.column.decimal}]\d"
    is_fractional = any_match(cells, fraction)
    # A float would lose a leading zero, and the digits past the fifteenth.
    if not (draft.is_declared or is_fractional) and any_match(cells, r"^0\d+$|^-?\d{16,}$"):
        return False
    plain, rest = split_plain(cells, draft.column.decimal)
    others = _OtherCells(rest, draft, is_fractional)
    values = np.where(np.isnan(plain), others.values, plain)
    known = values[np.isfinite(values)]
    levels = np.unique(known)
    has_levels = len(levels) <= _MAX_LEVELS and _repeats(len(levels), known)
    if not draft.is_declared:
        if not _outweigh_words(len(levels), len(known), others, is_fractional, draft):
            _report_as_labels(draft, others, len(known))
            return False
        is_id = names_an_identifier(draft.name) and not others.words
        if is_id and (others.unit or _has_digits_to_lose(cells)):
            return False
        if has_levels and len(levels) <= _FEW_LEVELS and _are_grades(cells, others):
            draft.report(
                "numbers_as_labels",
                "the few numbers are read as labels, as letters tell some of them apart. "
                f"For numbers, set types={draft.name}:number.",
            )
            return False
        if has_levels and (twins := _equal_in_value(cells, values)):
            draft.report(
                "numbers_as_labels",
                f"{listed(twins)} are equal as numbers, so the column is read as labels. "
                f"For numbers, set types={draft.name}:number.",
            )
            return False
    if notation.is_guess(draft.column, cells):
        draft.report(
            "decimal_guessed",
            "the point in 1.234 is read as a decimal mark. "
            "If it marks thousands, set the option 'decimal' to ','.",
        )
    others.add_rules(values)
    is_exact = bool(np.all((known % 1 == 0) & (np.abs(known) < _EXACT)))
    draft.set(whole=is_exact and not (is_fractional or others.limits or others.limit_words))
    # Text is stored wherever another model might read it otherwise: as labels, or in its unit.
    if not (has_levels or others.need_rules):
        draft.array = pa.chunked_array([pa.array(values, mask=~np.isfinite(values))])
    return True


class _OtherCells:
    """The cells of a column that are not plainly written numbers, sorted by what they are."""

    def __init__(self, cells: pa.ChunkedArray, draft: Draft, is_fractional: bool) -> None:
        self._draft, self._cells = draft, cells
        self._texts, self._indices = distinct(cells)
        texts = [text for text in self._texts if text is not None]
        self._formatted = list(filter(numbers.is_number, texts))
        is_formatted = set(self._formatted)
        texts = [text for text in texts if text not in is_formatted]
        self.unit = ""
        if draft.allows("units_in_cells"):
            self.unit = _common_unit(texts, is_fractional)
        self.words: list[str] = []
        self.limits: list[str] = []
        self.limit_words: list[str] = []
        self._annotated: list[str] = []
        for text in texts:
            self._group_of(text).append(text)
        self.need_rules = bool(texts)
        unread = [*self.words, *self.limit_words]
        readable = pc.if_else(pc.is_in(cells, pa.array(unread, pa.string())), None, cells)
        self._rule = replace(draft.column, unit=self.unit)
        self.values: Floats = read_array(readable, self._rule)

    def _group_of(self, text: str) -> list[str]:
        parts = measurements.split(text, self.unit)
        if parts is None or measurements.in_unit(1, parts.unit, self.unit) is None:
            return self.limit_words if measurements.limit_word(text) else self.words
        if parts.limit:
            return self.limits
        return self._annotated if self._draft.allows("units_in_cells") else self.words

    def rows_of(self, texts: list[str]) -> Ints:
        wanted = set(texts)
        return np.flatnonzero(np.array([text in wanted for text in self._texts])[self._indices])

    def add_rules(self, values: Floats) -> None:
        """Give the column the rules that read these cells, and report each."""
        draft = self._draft
        draft.set(unit=self.unit)
        if symbolic := [text for text in self._formatted if _SYMBOLS.search(text)]:
            draft.report("symbols_in_numbers", f"{self._example(symbolic, values)}.")
        if self._annotated:
            message = f"only the number counts: {self._example(self._annotated, values)}"
            in_unit = f", in {self.unit}." if self.unit else "."
            draft.report_guess("units_in_cells", message + in_unit)
        self._add_limits(values)
        if self.words:
            draft.read_words_as_missing(self.words, self.rows_of(self.words))

    def _add_limits(self, values: Floats) -> None:
        draft, known = self._draft, values[np.isfinite(values)]
        if not draft.allows("detection_limits") or not len(known):
            markers = map(normalise_label, [*self.limits, *self.limit_words])
            draft.set(markers=(*draft.column.markers, *markers))
            return
        # One negative number among positive ones is a sentinel, and no measure of the range.
        is_sentinel = (known < 0) & (len(np.unique(known[known < 0])) == 1 and known.max() >= 0)
        low, high = float(known[~is_sentinel].min()), float(known.max())
        # BDL beside <0.05 is the same value, and not half of it.
        is_limit = low in values[self.rows_of(self.limits)] and low < high
        named = {text: measurements.limit_word(text) for text in self.limit_words}
        has_low_limit = bool(self.limits) or "below" in named.values()
        # "ND" means "not detected" only in a column that reaches down towards zero.
        not_detected = has_low_limit or (bool(named) and 0 <= low <= high / 2)
        below = low if is_limit else measurements.below(low)
        draft.set(
            below_limit=below if low >= 0 or has_low_limit else None,
            above_limit=high if "above" in named.values() else None,
            not_detected=not_detected,
        )
        unread = [text for text in named if measurements.read(text, draft.column) is None]
        self.words += unread
        if limits := [*self.limits, *(text for text in named if text not in unread)]:
            shown = [f"{quote(t)} as {measurements.read(t, draft.column):.6g}" for t in limits[:3]]
            rows = self.rows_of(limits)
            draft.report_guess(
                "detection_limits",
                f"limits of detection are read as values in {len(rows):,} of {len(values):,} rows: "
                f"{', '.join(shown)}. A cell below a limit is half of the limit, or of the lowest "
                "value; a cell above one is just above it.",
                rows,
            )

    def _example(self, texts: list[str], values: Floats) -> str:
        return (
            f"cells such as {quote(texts[0])} are read as {values[self.rows_of(texts[:1])[0]]:.12g}"
        )


def _common_unit(texts: list[str], is_fractional: bool) -> str:
    """The unit that nearly all cells with a unit share, but for its prefix."""
    found = [(text, parts.unit) for text in texts if (parts := measurements.split(text))]
    counts = Counter(unit for _, unit in found if unit)
    if not counts:
        return ""
    unit = counts.most_common(1)[0][0]
    same = sum(count for other, count in counts.items() if units.convert(1, other, unit))
    is_spaced = any(text.endswith(f" {unit}") for text, _ in found)
    # 2A is a label, and "5 pending" is no measurement, unless many different cells are like it.
    is_known = units.is_unit(unit) and (
        is_spaced or is_fractional or len(unit) > 1 or unit.islower()
    )
    is_usual = same > max(2 if is_spaced and is_fractional else _FEW_LEVELS, len(texts) / 2)
    return unit if (is_known or is_usual) and same >= _SAME_UNIT * counts.total() else ""


def _outweigh_words(
    levels: int, count: int, others: _OtherCells, is_fractional: bool, draft: Draft
) -> bool:
    """Whether `count` numbers of `levels` different values make a column of numbers."""
    if len(others.rows_of(others.limits)) == count and (others.limits or others.limit_words):
        return False  # <5 and >5 with no number beside them are classes.
    if not others.words:
        return True
    if not count or not draft.allows("words_as_missing"):
        return False
    words = [word for word in others.words if not measurements.is_status_word(word)]
    if levels <= _FEW_LEVELS and count >= 2 * levels:
        return len(others.rows_of(words)) <= max(1, count / 1000)
    # Among whole numbers, the like of A12 shows that all of them are codes.
    codes = 0 if is_fractional else sum(any(map(str.isdigit, word)) for word in words)
    return len(words) < levels + is_fractional and codes <= max(1, levels / 10)


def _report_as_labels(draft: Draft, others: _OtherCells, count: int) -> None:
    has_numbers = count >= len(others.rows_of(others.words)) or all(
        map(measurements.split, others.words)
    )
    if others.words and has_numbers and draft.allows("words_as_missing"):
        draft.report(
            "numbers_as_labels",
            f"the numbers are read as labels, because of {listed(others.words, 3)}. "
            f"To read such cells as missing, set types={draft.name}:number.",
        )


def _are_grades(cells: pa.ChunkedArray, others: _OtherCells) -> bool:
    """Whether a few recurring values are like 1, 2 and 2a, or like neg, 1 and 2."""
    if not others.need_rules:
        return False
    texts = cells.drop_null().unique().to_pylist()
    if all(text.isdigit() or measurements.limit_word(text) == "not detected" for text in texts):
        return True
    # A zero needs no unit, and 500mg is of a kind with 1g.
    found = [_WITH_LETTERS.fullmatch(text) for text in texts if text != "0"]
    return all(found) and len({units.split_prefix(each[1])[1] for each in found if each}) > 1


def _has_digits_to_lose(ids: pa.ChunkedArray) -> bool:
    """As numbers, the ids 2024.10, 1E1 and +4917 would become other ids."""
    return any_match(ids, r"^\+|\d[eE]|[.,]\d+0$")


def _equal_in_value(cells: pa.ChunkedArray, values: Floats) -> list[str]:
    """Two spellings of one number that both recur, such as the labels 1.1 and 1.10."""
    texts, indices = distinct(cells)
    first_rows, counts = np.unique(indices, return_index=True, return_counts=True)[1:]
    spellings: dict[float, dict[str, int]] = {}
    for text, value, count in zip(texts, values[first_rows].tolist(), counts.tolist(), strict=True):
        # 3 and 3.0 are one number as two programs write it.
        if np.isfinite(value) and re.fullmatch(r"[\d.eE+-]+", text) and count > 1:
            spellings.setdefault(value, {})[re.sub(r"\.0+$", "", text)] = count
    return next((list(found) for found in spellings.values() if len(found) > 1), [])


def _repeats(levels: int, cells: pa.ChunkedArray | Floats) -> bool:
    return 2 * levels <= len(cells)
