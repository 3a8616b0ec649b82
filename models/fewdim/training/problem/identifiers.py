"""Tells a row number, a key or a clock from a measurement.

The column alone cannot decide, since a temperature ramp counts up just as a row number does. A
column that looks like a counter stays if the target follows it, unless the rows were only sorted
by the target.
"""

import re

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.stats import f as f_distribution

from fewdim.arrays import Floats, Ints
from fewdim.schema.columns import Column
from fewdim.schema.names import names_an_identifier

FEWEST_ROWS = 10
# A designed series of settings is shorter than a clock.
FEWEST_TICKS = 200
# The target follows a column if a smooth curve in it explains this share of what the other inputs
# leave, or this share of all its variance, and chance would hardly do so.
SHARE_OF_REST, SHARE_OF_ALL, CHANCE = 0.1, 0.5, 0.001
CURVE_DEGREE = 6
MAX_OTHER_INPUTS = 200
# A target with no more values than this is compared class by class.
MAX_CLASSES = 30

_CLOCK_NAME = re.compile(r"(?i)time|stamp|epoch|unix|date|^ts?$")
_SETTING_NAME = re.compile(
    r"(?i)temp|dose|conc|press|speed|load|volt|age\b|cycle|year|[(\[].+[)\]]"
)


def looks_like_counter(column: Column, cells: Floats) -> bool:
    """Whether the values tell rows apart, as those of an id or a clock do."""
    cells = cells[~np.isnan(cells)]
    rows = len(cells)
    if column.type != "number" or rows < FEWEST_ROWS:
        return False
    steps = np.diff(cells)
    if (steps > 0).all() or (steps < 0).all():
        is_even = np.isclose(steps, np.median(steps), rtol=1e-3, atol=0).mean() > 0.9
        if (is_even and rows >= FEWEST_TICKS) or _is_unix_time(column, cells):
            return True
    if (cells[:FEWEST_TICKS] % 1).any() or (cells % 1).any():
        return False
    counts, span = np.unique(cells, return_counts=True)[1], np.ptp(cells) + 1
    if names_an_identifier(column.name) and len(counts) > min(0.4 * rows, 50):
        return True
    # Each number from the start, the same few times over: samples numbered with their replicates.
    if len(counts) == span >= 30 and counts.min() == counts.max() <= 5 and _starts_count(cells):
        return True
    # Measurements in so narrow a range would coincide by chance, and these do not.
    repeats = rows - len(counts)
    return bool(repeats <= rows / 20 and rows**2 / (2 * span) >= 5 + 10 * repeats)


def is_followed_by_target(column: Column, cells: Floats, others: Floats, y: Floats) -> bool:
    """For a column that looks like a counter. `others` are the other inputs; `y` the targets."""
    if names_an_identifier(column.name) or _is_unix_time(column, cells):
        return False
    return any(_follows(column, cells, others, target) for target in y.T)


def _follows(column: Column, cells: Floats, others: Floats, target: Floats) -> bool:
    rows = np.flatnonzero(~np.isnan(cells) & ~np.isnan(target))
    rows = rows[np.argsort(cells[rows], kind="stable")]
    if len(rows) < FEWEST_ROWS or np.ptp(target[rows]) == 0 or np.ptp(cells[rows]) == 0:
        return False
    x, values = cells[rows], np.unique(target[rows])
    has_classes = len(values) <= min(MAX_CLASSES, len(rows) / 3)
    y = (target[rows, None] == values if has_classes else target[rows, None]).astype(float)
    y -= y.mean(axis=0)
    rest, used = _left_by(others, rows, y)
    if _is_sorted(target[rows], has_classes) and not _SETTING_NAME.search(column.name):
        # A sorted table numbers its rows by the target. A ramp may cross a threshold just as
        # cleanly, but then it starts anywhere, and no other input tells the target.
        is_told_by_others = _is_explained(y, rest, used, len(rows), SHARE_OF_REST)
        if not (cells[rows] % 1).any() and (_starts_count(cells) or is_told_by_others):
            return False
    degree = min(CURVE_DEGREE, len(rows) // FEWEST_ROWS)
    curve = legvander(2 * (x - x[0]) / np.ptp(x) - 1, degree)
    return _is_explained(y, _residuals(curve, y), degree, len(rows), SHARE_OF_ALL) or _is_explained(
        rest, _residuals(curve, rest), degree, len(rows) - used, SHARE_OF_REST
    )


def _left_by(others: Floats, rows: Ints, y: Floats) -> tuple[Floats, int]:
    """What a linear fit on the other inputs leaves of `y`, and how many of them it used."""
    most = min(MAX_OTHER_INPUTS, len(rows) // 4)
    x = others[np.ix_(rows, np.arange(0, others.shape[1], others.shape[1] // most + 1))]
    known = ~np.isnan(x)
    x = np.where(known, x - np.nansum(x, axis=0) / known.sum(axis=0).clip(1), 0)
    return _residuals(x / (np.abs(x).max(axis=0, initial=0) + 1e-300), y), x.shape[1]


def _residuals(x: Floats, y: Floats) -> Floats:
    return np.asarray(y - x @ np.linalg.lstsq(x, y)[0]) if x.size else y


def _is_explained(before: Floats, after: Floats, terms: int, rows: int, share: float) -> bool:
    """An F test of a fit with so many `terms`, which must also explain `share` of the variance."""
    total, left, free = float((before**2).sum()), float((after**2).sum()), rows - terms - 1
    if not terms or left > (1 - share) * total or not total:
        return False
    ratio = (total - left) / terms / (max(left, 1e-300) / free)
    return bool(f_distribution.sf(ratio, terms, free) < CHANCE)


def _is_sorted(target: Floats, has_classes: bool) -> bool:
    """Whether the classes come in about one run each, or the values rise by random steps."""
    steps = np.diff(target)
    if has_classes:
        return bool(np.count_nonzero(steps) < 2 * (len(np.unique(target)) - 1))
    gaps = np.diff(np.unique(target))
    is_smooth = np.median(np.abs(np.diff(gaps))) < np.median(gaps) / 2
    return bool(((steps >= 0).all() or (steps <= 0).all()) and not is_smooth)


def _starts_count(cells: Floats) -> bool:
    """At 0 or 1, at 101, or at a number such as 2024001 that is far larger than the count."""
    first, span = np.nanmin(cells), np.nanmax(cells) - np.nanmin(cells)
    return bool(first == 0 or first % 100 == 1 or first % 1000 == 0 or first > 100 * span)


def _is_unix_time(column: Column, cells: Floats) -> bool:
    return bool(_CLOCK_NAME.search(column.name) and np.fmin.reduce(cells) > 1e8)
