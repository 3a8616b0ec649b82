"""Which columns a fit uses."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from fnmatch import translate

import numpy as np

from fewdim.arrays import Floats
from fewdim.errors import InputError
from fewdim.tables.schema import Column

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|index|idx|rowid|uid)$|^id[\W_]|^unnamed)|[a-z](Id|ID)$")


def find(name: str, columns: Sequence[Column], setting: str) -> Column:
    for column in columns:
        if column.name == name:
            return column
    names = [column.name for column in columns]
    close = get_close_matches(name, names, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"The columns are {listed(names)}."
    raise InputError(f"`{setting}` names {name!r}, which matches no column. {hint}")


def match(patterns: Iterable[str], columns: Sequence[Column], setting: str) -> list[Column]:
    """The columns that any name or pattern covers, in the table's order."""
    names, matched = {column.name for column in columns}, set()
    for pattern in patterns:
        if pattern in names:
            matched.add(pattern)
        else:
            # Brackets are common in names, so only * and ? are special.
            glob = translate(pattern.replace("[", "[[]"))
            matched |= set(filter(re.compile(glob).match, names)) or {
                find(pattern, columns, setting).name
            }
    return [column for column in columns if column.name in matched]


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more


def is_identifier(column: Column, cells: Floats) -> bool:
    """A row number, a clock or a key: it tells rows apart, and says nothing about new ones."""
    if column.type != "number" or len(cells) < 10:
        return False
    steps = np.diff(cells)
    if (steps > 0).all() or (steps < 0).all():
        even = np.isclose(steps, np.median(steps), rtol=1e-3, atol=0).mean() > 0.9
        if column.whole or even:
            return True
    if not column.whole:
        return False
    if _ID_NAME.search(column.name):
        return len(np.unique(cells)) > 0.8 * len(cells)
    # A shuffled row number still takes each value of its range once.
    return bool(np.ptp(cells) == len(cells) - 1 and len(np.unique(cells)) == len(cells))
