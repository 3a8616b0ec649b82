"""Find numbers that stand for "missing", such as -200 or 9999.

A real extreme must stay, so a sentinel has to look like one, lie far from all other values in
several columns, and be an ordinary value in few. Zero never is one.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from fewdim.findings import Finding, finding
from fewdim.schema.arrow import is_numeric, read_array
from fewdim.schema.cell import listed
from fewdim.schema.columns import Column

_CUSTOMARY = re.compile(r"-9|-?(99+(\.9+)?|999\.25|7777*7|8888*8|3276[78]|65535|.*e\+3[0-8])")
_FEWEST_OTHERS = 4


@dataclass
class _Sighting:
    """A value as the lowest or highest of a column."""

    place: int
    count: int
    # Its distance from the other values, in lengths of their range.
    distance: float
    has_other_sign: bool

    @property
    def apart(self) -> bool:
        return self.distance > 1 or self.has_other_sign


def mark_sentinels(
    columns: list[Column], arrays: list[pa.ChunkedArray], findings: list[Finding]
) -> list[Column]:
    """The columns with their sentinels. One may hide another, as -9999 hides -999."""
    marked = _mark_extremes(columns, arrays, findings)
    return marked if marked == columns else _mark_extremes(marked, arrays, findings)


def _mark_extremes(
    columns: list[Column], arrays: list[pa.ChunkedArray], findings: list[Finding]
) -> list[Column]:
    columns = list(columns)
    extremes = defaultdict(list)
    for place, values in enumerate(map(_suspects, columns, arrays)):
        for value in values:
            extremes[value].append(place)
    for value, places in extremes.items():
        if len(places) == 1 and not _is_customary(value):
            continue
        seen = [_sight(value, place, arrays[place], columns[place]) for place in places]
        apart = [sighting.place for sighting in seen if sighting.apart]
        names = [columns[place].name for place in apart]
        if _is_sentinel(value, seen):
            for place in apart:
                columns[place] = replace(
                    columns[place], sentinels=(*columns[place].sentinels, value)
                )
            findings.append(
                finding(
                    "sentinel",
                    f"{value:g} lies far from all other values "
                    f"and is read as missing in {listed(names)}. "
                    "To keep it, set the option 'sentinels' to false.",
                    columns=names,
                )
            )
        elif _is_customary(value) and any(s.distance > 3 and s.count > 1 for s in seen):
            findings.append(
                finding(
                    "possible_sentinel",
                    f"{value:g} lies far from all other values in {listed(names)}. "
                    "If it means missing, give it in the option 'missing'.",
                    columns=names,
                )
            )
    return columns


def _suspects(column: Column, array: pa.ChunkedArray) -> set[float]:
    """Those of a column's two extremes that someone might choose to mean missing."""
    if column.type != "number":
        return set()
    chunks = array.chunks if is_numeric(array) else [read_array(array, column)]
    parts = [np.asarray(chunk) for chunk in chunks if len(chunk)]
    if column.sentinels:
        parts = [np.where(np.isin(part, column.sentinels), np.nan, part) for part in parts]
    ends = {float(end.reduce([end.reduce(part) for part in parts])) for end in (np.fmin, np.fmax)}
    return {end for end in ends if _is_customary(end) or (abs(end) >= 99 and end % 1 == 0)}


def _is_customary(value: float) -> bool:
    return bool(_CUSTOMARY.fullmatch(f"{value:.12g}"))


def _sight(value: float, place: int, array: pa.ChunkedArray, column: Column) -> _Sighting:
    values = read_array(array, column)
    others = values[np.isfinite(values) & ~np.isin(values, [value, *column.sentinels])]
    count = int(np.count_nonzero(values == value))
    if not len(others):
        return _Sighting(place, count, 0, value < 0)
    low, high = float(others.min()), float(others.max())
    # Beside two or three levels, any value is far.
    varied = len(np.unique(others[:: len(others) // 1000 + 1])) >= _FEWEST_OTHERS
    distance = max(low - value, value - high) / (high - low) if varied else 0
    return _Sighting(place, count, distance, value < 0 <= low)


def _is_sentinel(value: float, seen: list[_Sighting]) -> bool:
    if 2 * sum(sighting.apart for sighting in seen) <= len(seen):
        return False
    far = [sighting for sighting in seen if sighting.distance > 1]
    recurring = [sighting for sighting in far if sighting.count > 1]
    if _is_customary(value):
        return len(far if value < 0 else recurring) >= (1 if value <= -999 else 2)
    if value < 0:
        return sum(s.distance > 2 and (s.has_other_sign or s.count > 1) for s in far) >= 2
    return sum(sighting.distance > 20 for sighting in recurring) >= 3
