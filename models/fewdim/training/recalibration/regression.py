"""Moves a regression model's level and interval width to where a few fresh labels put them."""

from dataclasses import replace

import numpy as np

from fewdim.arrays import Flags, Floats, Ints
from fewdim.evaluation.labelled import time_warnings
from fewdim.evaluation.metrics import score
from fewdim.evaluation.scored import Scored
from fewdim.reports.scores import Recalibration
from fewdim.runtime.intervals import Intervals, beyond_largest
from fewdim.runtime.model import Model
from fewdim.runtime.predictor import Predictor
from fewdim.schema.columns import Cells

MIN_ROWS = 3
# Of rows in time order, this many are always used.
LATEST_ROWS = 24
# Against narrowing, the old width counts as this many rows.
OLD_WIDTH_ROWS = 2
# A label this many typical misses from the others' is a slip of the pen.
SLIP = 12


def recalibrate_regression(
    predictor: Predictor, cells: Cells, before: Scored, rows: Ints, usable: Ints
) -> tuple[Model, Recalibration]:
    model, old = predictor.model, predictor.model.intervals
    assert old
    slips = _slips(before.take(usable), old)
    before = before.take(usable[~slips])
    is_untimed = cells.times is not None and np.count_nonzero(~np.isnan(cells.times)) < 2
    if predictor.metrics["validation"]["type"] == "ordered" and not is_untimed:
        before = before.take(_latest(before.actual - before.outputs))
    misses, count = before.actual - before.outputs, len(before.actual)

    # A mean miss no larger than its own standard error is noise, and would only do harm.
    mean, doubt = misses.mean(axis=0), misses.var(axis=0, ddof=1) / count
    trust = (1 - doubt / (mean**2 + 1e-300)).clip(0)
    shift = trust * mean
    # Each row is judged by the shift that the other rows would have given.
    unseen = before.outputs + trust * (count * mean - misses) / (count - 1)
    scores = np.abs(before.actual - unseen) / old.spread(before.outputs, before.doubt)
    widening = _widening(scores * np.sqrt(1 + _wander(misses)), old)
    new = replace(
        old,
        offset=old.offset + shift,
        knots=old.knots + shift,
        spreads=old.spreads * widening,
        floor=np.where(before.actual.min(axis=0) < 0, -np.inf, old.floor),
    )

    model = replace(model, intervals=new)
    unseen = np.maximum(unseen, new.floor)
    result: Recalibration = {
        "rows": count,
        "ignored_rows": sorted(rows[usable[slips]].tolist()),
        "offset": shift.tolist(),
        "widening": widening.tolist(),
        "before": score(model, before),
        "after": score(model, Scored.of(model, unseen, before.actual, before.doubt)),
        "warnings": time_warnings(predictor, cells),
    }
    return model, result


def _latest(misses: Floats) -> Ints:
    """The rows since the level last moved: twice as many for as long as the earlier half agrees."""
    count = LATEST_ROWS
    while count < len(misses):
        later, earlier = misses[-count:], misses[-2 * count : -count]
        doubt = later.var(axis=0, ddof=1) * (1 / count + 1 / len(earlier))
        if ((later.mean(axis=0) - earlier.mean(axis=0)) ** 2 > 4 * doubt).any():
            break
        count *= 2
    return np.arange(len(misses))[-count:]


def _wander(misses: Floats) -> Floats:
    """The share of the misses' variance that is a moving level, which will move as far again."""
    apart = misses - misses.mean(axis=0)
    linked = (apart[1:] * apart[:-1]).sum(axis=0) / ((apart**2).sum(axis=0) + 1e-300)
    return np.asarray(linked.clip(0))


def _widening(scores: Floats, old: Intervals) -> Floats:
    count = len(scores)
    # Under nine rows, even the largest score falls short of 90%.
    beyond = max(1.0, beyond_largest(count, old.level))
    reach = beyond * np.quantile(scores, old.level, axis=0, method="weibull")
    needed = np.maximum(reach / (old.quantile(old.level) + 1e-300), 0.1)
    return np.asarray(np.maximum(needed, needed ** (count / (count + OLD_WIDTH_ROWS))))


def _slips(scored: Scored, intervals: Intervals) -> Flags:
    misses = scored.actual - scored.outputs
    apart = np.abs(misses - np.median(misses, axis=0))
    expected = intervals.spread(scored.outputs, scored.doubt) * intervals.quantile(0.9)
    far = (apart > SLIP * np.maximum(np.median(apart, axis=0), expected)).any(axis=1)
    # More than a tenth of the labels is a change in the process.
    are_few = far.sum() <= max(1, len(far) // 10) and len(far) > MIN_ROWS
    return np.asarray(far & are_few)
