"""Find the names and the first row of data among the top rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from fewdim.errors import InputError
from fewdim.tables import numbers
from fewdim.tables.cell import fold, kind_of, listed
from fewdim.tables.grid import Request

Row = Sequence[str]

_COLUMNS_JUDGED = 60
_ROWS_JUDGED = 30
_UNIT = re.compile(
    r"[(\[].*[)\]]|(?!n/a).{0,8}[/%°µμ²³Ω$€£].{0,8}|-|[kmcnu]?(m|g|l|s|v|a|w|j|pa|hz|wh|mol|bar)"
    r"|[cfkhnt]|hpa|psi|pp[mb]|rpm|deg ?[cf]?|min|sec|db|lbs?|ft|in|mph|usd|eur|years?|days?|units?"
)


@dataclass
class Header:
    # Places among the rows given, from 0.
    row: int | None
    first_data: int
    notes: list[str] = field(default_factory=list)

    @property
    def number(self) -> int:
        """As the option `header` counts."""
        return 0 if self.row is None else self.row + 1


def find_header(rows: Sequence[Row], width: int, request: Request) -> Header:
    """`width` is the number of cells in a row of data; a title may have any number."""
    given = request.options.header
    if given == 0:
        return Header(None, 0)
    if given and given > len(rows):
        raise InputError(f"The option 'header' is {given}, but the table has no such row.")
    top = _Top(rows, width)
    row = given - 1 if given else top.holding(request.expected)
    if not top.filled:
        raise InputError("The table is empty.")
    if row is None:
        row = top.worded()
    if row is None:
        row = top.first_full()
        if not top.is_axis(row) and not top.is_names(row):
            note = "No row of names was found, so every row is data. The option 'header' names one."
            return Header(None, row, [*_left_out(rows[:row], "above the table"), note])
    header = Header(row, row + 1, _left_out(rows[:row], "above the header"))
    if not given and top.is_units(row + 1, sure=bool(request.expected)):
        header.first_data += 1
        header.notes += _left_out(rows[row + 1 : row + 2], "below the header, as units")
    return header


def _left_out(rows: Sequence[Row], where: str) -> list[str]:
    texts = [text for row in rows if (text := " ".join(" ".join(row).split()))]
    return [f"Left out {where}: {listed(texts, 3)}."] if texts else []


class _Top:
    """The top rows, judged by how their cells compare with those further down."""

    def __init__(self, rows: Sequence[Row], width: int) -> None:
        self.rows, self.width = rows, width
        self.filled = [place for place, row in enumerate(rows) if any(map(str.strip, row))]
        full = [place for place in self.filled if len(rows[place]) == width]
        self.body = full[len(full) // 3 or 1 :][-_ROWS_JUDGED:] or full
        half = _COLUMNS_JUDGED // 2
        self.judged = sorted({*range(min(half, width)), *range(max(width - half, 0), width)})
        # The columns that hold numbers, dates or booleans, and which of these.
        self.valued: dict[int, str] = {}
        self.used = 0
        for column in self.judged:
            kinds = Counter(kind_of(rows[place][column]) for place in self.body)
            self.used += any(rows[place][column].strip() for place in self.body)
            del kinds["missing"]
            if kinds and (kind := kinds.most_common(1)[0][0]) != "word":
                self.valued[column] = kind

    def holding(self, names: Sequence[str]) -> int | None:
        """The first row with most of a model's column names."""
        wanted = set(map(fold, names))
        for place in self.filled if wanted else ():
            if 2 * len(wanted.intersection(map(fold, self.rows[place]))) > len(wanted):
                return place
        return None

    def worded(self) -> int | None:
        """The fullest row above the data that has words where the data has values."""
        candidates, run = [], 0
        for place in self.filled:
            values, words = self._tally(place)
            if words > values and self._is_wide(place) and not self._recurs(place):
                candidates.append(place)
            run = run + 1 if values > words and self._is_full(place) else 0
            if run == 3:
                break
        return max(candidates, key=self._rank, default=None)

    def first_full(self) -> int:
        """The first row that is not a title."""
        for place in self.filled:
            cells = [cell for cell in self.rows[place] if cell.strip()]
            lone = len(cells) == 1 and self.used > 2 and kind_of(cells[0]) == "word"
            if self._is_wide(place) or (len(self.rows[place]) == self.width and not lone):
                return place
        return 0

    def is_names(self, place: int) -> bool:
        """Whether a row is names though no column of values says so."""
        words = all(kind_of(cell) in ("word", "missing") for cell in self._cells(place))
        return words and (place == self.filled[-1] or not self.valued) and not self._recurs(place)

    def is_axis(self, place: int) -> bool:
        """Whether a row of numbers names the columns, as wavelengths or years do."""
        axis = self._numbers(place)
        below = [self._numbers(other) for other in self.body if other > place]
        steps = [after - before for before, after in pairwise(axis.values())]
        if not axis or not below or len(set(axis.values())) < len(axis) or self._recurs(place):
            return False
        ordered = all(step > 0 for step in steps) or all(step < 0 for step in steps)
        unlike = all(
            _is_unlike(value, [row[column] for row in below if column in row])
            for column, value in axis.items()
        )
        if self._tally(place)[1]:  # a word such as "id" above numbers
            return unlike or (ordered and len(axis) > 2 and _is_even(axis))
        if unlike and len(below) > 1 and len(axis) >= (3 if ordered else 8):
            return True
        first = next(iter(axis.values()))
        counts = set(steps) == {1} and (1900 <= first <= 2100 or (first == 0 and len(axis) > 2))
        even = counts or (len(axis) > 4 and _is_even(axis))
        return even and not any(len(row) > 2 and _is_even(row) for row in below)

    def is_units(self, place: int, sure: bool) -> bool:
        """Whether a row holds units. If we must be `sure`, other words will not do."""
        if place not in self.filled[:-1] or self._recurs(place):
            return False
        row = self.rows[place]
        cells = [fold(row[column]) for column in self.valued if column < len(row)]
        units = sum(bool(_UNIT.fullmatch(cell)) for cell in cells)
        values, words = self._tally(place)
        if values or (not words and set(map(fold, row)) - {"", "-"}):
            return False
        return 2 * units > sum(map(bool, cells)) or (not sure and words > 1)

    def _cells(self, place: int) -> list[str]:
        row = self.rows[place]
        return [row[column].strip() for column in self.judged if column < len(row)]

    def _tally(self, place: int) -> tuple[int, int]:
        """How many cells in the columns of values are such values, and how many are not."""
        row = self.rows[place]
        found = [(kind_of(row[c]), kind) for c, kind in self.valued.items() if c < len(row)]
        values = sum(kind == wanted for kind, wanted in found)
        return values, sum(kind != "missing" for kind, _ in found) - values

    def _is_full(self, place: int) -> bool:
        return 2 * sum(map(bool, self._cells(place))) > self.used

    def _is_wide(self, place: int) -> bool:
        """Whether a row has about a cell for each column, as names do and titles do not."""
        count = sum(bool(cell.strip()) for cell in self.rows[place])
        if count == 1 and self.width > 1:
            return self.used <= 2 and len(self.rows[place]) == self.width
        return 2 * sum(map(bool, self._cells(place))) >= self.used

    def _rank(self, place: int) -> tuple[bool, bool, int, bool]:
        row = self.rows[place]
        remark = row[0].lstrip().startswith("#") or row[0].rstrip().endswith(":")
        names = len({cell.strip() for cell in row} - {""})
        fits = len(row) == self.width or abs(names - self.width) <= 1
        is_units = place - 1 in self.filled and self.is_units(place, sure=True)
        is_units = is_units and self._is_wide(place - 1) and names < self.width
        return fits, not is_units, min(names, self.width), not remark and place + 1 in self.filled

    def _recurs(self, place: int) -> bool:
        """Whether a row's labels come again further down, as those of data do and names do not."""
        row = self.rows[place]
        below = [self.rows[other] for other in self.body if other > place]
        again = [
            any(other[column] == row[column] and other != row for other in below)
            for column in self.judged
            if column not in self.valued and column < len(row) and row[column].strip()
        ]
        return 2 * sum(again) > len(again)

    def _numbers(self, place: int) -> dict[int, float]:
        row = self.rows[place]
        found = {c: numbers.readings(row[c]) for c in self.judged if c < len(row)}
        return {column: min(ways.values(), key=abs) for column, ways in found.items() if ways}


def _is_even(row: dict[int, float]) -> bool:
    slopes = [(y - x) / (j - i) for (i, x), (j, y) in pairwise(row.items())]
    return slopes[0] != 0 and all(abs(slope / slopes[0] - 1) < 0.05 for slope in slopes)


def _is_unlike(value: float, column: list[float]) -> bool:
    """Whether a value lies far outside a column, or is the one whole number in it."""
    if not column:
        return False
    low, high = min(column), max(column)
    reach = 3 * max(high - low, abs(high) / len(column))
    is_odd_one = value.is_integer() and len(column) > 4 and not any(map(float.is_integer, column))
    return is_odd_one or not low - reach <= value <= high + reach
