"""Finds mistyped cells. One is enough to bend a whole model, since errors are squared.

There is one rule. A few cells are wild if they miss by far more than any other in their column,
and the rest of their rows does not bear them out. An input misses its column's median, and a
target misses a linear fit on the inputs.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import comb
from scipy.stats import skew

from fewdim import rules
from fewdim.arrays import Flags, Floats, Ints
from fewdim.numerics.axes import principal_axes
from fewdim.numerics.scaling import sorted_columns, standardiser
from fewdim.training.checks.signals import SIGNAL_VALUES, some_columns
from fewdim.training.problem import Problem

FEWEST_ROWS = 30
# More far cells in a column are a state of the process, which a network can learn.
MOST_IN_COLUMN = 3
# Beyond this skew a positive column has far values by nature, which its logarithm takes in.
SKEWED = 1.5
# Rows bear far cells out if they stand out so much that chance would do it less often than this.
# The second figure holds if they lead a column outright, which is all that a short table can show.
CHANCE, CHANCE_OF_LEADERS = 0.02, 0.1
SAMPLE_ROWS, MAX_COMPONENTS = 1000, 25


@dataclass(frozen=True)
class WildCell:
    row: int  # of the problem
    column: int  # a feature, or a target


def wild_inputs(problem: Problem) -> list[WildCell]:
    if len(problem) < FEWEST_ROWS:
        return []
    cells = []
    for feature in _long_tailed(problem).tolist():
        rows = np.flatnonzero(~np.isnan(problem.features[:, feature]))
        values = problem.features[rows, feature]
        far = _far(values, lambda values: values - np.median(values))
        if len(far) and not _stand_out(far, np.nan_to_num(problem.y[rows])):
            cells += [WildCell(row, feature) for row in rows[far].tolist()]
    return cells


def wild_targets(problem: Problem) -> list[WildCell]:
    if problem.classes:
        return []
    cells = []
    for target, y in enumerate(problem.y.T):
        rows = np.flatnonzero(~np.isnan(y))
        if len(rows) >= FEWEST_ROWS:
            far = _wild_target_rows(problem.encoded, rows, y[rows])
            cells += [WildCell(row, target) for row in rows[far].tolist()]
    return cells


def _wild_target_rows(encoded: Floats, rows: Ints, y: Floats) -> Ints:
    x = some_columns(encoded)
    scores = _components(x, rows)
    far = _far(y, lambda y: _misses(scores, y))
    if not len(far) or _stand_out(far, encoded[rows]):
        return far[:0]
    squares = np.vecdot(scores, scores)
    distances = squares - 2 * scores[far] @ scores.T
    distances[np.arange(len(far)), far] = np.inf
    # Extreme inputs may well give an extreme target, and so may a state that recurs.
    is_extreme = squares[far] > 3 * scores.shape[1] + 6
    return np.asarray(far[~is_extreme & ~np.isin(distances.argmin(axis=1), far)])


def _long_tailed(problem: Problem) -> Ints:
    """The finely measured features whose ends are far enough out to deserve a closer look."""
    columns = sorted_columns(problem.features)
    known = (~np.isnan(columns)).sum(axis=1)
    places = np.array([MOST_IN_COLUMN + 0 * known, known // 2, known - 1 - MOST_IN_COLUMN])
    low, median, high = np.take_along_axis(columns.T, places.clip(0), 0)
    reach = np.maximum(
        np.fmax.reduce(problem.features) - median, median - np.fmin.reduce(problem.features)
    )
    is_fine = (np.diff(columns, axis=1) > 0).sum(axis=1) >= SIGNAL_VALUES
    is_number = np.array([column.type == "number" for column in problem.columns])
    is_long = reach > rules.WILD_GAP * np.maximum(high - median, median - low)
    return np.flatnonzero(is_number & is_fine & is_long & (known >= FEWEST_ROWS))


def _far(values: Floats, misses: Callable[[Floats], Floats]) -> Ints:
    far = _beyond_gap(misses(values), rules.WILD_GAP)
    rest = np.delete(values, far)
    if len(far) and values.min() >= 0 and np.ptp(rest) and skew(rest - rest.min()) > SKEWED:
        logs = np.log(values + (values.min() == 0) * np.median(rest[rest > 0]))
        far = np.intersect1d(far, _beyond_gap(misses(logs), rules.WILD_GAP / 2))
    return far if np.ptp(rest) else far[:0]


def _beyond_gap(misses: Floats, gap: float) -> Ints:
    misses = np.abs(misses)
    worst = np.argpartition(-misses, np.arange(MOST_IN_COLUMN + 1))[: MOST_IN_COLUMN + 1]
    # Rounding error is no miss.
    gaps = np.flatnonzero(misses[worst[:-1]] > gap * misses[worst[1:]] + 1e-9)
    return worst[: gaps.max(initial=-1) + 1]


def _stand_out(far: Ints, others: Floats) -> bool:
    """Whether these rows also lead another column, at either end, by more than chance."""
    chosen = others[far]
    leaders = np.minimum(
        (others >= chosen.min(axis=0)).sum(axis=0), (others <= chosen.max(axis=0)).sum(axis=0)
    ).min(initial=len(others))
    chance = 2 * others.shape[1] * comb(leaders, len(far)) / comb(len(others), len(far))
    return bool(others.size and chance < (CHANCE if leaders > len(far) else CHANCE_OF_LEADERS))


def _components(x: Floats, rows: Ints) -> Floats:
    """Whitened, and led by a column of ones."""
    sample = x[rows[:: len(rows) // SAMPLE_ROWS + 1]]
    spread = 1 / standardiser(sample).weight[0]
    axes = principal_axes(sample / spread)
    count = axes.count(min(MAX_COMPONENTS, len(sample) // 6, 3_000_000 // len(x) + 1))
    weight = axes.directions(count).T / np.sqrt(axes.variances[:count]) / spread[:, None]
    scores = (x @ weight)[rows] - sample.mean(axis=0) @ weight
    return np.column_stack([np.ones(len(rows)), scores])


def _misses(scores: Floats, y: Floats) -> Floats:
    """From a line that is fitted twice, the second time without the rows that it missed most."""
    y = (y - np.median(y)) / (y.std() + 1e-300)
    used: Flags = np.arange(len(y)) % (len(y) // SAMPLE_ROWS + 1) == 0
    misses = y - scores @ np.linalg.lstsq(scores[used], y[used])[0]
    used[np.argpartition(-np.abs(misses), MOST_IN_COLUMN)[:MOST_IN_COLUMN]] = False
    return np.asarray(y - scores @ np.linalg.lstsq(scores[used], y[used])[0])
