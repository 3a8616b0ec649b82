"""Permutation importance by original column."""

from collections.abc import Callable

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.reports import ColumnImportance
from fewdim.schema.columns import Column

# Wider tables are shuffled in runs of neighbouring columns, which then share one figure.
MAX_SHUFFLES = 100


def importance(
    loss: Callable[[Floats], Floats], features: Floats, sources: Ints, inputs: list[Column]
) -> list[ColumnImportance]:
    """How much the rows' `loss` rises when a column and its lags are shuffled. Largest first."""
    order = np.roll(np.arange(len(features)), len(features) // 2)
    base, shuffled = loss(features), features.copy()
    rises, doubts = np.zeros((2, len(inputs)))
    for run in np.array_split(np.arange(len(inputs)), min(len(inputs), MAX_SHUFFLES)):
        moved = np.flatnonzero((sources >= run[0]) & (sources <= run[-1]))
        shuffled[:, moved] = features[order[:, None], moved]
        each = (loss(shuffled) - base) / len(run)
        rises[run], doubts[run] = each.mean(), each.std() / np.sqrt(len(each))
        shuffled[:, moved] = features[:, moved]
    # A rise that chance could explain earns no share, or noise would top a list of small effects.
    clear = np.where(rises > 2 * doubts, rises, 0.0)
    shares = clear / (clear.sum() or 1.0)
    return [
        {"column": inputs[k].name, "importance": float(rises[k]), "share": float(shares[k])}
        for k in np.lexsort((-rises, -clear)).tolist()
    ]


def dominant(ranked: list[ColumnImportance]) -> list[str]:
    """The one or two columns that carry most of the score, in a table that has several more."""
    if len(ranked) >= 3 and ranked[0]["share"] >= (0.5 if len(ranked) >= 6 else 0.9):
        return [ranked[0]["column"]]
    if len(ranked) >= 8 and ranked[0]["share"] + ranked[1]["share"] >= 0.75:
        return [each["column"] for each in ranked[:2]]
    return []
