"""Rows between the header and the data that describe the columns: units, limits, a second axis."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from fewdim.schema.cell import MARKERS, normalise_label
from fewdim.schema.columns import ColumnType
from fewdim.schema.measurements import is_status_word
from fewdim.schema.units import is_unit
from fewdim.tables.grid import ReadRequest
from fewdim.tables.layout.axes import Numbers, is_second_axis, lies_apart
from fewdim.tables.layout.top import Row, TopRows

_MOST_ROWS = 12
# What the first cell of such a row says: one of words, or one of figures.
_CAPTION = re.compile(r"(\w+\.? ){0,2}(units?|description)\W*|(uom|einheit|unité)\W*")
_CAPTION_OF_FIGURES = re.compile(
    r"((\w+\.? ){0,2}(limits?|uncertainty|guideline|specs?|specification)|(min|max)(imum)?|span"
    r"|limit of \w+|l?lo[dqr]|[mi]?dl|m?rl|[pm]?ql|[lu][sc]l|\w+grenze|channel"
    r"|(\w+ )?method( code)?|cas( n\w+)?|wave(length|number))s?\W*(\(.*\)|\[.*\]|\S*/\S*|pp[mb])?:?"
)
# A sample's cell, however it goes on: 5.8 mg/L, 5.1/5.3. A range describes a column.
_READING = re.compile(r"[<>~+-]? ?\d+[.,]\d++(?! ?(-|to|\.\.))")
_TYPE_NAME = re.compile(
    r"(?i)(u?int(eger)?|float|double|real|num(ber|eric)|decimal|date(time)?)\d*|\d+[snd]"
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
    return [] if request.answers_each and set(roles.values()) == {"words"} else list(roles)


def _role(top: TopRows, place: int, header: int) -> Role | None:
    if top.is_labelled_like_data(place):
        return None
    cells, tally = top.cells(place), top.tally(place)
    own, below = top.numbers(place), [top.numbers(other) for other in top.below(place)]
    captions = [_first_cell(top, other) for other in top.below(place)[-5:]]
    if is_caption(caption := _first_cell(top, place)) and not any(map(is_caption, captions)):
        if not tally.is_data:
            return "units"
        if gives_bounds(caption, own, below):
            return "numbers"
    if tally.is_data:
        return "numbers" if is_second_axis(own, top.numbers(header), below) else None
    if cells and not "".join(cells.values()).strip("-:=+ "):  # a line drawn below the names
        return "units" if top.valued and not MARKERS.issuperset(cells.values()) else None
    over_values = {column: cell for column, cell in cells.items() if column in top.valued}
    if any(map(_READING.match, over_values.values())):
        return None
    units = sum(map(_is_unit, over_values.values()))
    if tally.words and units > max(tally.values, len(over_values) / 3):
        return "units"
    # Words of a sample come again further down, or are known as an instrument's status.
    is_status = any(map(is_status_word, over_values.values())) or any(
        top.rows[p][c].strip() == cell for p in top.below(place) for c, cell in over_values.items()
    )
    is_varied = len(set(over_values.values())) > max(1, len(over_values) / 2)
    return "words" if tally.words and not tally.values and is_varied and not is_status else None


def gives_bounds(caption: str, own: Numbers, others: list[Numbers]) -> bool:
    """Whether a row's figures bear out a caption such as LOD or Max."""
    needed = 2 if normalise_label(caption).startswith(("min", "max")) else 1  # Max may be a name.
    is_captioned = _CAPTION_OF_FIGURES.fullmatch(normalise_label(caption)) is not None
    is_unlike = lies_apart(own, others) or _lies_to_one_side(own, others)
    return is_captioned and len(own) >= needed and is_unlike


def _lies_to_one_side(own: Numbers, others: list[Numbers]) -> bool:
    """Whether most figures are below most of their column's values, or most are above them."""
    columns = {place: [row[place] for row in others if place in row] for place in own}
    ranks = [np.mean(np.less(values, own[place])) for place, values in columns.items() if values]
    low, high = sum(rank <= 1 / 3 for rank in ranks), sum(rank >= 2 / 3 for rank in ranks)
    return bool(max(low, high) > len(ranks) * 2 / 3)


def _is_unit(cell: str) -> bool:
    return is_unit(cell) or cell == "-" or _TYPE_NAME.fullmatch(cell) is not None


def _first_cell(top: TopRows, place: int) -> str:
    return next(iter(top.cells(place).values()), "")


def is_caption(cell: str) -> bool:
    """Whether a row's first cell says that the row is about the columns, as Unit and LOD do."""
    return any(each.fullmatch(normalise_label(cell)) for each in (_CAPTION, _CAPTION_OF_FIGURES))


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
