"""Finds the columns that a setting names."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from fnmatch import translate
from typing import NoReturn

import numpy as np

from fewdim.errors import InputError
from fewdim.schema.columns import Column
from fewdim.schema.spectra import axis_of, describe_axis, names_in_range


def find(name: str, columns: Sequence[Column], setting: str) -> Column:
    for column in columns:
        if column.name == name:
            return column
    names = [column.name for column in columns]
    close = get_close_matches(name, names, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"The columns are {listed(names)}."
    raise InputError(f"`{setting}` names {name!r}, which matches no column. {hint}")


def match(patterns: Iterable[str], columns: Sequence[Column], setting: str) -> list[Column]:
    """The columns that any name, pattern or range covers, in the table's order."""
    names, matched = {column.name for column in columns}, set()
    for pattern in patterns:
        if pattern in names:
            matched.add(pattern)
        elif (covered := names_in_range(pattern, names)) is not None:
            matched |= set(covered or _refuse_range(pattern, columns, setting))
        else:
            # Brackets are common in names, so only * and ? are special.
            glob = translate(pattern.replace("[", "[[]"))
            matched |= set(filter(re.compile(glob).match, names)) or {
                find(pattern, columns, setting).name
            }
    return [column for column in columns if column.name in matched]


def _refuse_range(pattern: str, columns: Sequence[Column], setting: str) -> NoReturn:
    axis = np.array(list(axis_of(columns).values()))
    has = f"The table has {describe_axis(axis)}" if len(axis) else "No column is named by a number"
    raise InputError(f"`{setting}` names the range {pattern!r}, which holds no column. {has}.")


def listed(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(repr, names[:most])) + more
