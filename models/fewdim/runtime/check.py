"""The monitor's whole verdict on some rows: statistics, limits and each column's contribution."""

import numpy as np
from numpy.typing import NDArray

from fewdim.arrays import Flags, Floats
from fewdim.errors import InputError
from fewdim.reports.predictions import Contribution
from fewdim.runtime.answer import Answer
from fewdim.runtime.model import Model
from fewdim.runtime.monitor import STATISTICS

TOP_COLUMNS = 10


def check_block(
    model: Model, features: Floats, past: int, false_alarms: float | None, top: int
) -> Answer:
    """The first `past` rows get no answer. They are there for a dynamic monitor to look back on."""
    monitor = model.monitor
    assert monitor
    if top < 0:
        raise InputError(f"`top` counts columns, so it cannot be {top}.")
    limits = monitor.limits * (1 if false_alarms is None else monitor.limit_factor(false_alarms))
    encoded = model.encoder(features)
    statistics = monitor.statistics(encoded).clip(0)
    score = (statistics / limits).max(axis=1)

    # A row with little left to judge is unusual for that reason, however well it was filled in.
    gaps = np.isnan(features)
    missing = gaps.mean(axis=1) / monitor.most_missing
    is_too_empty = missing > np.maximum(score, 1)
    score[is_too_empty] = missing[is_too_empty]

    names = STATISTICS[: len(limits)]
    by_row = {"unusual": score > 1, "score": score, **dict(zip(names, statistics.T, strict=True))}
    if monitor.ranges:
        by_row["component"] = monitor.ranges(encoded).argmax(axis=1)
    shares = _shares_by_input(model, encoded, gaps, is_too_empty) if top else encoded[:, :0]
    by_row["contributions"] = _largest(shares, [column.name for column in model.inputs], top)
    overall = {
        "limits": dict(zip(names, limits.tolist(), strict=True)),
        "false_alarms": false_alarms or monitor.false_alarms,
    }
    return Answer("check", {name: values[past:] for name, values in by_row.items()}, overall)


def _shares_by_input(model: Model, encoded: Floats, gaps: Flags, is_too_empty: Flags) -> Floats:
    """(rows, inputs). An input's lags and categories count together."""
    assert model.monitor
    sources = model.lag_features.sources
    blame, totals = model.monitor.blame(encoded), np.zeros((len(model.inputs), len(encoded)))
    np.add.at(totals, sources[model.encoder.features[: blame.shape[1]]], blame.T)
    if is_too_empty.any():
        missing = np.zeros_like(totals)
        np.add.at(missing, sources, gaps.T)
        totals[:, is_too_empty] = missing[:, is_too_empty]
    return np.asarray((totals / np.maximum(totals.sum(axis=0), 1e-300)).T)


def _largest(shares: Floats, names: list[str], top: int) -> NDArray[np.object_]:
    """For each row, a list of its `top` contributions."""
    places = np.argsort(-shares, axis=1, kind="stable")[:, :top]
    rows = zip(places.tolist(), np.take_along_axis(shares, places, 1).tolist(), strict=True)
    lists = (
        [Contribution(column=names[place], share=share) for place, share in zip(*row, strict=True)]
        for row in rows
    )
    return np.fromiter(lists, object, len(shares))
