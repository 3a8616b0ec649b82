"""Judge the top rows of a text file or a sheet by how they compare with those further down."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from fewdim.schema import measurements, numbers
from fewdim.schema.cell import kind_of
from fewdim.tables.layout.axes import Numbers

Row = Sequence[str]

_COLUMNS_JUDGED = 60
_ROWS_JUDGED = 30
_DIGITS = re.compile(r"\d+([.,]\d+)?")


class Tally(NamedTuple):
    """How many of a row's cells in the columns of values are such values, and how many are not."""

    values: int
    words: int

    @property
    def is_data(self) -> bool:
        return self.values > self.words


class TopRows:
    """A row is named by its place in `rows`. `width` is the number of cells in a row of data."""

    def __init__(self, rows: Sequence[Row], width: int) -> None:
        self.rows, self.width = rows, width
        self._kind_of = lru_cache(maxsize=None)(kind_of)
        self.filled = [place for place, row in enumerate(rows) if any(map(str.strip, row))]
        full = [place for place in self.filled if len(rows[place]) == width]
        # Rows that are surely data, since they lie well below the top.
        self.body = full[len(full) // 3 or 1 :][-_ROWS_JUDGED:] or full
        half = _COLUMNS_JUDGED // 2
        self.judged = sorted({*range(min(half, width)), *range(max(width - half, 0), width)})
        # The columns that hold numbers, dates or booleans, and which of these.
        self.valued: dict[int, str] = {}
        # How many of the judged columns hold anything.
        self.used = 0
        for column in self.judged:
            kinds = Counter(self._kind_of(rows[place][column]) for place in reversed(self.body))
            self.used += any(rows[place][column].strip() for place in self.body)
            del kinds["missing"]
            if kinds and (kind := kinds.most_common(1)[0][0]) != "word":
                self.valued[column] = kind

    def cells(self, place: int) -> dict[int, str]:
        """A row's filled cells in the judged columns."""
        row = self.rows[place]
        return {c: cell for c in self.judged if c < len(row) and (cell := row[c].strip())}

    def numbers(self, place: int) -> Numbers:
        return numbers_in(self.cells(place).items())

    def below(self, place: int) -> list[int]:
        return [other for other in self.body if other > place]

    def tally(self, place: int) -> Tally:
        cells = self.cells(place)
        found = [(self._kind_of(cells[c]), kind) for c, kind in self.valued.items() if c in cells]
        values = sum(kind == wanted for kind, wanted in found)
        return Tally(values, sum(kind != "missing" for kind, _ in found) - values)

    def is_full(self, place: int) -> bool:
        return 2 * len(self.cells(place)) > self.used

    def is_wide(self, place: int) -> bool:
        """Whether a row has about a cell for each column, as names do and titles do not."""
        if sum(bool(cell.strip()) for cell in self.rows[place]) == 1 and self.width > 1:
            return self.used <= 2 and len(self.rows[place]) == self.width
        return 2 * len(self.cells(place)) >= self.used

    def is_labelled_like_data(self, place: int) -> bool:
        """Whether a row's labels come again further down, but for their digits, as S1 in S2."""
        below = [self.rows[other] for other in self.below(place)]
        again = [
            any(
                shape_of(other[column]) == shape_of(cell)
                for other in below
                if other != self.rows[place]
            )
            for column, cell in self.cells(place).items()
            if column not in self.valued
        ]
        return 2 * sum(again) > len(again)


def numbers_in(cells: Iterable[tuple[int, str]]) -> Numbers:
    """The numbers among a row's cells, by their column."""
    found = {column: readings_of(cell) for column, cell in cells}
    return {column: min(ways.values(), key=abs) for column, ways in found.items() if ways}


def readings_of(cell: str) -> dict[str, float]:
    """A cell's number under each decimal mark that can read it. Of 5.3 ± 0.2, that is the 5.3."""
    if found := numbers.readings(cell):
        return found
    parts = measurements.split(cell)
    return numbers.readings(parts.number) if parts and not parts.unit else {}


def shape_of(cell: str) -> str:
    """The same for S1 and S20."""
    return _DIGITS.sub("0", cell.strip())


def count_names(row: Row) -> int:
    return len({cell.strip() for cell in row} - {""})
