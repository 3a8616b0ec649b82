"""Rows between the header and the data that describe the columns: units, limits, a second axis."""

import re
from collections.abc import Sequence
from typing import Literal

from fewdim.schema.cell import normalise_label
from fewdim.schema.columns import ColumnType
from fewdim.schema.measurements import is_status_word
from fewdim.schema.units import is_unit
from fewdim.tables.grid import ReadRequest
from fewdim.tables.layout.axes import Numbers, is_second_axis
from fewdim.tables.layout.top import Row, TopRows

_MOST_ROWS = 12
# What the first cell of such a row says.
_CAPTION = re.compile(
    r"((\w+\.? ){0,2}(limits?|units?|uncertainty|guideline|specs?|specification|description)"
    r"|limit of \w+|l?lo[dqr]|[mi]?dl|m?rl|[pm]?ql|[lu][sc]l|uom|einheit|unité|\w+grenze"
    r"|(\w+ )?method( code)?|cas( n\w+)?|wave(length|number))s?\W*(\(.*\)|\[.*\]|\S*/\S*|pp[mb])?:?"
)
_BOUNDS = {"min": -1, "minimum": -1, "max": 1, "maximum": 1}
_TYPE_NAME = re.compile(
    r"(?i)(u?int(eger)?|float|double|real|num(ber|eric)|decimal|date(time)?)\d*"
)
_ORANGE_TYPES: dict[str, ColumnType | None] = {
    **dict.fromkeys(["c", "continuous", "numeric", "t", "time", ""]),
    **dict.fromkeys(["d", "discrete", "categorical"], "category"),
    **dict.fromkeys(["s", "string", "text"], "text"),
}
_ORANGE_ROLES = re.compile(r"(\s*\b(class|meta|ignore|weight|[cmiw]|\w+=\S*(\\ \S*)*)\b)*\s*")

Role = Literal["units", "numbers", "words"]


def describing_rows(top: TopRows, header: int, start: int, request: ReadRequest) -> list[int]:
    """The places of the rows from `start` on that come before the data."""
    if not request.options.allows("rows_below_header"):
        return []
    roles: dict[int, Role] = {}
    for place in [place for place in top.filled[:-1] if place >= start][:_MOST_ROWS]:
        role = _role(top, place, header)
        if role is None or (role == "numbers" and not request.can_warn):
            break
        roles[place] = role
    # Among rows sent to a model, words alone are more likely a mistake, which needs an error.
    return [] if request.expected and set(roles.values()) == {"words"} else list(roles)


def _role(top: TopRows, place: int, header: int) -> Role | None:
    if top.is_labelled_like_data(place):
        return None
    cells, tally = top.cells(place), top.tally(place)
    if _has_caption(top, place) and not any(_has_caption(top, p) for p in top.below(place)[-5:]):
        return "numbers" if tally.is_data else "units"
    if tally.is_data:
        own, below = top.numbers(place), [top.numbers(other) for other in top.below(place)]
        is_axis = is_second_axis(own, top.numbers(header), below)
        return "numbers" if is_axis or _is_bound(top.rows[place][0], own, below) else None
    if cells and not "".join(cells.values()).strip("-:=+ "):  # a line drawn below the names
        return "units" if top.valued and min(map(len, cells.values())) > 1 else None
    over_values = {column: cell for column, cell in cells.items() if column in top.valued}
    if tally.words and 2 * sum(_is_unit(cell) for cell in over_values.values()) > len(over_values):
        return "units"
    # Words of a sample come again further down, or are known as an instrument's status.
    is_status = any(map(is_status_word, over_values.values())) or any(
        top.rows[p][c].strip() == cell for p in top.below(place) for c, cell in over_values.items()
    )
    is_varied = len(set(over_values.values())) > max(1, len(over_values) / 2)
    return "words" if tally.words and not tally.values and is_varied and not is_status else None


def _is_bound(label: str, own: Numbers, below: list[Numbers]) -> bool:
    """Whether a row called Min or Max gives the ends of the instruments' ranges."""
    sign = _BOUNDS.get(normalise_label(label).rstrip(".:"))
    return sign is not None and all(
        sign * (own[column] - row[column]) >= 0 for row in below for column in own.keys() & row
    )


def _is_unit(cell: str) -> bool:
    return is_unit(cell) or cell == "-" or _TYPE_NAME.fullmatch(cell) is not None


def _has_caption(top: TopRows, place: int) -> bool:
    return is_caption(next(iter(top.cells(place).values()), ""))


def is_caption(cell: str) -> bool:
    """Whether a row's first cell says that the row is about the columns, as Unit and LOD do."""
    return _CAPTION.fullmatch(normalise_label(cell)) is not None


def orange_types(rows: Sequence[Row]) -> dict[int, ColumnType] | None:
    """The types that Orange's header declares: a row of names, one of types and one of roles."""
    if len(rows) < 4 or len(rows[1]) > len(rows[0]):
        return None
    types = [cell.strip() for cell in rows[1]]
    # A category may list its values in place of its type.
    named = [cell for cell in types if cell and " " not in cell]
    if not named or not all(cell in _ORANGE_TYPES for cell in named):
        return None
    if not all(map(_ORANGE_ROLES.fullmatch, rows[2])) or rows[1] in rows[3:]:
        return None
    roles = [cell.strip() for cell in rows[2] if cell.strip()]
    if len(roles) == len(types) and max(map(len, roles)) == 1:  # These are labels such as c and m.
        return None
    declared = {place: _ORANGE_TYPES.get(cell, "category") for place, cell in enumerate(types)}
    return {place: kind for place, kind in declared.items() if kind}
