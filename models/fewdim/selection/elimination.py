"""Recursive elimination: fits a model, drops the columns that it uses least, and fits again."""

from collections.abc import Callable, Sequence

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.numerics.ridge import fit_ridge
from fewdim.selection.base import Candidates

TREES, TREE_ROWS = 24, 1500
# A split is the best of one random cut in each of this many columns.
TREE_COLUMNS = 200


def by_ridge(candidates: Candidates, counts: Sequence[int]) -> list[Ints]:
    """Keeps columns that repeat each other, which averages out their noise. It suits genes."""
    subsets = []
    for count in reversed(counts):
        candidates = _eliminate(candidates, count, _ridge_use, kept=0.5)
        subsets.append(np.unique(candidates.sources))
    return subsets[::-1]


def by_trees(candidates: Candidates, counts: Sequence[int]) -> list[Ints]:
    """Finds columns that act through a curve, a step, or only together."""
    candidates = _eliminate(candidates, 2 * counts[-1], _tree_use, kept=0.1)
    ranked = candidates.best(_tree_use(candidates), counts[-1])
    return [ranked[:count] for count in counts]


def _eliminate(
    candidates: Candidates, count: int, use: Callable[[Candidates], Floats], kept: float
) -> Candidates:
    while (left := candidates.count) > count:
        candidates = candidates.only(candidates.best(use(candidates), max(count, int(left * kept))))
    return candidates


def _ridge_use(candidates: Candidates) -> Floats:
    fit = fit_ridge(candidates.x, candidates.y, np.ones(len(candidates.x)))
    return np.asarray((fit.layer.weight**2).sum(axis=1))


def _tree_use(candidates: Candidates) -> Floats:
    from sklearn.ensemble import ExtraTreesRegressor  # Slow to import, and seldom needed.

    some = slice(None, None, len(candidates.x) // TREE_ROWS + 1)
    x, y = candidates.x[some], candidates.y[some]
    forest = ExtraTreesRegressor(
        TREES, min_samples_leaf=3, max_features=min(x.shape[1], TREE_COLUMNS), random_state=0
    )
    return np.asarray(forest.fit(x, y[:, 0] if y.shape[1] == 1 else y).feature_importances_)
