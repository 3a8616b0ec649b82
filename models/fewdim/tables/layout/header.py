"""Find the names and the first row of data among the top rows of a text file or a sheet."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from fewdim.errors import InputError
from fewdim.findings import Finding, finding
from fewdim.schema import spectra
from fewdim.schema.cell import kind_of, listed
from fewdim.schema.columns import ColumnType
from fewdim.schema.names import normalise_name
from fewdim.tables.grid import Grid, ReadRequest
from fewdim.tables.guesses import guessed
from fewdim.tables.layout.axes import is_axis, is_lone_axis
from fewdim.tables.layout.descriptions import describing_rows, orange_types
from fewdim.tables.layout.top import Row, TopRows, count_names


@dataclass
class Header:
    # Places among the rows given, from 0.
    row: int | None
    first_data: int
    # Blank if the table has no header.
    names: list[str]
    findings: list[Finding] = field(default_factory=list)
    # On rows of numbers that were left out, which a reply must mention.
    left_out: list[Finding] = field(default_factory=list)
    declared: dict[int, ColumnType] = field(default_factory=dict)

    def grid(self, arrays: list[pa.ChunkedArray], **read: object) -> Grid:
        """The grid of the columns below this header."""
        read["header"] = 0 if self.row is None else self.row + 1
        return Grid(self.names, arrays, read, self.findings, self.left_out, self.declared)


def find_header(rows: Sequence[Row], width: int, request: ReadRequest) -> Header:
    """`width` is the number of cells in a row of data; a title may have any number."""
    given = request.options.header
    if given == 0:
        return Header(None, 0, [""] * width)
    if given and given > len(rows):
        raise InputError(f"The option 'header' is {given}, but the table has no such row.")
    top = TopRows(rows, width)
    if not top.filled:
        raise InputError("The table is empty.")
    if given:
        return Header(given - 1, given, list(rows[given - 1]), title_findings(rows[: given - 1]))
    if request.options.transpose:  # Its names are in a column.
        start = _first_row_of_table(top)
        return Header(None, start, [""] * width, title_findings(rows[:start]))
    if request.options.allows("rows_below_header") and (declared := orange_types(rows)) is not None:
        message = "Rows 2 and 3 are read as Orange's types and roles of the columns."
        return Header(0, 3, list(rows[0]), [guessed("rows_below_header", message)], [], declared)
    row = _holding(top, [column.name for column in request.expected])
    if row is None and len(spectra.axis_of(request.expected)) >= spectra.FEWEST_POINTS:
        row = _holding_another_grid(top)
    if row is None:
        row = _likeliest_header(top, len(request.expected))
    if row is None:
        return without_names(rows, _first_row_of_table(top), width)
    header = Header(row, row + 1, list(rows[row]))
    first = _add_group_names(header, top)
    header.findings += title_findings(rows[:first])
    if top.tally(row).is_data:
        message = f"The numbers in row {row + 1} are read as names. If they are data, set header=0."
        header.findings.append(finding("numbers_as_names", message))
    if described := describing_rows(top, row, header.first_data, request):
        header.first_data = described[-1] + 1
        texts = _as_texts([rows[place] for place in described])
        message = f"Left out below the header, as they describe the columns: {listed(texts, 3)}."
        has_numbers = any(top.tally(place).is_data for place in described)
        found = guessed("rows_below_header", message, rows=[0])
        (header.left_out if has_numbers else header.findings).append(found)
    return header


def without_names(rows: Sequence[Row], start: int, width: int) -> Header:
    """The header of a table that starts at once with its data."""
    titles = title_findings(rows[:start])
    message = "No row of names was found, so every row is data. The option 'header' names one."
    return Header(
        None, start if titles else 0, [""] * width, [*titles, finding("no_header", message)]
    )


def title_findings(rows: Sequence[Row]) -> list[Finding]:
    if texts := _as_texts(rows):
        message = f"Left out above the table: {listed(texts, 3)}. To keep such rows, set 'header'."
        return [finding("title_rows", message)]
    return []


def _as_texts(rows: Sequence[Row]) -> list[str]:
    return [text for row in rows if (text := " ".join(" ".join(row).split()))]


def _holding(top: TopRows, names: Sequence[str]) -> int | None:
    """The first row with most of a model's column names."""
    wanted = set(map(normalise_name, names))
    for place in top.filled if wanted else ():
        if 2 * len(wanted.intersection(map(normalise_name, top.rows[place]))) > len(wanted):
            return place
    return None


def _holding_another_grid(top: TopRows) -> int | None:
    """The first row, if it is an axis. It is no spectrum, even if it has a model's width."""
    place = _first_row_of_table(top)
    rows = [top.rows[each] for each in top.filled if each >= place][:2]
    found = ([at for cell in row if (at := spectra.position_of(cell)) is not None] for row in rows)
    first, *below = map(np.array, found)
    if not (below and spectra.is_axis(first) and first.min() >= spectra.LOWEST_UNNAMED_AXIS):
        return None
    is_like_the_next = spectra.is_axis(below[0]) and below[0].max() > first.min()
    return None if is_like_the_next else place


