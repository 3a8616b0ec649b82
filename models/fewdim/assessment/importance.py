"""Permutation importance by original column."""

from collections.abc import Callable

import numpy as np

from fewdim.arrays import Floats, Ints, Plain
from fewdim.tables.schema import Column

# Wider tables are shuffled in runs of neighbouring columns, which then share one figure.
MAX_SHUFFLES = 100


def importance(
    loss: Callable[[Floats], float], features: Floats, sources: Ints, inputs: list[Column]
) -> list[Plain]:
    """How much `loss` rises when a column, with all its lags, is shuffled. Largest first."""
    order = np.roll(np.arange(len(features)), len(features) // 2)
    base, rises, shuffled = loss(features), np.zeros(len(inputs)), features.copy()
    for run in np.array_split(np.arange(len(inputs)), min(len(inputs), MAX_SHUFFLES)):
        moved = np.flatnonzero((sources >= run[0]) & (sources <= run[-1]))
        shuffled[:, moved] = features[order[:, None], moved]
        rises[run] = (loss(shuffled) - base) / len(run)
        shuffled[:, moved] = features[:, moved]
    shares = rises.clip(0) / (rises.clip(0).sum() or 1.0)
    return [
        {"column": inputs[k].name, "importance": float(rises[k]), "share": float(shares[k])}
        for k in np.argsort(-rises, kind="stable").tolist()
    ]


def dominant(ranked: list[Plain]) -> list[str]:
    """The one or two columns that carry most of the score, in a table that has several more."""
    if len(ranked) >= 3 and ranked[0]["share"] >= (0.5 if len(ranked) >= 6 else 0.9):
        return [ranked[0]["column"]]
    if len(ranked) >= 8 and ranked[0]["share"] + ranked[1]["share"] >= 0.75:
        return [each["column"] for each in ranked[:2]]
    return []
