"""Finds the columns that a setting names."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from fnmatch import translate

from fewdim.errors import InputError
from fewdim.schema.columns import Column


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
