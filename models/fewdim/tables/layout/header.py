"""Find the names and the first row of data among the top rows of a text file or a sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fewdim.errors import InputError
from fewdim.findings import Finding, finding
from fewdim.schema import numbers
from fewdim.schema.cell import kind_of, listed, normalise_label
from fewdim.schema.names import normalise_name
from fewdim.tables.grid import ReadRequest
from fewdim.tables.layout.axes import is_axis

Row = Sequence[str]

_COLUMNS_JUDGED = 60
_ROWS_JUDGED = 30
_UNIT = re.compile(
    r"[(\[].*[)\]]|(?!n/a).{0,8}[/%°µμ²³Ω$€£].{0,8}|[-:=]+|[kmcnu]?(m|g|l|s|v|a|w|j|pa|hz|wh|mol|bar)"
    r"|[cfkhnt]|hpa|psi|pp[mb]|rpm|deg ?[cf]?|min|sec|db|lbs?|ft|in|mph|usd|eur|years?|days?|units?"
)


@dataclass
class Header:
    # Places among the rows given, from 0.
    row: int | None
    first_data: int
    findings: list[Finding] = field(default_factory=list)

    @property
    def number(self) -> int:
        """As the option `header` counts."""
        return 0 if self.row is None else self.row + 1


def find_header(rows: Sequence[Row], width: int, request: ReadRequest) -> Header:
    """`width` is the number of cells in a row of data; a title may have any number."""
    given = request.options.header
    if given == 0:
        return Header(None, 0)
    if given and given > len(rows):
        raise InputError(f"The option 'header' is {given}, but the table has no such row.")
    top = _Top(rows, width)
    if not top.filled:
        raise InputError("The table is empty.")
    row = given - 1 if given else top.holding(request.expected)
    if row is None:
        row = top.likeliest_header()
    if row is None:
        start = top.first_full()
        note = "No row of names was found, so every row is data. The option 'header' names one."
        return Header(
            None,
            start,
            [*_left_out("title_rows", rows[:start], "above the table"), finding("no_header", note)],
        )
    header = Header(row, row + 1, _left_out("title_rows", rows[:row], "above the header"))
    if not given and top.tally(row).is_data:
        header.findings.append(
            finding(
                "numbers_as_names",
                f"The numbers in row {row + 1} are read as names. "
                "If they are data, set 'header' to 0.",
            )
        )
    if not given and top.is_units(row + 1, sure=bool(request.expected)):
        header.first_data += 1
        header.findings += _left_out(
            "rows_below_header", rows[row + 1 : row + 2], "below the header, as units"
        )
    return header


def _left_out(code: str, rows: Sequence[Row], where: str) -> list[Finding]:
    texts = [text for row in rows if (text := " ".join(" ".join(row).split()))]
    return [finding(code, f"Left out {where}: {listed(texts, 3)}.")] if texts else []


class _Tally(NamedTuple):
    """How many of a row's cells in the columns of values are such values, and how many are not."""

    values: int
    words: int

    @property
    def is_data(self) -> bool:
        return self.values > self.words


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
            kinds = Counter(kind_of(rows[place][column]) for place in reversed(self.body))
            self.used += any(rows[place][column].strip() for place in self.body)
            del kinds["missing"]
            if kinds and (kind := kinds.most_common(1)[0][0]) != "word":
                self.valued[column] = kind

    def holding(self, names: Sequence[str]) -> int | None:
        """The first row with most of a model's column names."""
        wanted = set(map(normalise_name, names))
        for place in self.filled if wanted else ():
            if 2 * len(wanted.intersection(map(normalise_name, self.rows[place]))) > len(wanted):
                return place
        return None

    def likeliest_header(self) -> int | None:
        """The fullest row above the data that has words where the data has values."""
        candidates = []
        run: list[int] = []  # Three rows of data in a row end the search.
        for place in self.filled:
            tally = self.tally(place)
            if tally.words > tally.values and self._is_wide(place) and not self._recurs(place):
                candidates.append(place)
            run = [*run, place] if tally.is_data and self._is_full(place) else []
            if len(run) == 3:
                break
        data = run[0] if run else self.filled[-1]
        best = max(candidates, key=lambda place: self._rank(place, data), default=None)
        if best is not None and _count_names(self.rows[best]) >= self.width - 1:
            return best
        first = self.first_full() if best is None else data
        return first if self._is_axis(first) or (best is None and self._is_names(first)) else best

    def first_full(self) -> int:
        """The first row that is not a title."""
        for place in self.filled:
            row = self.rows[place]
            is_title = self.used > 1 and _count_names(row[1:]) == 0 and kind_of(row[0]) == "word"
            if not is_title and (len(row) == self.width or self._is_wide(place)):
                return place
        return self.filled[0]

    def is_units(self, place: int, sure: bool) -> bool:
        """Whether a row holds units. Unless we must be `sure`, other words may do."""
        if place not in self.filled[:-1] or self._recurs(place) or self.tally(place).values:
            return False
        cells = dict(zip(self.judged, self._cells(place), strict=False))
        over_values = [cell for column, cell in cells.items() if cell and column in self.valued]
        labelled = any(cell for column, cell in cells.items() if column not in self.valued)
        if not self.tally(place).words:
            return bool(over_values) and not "".join(cells.values()).strip("-")
        units = sum(bool(_UNIT.fullmatch(normalise_label(cell))) for cell in over_values)
        return 2 * units > len(over_values) or not (sure or labelled or len(set(over_values)) < 2)

    def tally(self, place: int) -> _Tally:
        row = self.rows[place]
        found = [(kind_of(row[c]), kind) for c, kind in self.valued.items() if c < len(row)]
        values = sum(kind == wanted for kind, wanted in found)
        return _Tally(values, sum(kind != "missing" for kind, _ in found) - values)

    def _is_names(self, place: int) -> bool:
        """Whether a row is names though no column of values says so."""
        words = all(kind_of(cell) in ("word", "missing") for cell in self._cells(place))
        return words and (place == self.filled[-1] or not self.valued) and not self._recurs(place)

    def _is_axis(self, place: int) -> bool:
        below = [self._numbers(other) for other in self.body if other > place]
        worded = self.tally(place).words > 0
        return not self._recurs(place) and is_axis(self._numbers(place), below, worded)

    def _cells(self, place: int) -> list[str]:
        row = self.rows[place]
        return [row[column].strip() for column in self.judged if column < len(row)]

    def _is_full(self, place: int) -> bool:
        return 2 * sum(map(bool, self._cells(place))) > self.used

    def _is_wide(self, place: int) -> bool:
        """Whether a row has about a cell for each column, as names do and titles do not."""
        count = sum(bool(cell.strip()) for cell in self.rows[place])
        if count == 1 and self.width > 1:
            return self.used <= 2 and len(self.rows[place]) == self.width
        return 2 * sum(map(bool, self._cells(place))) >= self.used

    def _rank(self, place: int, data: int) -> tuple[bool, int, bool, int]:
        row, names = self.rows[place], _count_names(self.rows[place])
        fits = len(row) == self.width or abs(names - self.width) <= 1
        is_remark = row[0].lstrip().startswith("#") or row[0].rstrip().endswith(":")
        blank_rows = len(set(range(place, data)).difference(self.filled))
        return fits, min(names, self.width), not is_remark, -blank_rows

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


def _count_names(row: Row) -> int:
    return len({cell.strip() for cell in row} - {""})
