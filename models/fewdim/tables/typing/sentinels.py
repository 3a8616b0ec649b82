"""Find numbers that stand for "missing", such as -200 or 9999.

A sentinel is the lowest or highest value of its column, lies apart from the other values, and
recurs. A value that another column explains, such as the price of the top tier, is never one.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewdim.arrays import LARGEST, Flags, Floats
from fewdim.findings import Finding, finding
from fewdim.schema.arrow import is_numeric, min_max, read_array
from fewdim.schema.cell import listed
from fewdim.tables.guesses import guessed
from fewdim.tables.typing.draft import Draft

_CUSTOMARY = re.compile(
    r"-[19]|-9\.9+|-?(99+(\.9+)?|\d999|999\.25|7777*7|8888*8|3276[78]|65535|.*e\+3[0-8])"
)
# Some files have one for each reason why a value is missing, and then none is far from the rest.
_REASON_CODES = [-digit * ones for digit in (7, 8, 9) for ones in (11, 111, 1111, 11111)]
# Beside two or three levels, any value is far.
_FEWEST_OTHERS = 4
_MOST_SETTINGS = 12
_ROWS_SAMPLED = 1000
# In a single column, this many ranges away: -99 from temperatures of -10 to 10, and 9999 from
# percentages. A high value needs more, since long tails are common there.
_FAR, _VERY_FAR = 2, 10
# How many columns are asked for an explanation, and how unlikely it must be by chance.
_MOST_EXPLAINERS = 100
_CHANCE = 0.05


@dataclass(eq=False)
class _Extreme:
    """A value as the lowest or highest of a column, beside the column's other values."""

    value: float
    draft: Draft

    def __post_init__(self) -> None:
        values = _values(self.draft)
        self.rows: Flags = values == self.value
        self.count = int(np.count_nonzero(self.rows))
        others = values[np.isfinite(values) & ~self.rows]
        if self.value in _REASON_CODES:
            others = others[~np.isin(others, _REASON_CODES)]
        some = others[:: len(others) // _ROWS_SAMPLED + 1]
        self._levels = np.unique(some)
        # Such as the temperatures of a storage trial, among which -80 is one more setting.
        self.has_settings = len(self._levels) <= min(_MOST_SETTINGS, len(some) / 2)
        self._low, self._high = others.min(initial=np.inf), others.max(initial=-np.inf)
        self.is_only_negative = bool(self.value < 0 <= self._low)

    @cached_property
    def distance(self) -> float:
        """From the other values, in lengths of their range."""
        is_marker = self.value <= -9 and _looks_like_marker(self.value)
        if len(self._levels) < (2 if is_marker else _FEWEST_OTHERS):
            return 0
        gap = max(self._low - self.value, self.value - self._high)
        return float(gap / (self._high - self._low))

    @property
    def is_apart(self) -> bool:
        """A marker need not be far if it is the one negative value, unless it is the next step."""
        if self.distance > 1:
            return True
        if not (self.distance and self.is_only_negative and _looks_like_marker(self.value)):
            return False
        return bool(self._low - self.value > 3 * np.diff(self._levels).min())


def mark_sentinels(drafts: list[Draft]) -> list[Finding]:
    """Give the columns their sentinels. It looks again, as -9999 may hide -999."""
    findings: dict[str, Finding] = {}
    pending = [draft for draft in drafts if draft.column.type == "number"]
    for _ in range(3):
        by_value = defaultdict(list)
        for draft in pending:
            for value in _suspects(draft):
                by_value[value].append(draft)
        for value, holders in by_value.items():
            if found := _judge(value, [_Extreme(value, draft) for draft in holders], drafts):
                findings[found["message"]] = found
        pending = [draft for draft in pending if draft.column.sentinels]
    return list(findings.values())


def _judge(value: float, extremes: list[_Extreme], drafts: list[Draft]) -> Finding | None:
    """Mark `value` as missing where the evidence bears that out, and say what was decided."""
    apart = [extreme for extreme in extremes if extreme.is_apart]
    if not any(extreme.draft.allows("sentinel") for extreme in apart):
        return None
    # A quality flag explains -999 too, and that does not make it a reading.
    is_marker = value < 0 and _looks_like_marker(value)
    holders = {extreme.draft for extreme in extremes}
    others = [draft for draft in drafts if draft not in holders]
    is_missing = _is_sentinel(value, apart, len(extremes)) and (
        is_marker or not _is_explained(_rows_of(apart), others)
    )
    if is_missing and value < -1:  # It is missing also where too little else is left to judge by.
        apart = [e for e in extremes if e.is_apart or e.is_only_negative]
    apart = [extreme for extreme in apart if extreme.draft.allows("sentinel")]
    names, rows = [extreme.draft.name for extreme in apart], np.flatnonzero(_rows_of(apart))
    message = f"{value:g} lies apart from the other values of {listed(names)}"
    if is_missing:
        for extreme in apart:
            extreme.draft.set(sentinels=(*extreme.draft.column.sentinels, value))
        return guessed("sentinel", f"{message}, and is read as missing.", rows=rows, columns=names)
    recurs = any(extreme.count > 1 and not extreme.has_settings for extreme in apart)
    if is_marker or (recurs and value < 0) or (_is_customary(value) and len(rows) > 1):
        message += f", and is kept. If it means missing, set missing={names[0]}:{value:g}."
        return finding("possible_sentinel", message, rows=rows, columns=names)
    return None


def _rows_of(extremes: list[_Extreme]) -> Flags:
    return np.asarray(np.logical_or.reduce([extreme.rows for extreme in extremes]))


def _is_sentinel(value: float, apart: list[_Extreme], columns: int) -> bool:
    """`columns` have `value` as an extreme. In most of them it may be an ordinary value."""
    recurring = [extreme for extreme in apart if extreme.count > 1]
    furthest = max((e.distance for e in recurring if not e.has_settings), default=0)
    if abs(value) >= LARGEST and any(extreme.distance > LARGEST**0.5 for extreme in apart):
        return True  # An instrument's code for an overflow.
    if value > 0:
        return (value >= 999 and furthest > _VERY_FAR) or len(recurring) >= max(2, columns / 2)
    if (_is_customary(value) and value <= -999) or (_looks_like_marker(value) and furthest > _FAR):
        return True
    telling = [e for e in apart if _looks_like_marker(value) or not e.has_settings]
    if sum(extreme.count for extreme in telling if extreme.is_only_negative) > 1:
        return True
    return _looks_like_marker(value) and len(apart) >= max(2, columns / 2)


def _is_explained(rows: Flags, drafts: list[Draft]) -> bool:
    """Whether one of the columns singles out `rows`, more sharply than chance would."""
    usable = [draft for draft in drafts if draft.column.coded or draft.column.type == "number"]
    usable = usable[:_MOST_EXPLAINERS]
    count, picks = int(np.count_nonzero(rows)), np.arange(np.count_nonzero(rows))
    for draft in usable:
        values = _values(draft)
        own = values[rows]
        if np.isnan(own).any():
            continue
        # The rows that are like ours: of the same few levels, or as high, or as low.
        levels = np.unique(own)
        alike = [np.isin(values, levels)] if 2 * len(levels) <= count else []
        if not draft.column.coded:
            alike += [values >= levels[0], values <= levels[-1]]
        for size in map(np.count_nonzero, alike):
            chance = np.prod((size - picks) / (len(rows) - picks)) * len(alike) * len(usable)
            if size - count <= min(count, (len(rows) - count) / 4) and chance < _CHANCE:
                return True
    return False


def _suspects(draft: Draft) -> set[float]:
    """Those of a column's two extremes that someone might choose to mean missing."""
    if is_numeric(draft.array) and not draft.column.sentinels:
        ends = min_max(draft.array)
        some = read_array(draft.array[:_ROWS_SAMPLED], draft.column)
    else:
        some = _values(draft)
        ends = np.fmin.reduce(some), np.fmax.reduce(some)
    return {
        end
        for end in map(float, ends)
        if _is_customary(end)
        or (-np.inf < end < 0 and (end.is_integer() or not np.any((some < 0) & (some != end))))
    }


def _values(draft: Draft) -> Floats:
    values = read_array(draft.array, draft.column)
    sentinels = draft.column.sentinels
    return np.where(np.isin(values, sentinels), np.nan, values) if sentinels else values


def _is_customary(value: float) -> bool:
    return bool(_CUSTOMARY.fullmatch(f"{value:.12g}"))


def _looks_like_marker(value: float) -> bool:
    return _is_customary(value) or value % 100 == 0