def _likeliest_header(top: TopRows, expected: int) -> int | None:
    """The fullest row above the data that has words where the data has values.

    `expected` is the number of a model's columns, none of whose names the file has.
    """
    data = _first_data(top)
    candidates = [
        place
        for place in top.filled
        if place <= data
        and (tally := top.tally(place)).words > tally.values
        and top.is_wide(place)
        and not (top.is_labelled_like_data(place) or _is_preamble(top, place, data))
    ]
    best = max(candidates, key=lambda place: _rank(top, place, data), default=None)
    if best is not None and count_names(top.rows[best]) >= top.width - 1:
        return best
    first = _first_row_of_table(top) if best is None else data
    if expected != top.width and _is_axis(top, first, for_model=bool(expected)):
        return first
    return first if best is None and _is_names(top, first) else best


def _first_data(top: TopRows) -> int:
    """The first of three consecutive rows of data."""
    run: list[int] = []
    for place in top.filled:
        run = [*run, place] if top.tally(place).is_data and top.is_full(place) else []
        if len(run) == 3:
            break
    return run[0] if run else top.filled[-1]


def _first_row_of_table(top: TopRows) -> int:
    """The first row that is not a title."""
    data = _first_data(top)
    for place in top.filled:
        row = top.rows[place]
        is_title = top.used > 1 and count_names(row[1:]) == 0 and kind_of(row[0]) == "word"
        if is_title and len(row) == top.width and top.is_labelled_like_data(place):
            return place
        has_width = len(row) == top.width or top.is_wide(place)
        if has_width and not (is_title or _is_preamble(top, place, data)):
            return place
    return top.filled[0]


def _is_preamble(top: TopRows, place: int, data: int) -> bool:
    """Whether a row is prose or a setting, which a blank line or more prose parts from the data."""
    row = top.rows[place]
    if kind_of(row[0]) != "word" or (len(row) == top.width and not _is_remark(row)):
        return False
    return any(
        not count_names(top.rows[other])
        or (len(top.rows[other]) != top.width and not top.tally(other).is_data)
        for other in range(place + 1, data)
    ) and (_is_remark(row) or not _has_a_name_for_each(top, row))


def _is_remark(row: Row) -> bool:
    return row[0].lstrip().startswith("#") or row[0].rstrip().endswith((":", "="))


def _has_a_name_for_each(top: TopRows, row: Row) -> bool:
    return len(row) == top.width or count_names(row) == top.width


def _rank(top: TopRows, place: int, data: int) -> tuple[bool, int, bool, int]:
    row, names = top.rows[place], count_names(top.rows[place])
    fits = len(row) == top.width or abs(names - top.width) <= 1
    blank_rows = len(set(range(place, data)).difference(top.filled))
    return fits, min(names, top.width), not _is_remark(row), -blank_rows


def _is_names(top: TopRows, place: int) -> bool:
    """Whether a row is names though no column of values says so."""
    words = all(kind_of(cell) in ("word", "missing") for cell in top.cells(place).values())
    is_alone = place == top.filled[-1]
    return words and (is_alone or not top.valued) and not top.is_labelled_like_data(place)


def _is_axis(top: TopRows, place: int, for_model: bool) -> bool:
    if not (below := top.below(place)):
        worded = "word" in map(kind_of, top.cells(place).values())
        return not for_model and is_lone_axis(top.numbers(place), worded)
    worded = top.tally(place).words > 0
    others = list(map(top.numbers, below))
    return not top.is_labelled_like_data(place) and is_axis(top.numbers(place), others, worded)


def _add_group_names(header: Header, top: TopRows) -> int:
    """Complete the names from a second row, as in "Inlet" above "pH". Returns the first of both."""
    row, names = header.first_data - 1, [name.strip() for name in header.names]
    has_repeats = count_names(names) < sum(map(bool, names))
    if row - 1 in top.filled and count_names(above := top.rows[row - 1]) > 1:
        is_groups = len(above) <= len(names) and not _is_remark(above)
        if is_groups and (joined := _joined(above, names, prefix=has_repeats)):
            return _rename(header, joined, row - 1)
    if row + 1 in top.filled[:-1] and len(below := top.rows[row + 1]) == len(names):
        has_gaps = any(
            cell.strip() and not name for name, cell in zip(names[1:], below[1:], strict=True)
        )
        tally = top.tally(row + 1)
        is_names = tally.words and not tally.values and not top.is_labelled_like_data(row + 1)
        if (
            (has_repeats or has_gaps)
            and is_names
            and (joined := _joined(names, below, prefix=True))
        ):
            header.first_data += 1
            return _rename(header, joined, row)
    return row


def _joined(upper: Row, lower: Row, prefix: bool) -> list[str] | None:
    """The lower names, completed by the upper ones, if that changes them and makes them differ."""
    upper = [*map(str.strip, upper), *[""] * (len(lower) - len(upper))]
    groups = list(upper)
    for place in range(1, len(groups)):
        groups[place] = groups[place] or groups[place - 1]
    names = [
        (f"{group} {name}".strip() if prefix and name != above else name) if name else above
        for above, group, name in zip(upper, groups, map(str.strip, lower), strict=True)
    ]
    differ = count_names(names) == sum(map(bool, names))
    return names if differ and names != [name.strip() for name in lower] else None


def _rename(header: Header, names: list[str], first: int) -> int:
    header.names = names
    message = (
        f"The names are put together from rows {first + 1} and {first + 2}: "
        f"{listed(filter(None, names))}. The option 'header' names a single row."
    )
    header.findings.append(finding("two_header_rows", message))
    return first
