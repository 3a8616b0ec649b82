"""Finds the columns that a setting names, and tells an identifier from a measurement."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from fnmatch import translate

import numpy as np

from fewdim.arrays import Floats
from fewdim.errors import InputError
from fewdim.schema.columns import Column

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|idx|rowid|uid)$|^id[\W_]|^unnamed|^index$)|[a-z](Id|ID)$")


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
    cells = cells[~np.isnan(cells)]
    rows = len(cells)
    if column.type != "number" or rows < 10:
        return False
    steps = np.diff(cells)
    if (steps > 0).all() or (steps < 0).all():
        # A designed series of settings is short, and seconds since 1970 are huge.
        even = np.isclose(steps, np.median(steps), rtol=1e-3, atol=0).mean() > 0.9
        if (even and rows >= 200) or cells.min() > 1e8:
            return True
    if (cells % 1).any():
        return False
    counts, span = np.unique(cells, return_counts=True)[1], np.ptp(cells) + 1
    if _ID_NAME.search(column.name) and len(counts) > min(0.4 * rows, 50):
        return True
    # Each number of a range, the same few times over: samples numbered with their replicates.
    if len(counts) == span >= 30 and counts.min() == counts.max() <= 5:
        return True
    # Measurements in so narrow a range would coincide by chance, and these do not.
    repeats = rows - len(counts)
    return bool(repeats <= rows / 20 and rows**2 / (2 * span) >= 5 + 10 * repeats)
