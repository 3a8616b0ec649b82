"""The 95% range of each headline score."""

from collections.abc import Sequence

import numpy as np
from scipy.stats import binomtest

from fewdim.arrays import Floats, Ints
from fewdim.evaluation.scored import Scored
from fewdim.reports.scores import Confidence, Range, Scores
from fewdim.schema.columns import Column

DRAWS = 1000
MIN_CLUSTERS, MAX_CLUSTERS = 4, 200
TAILS = (0.025, 0.975)


def add_confidence(
    scores: Scores, scored: Scored, groups: Ints, targets: Sequence[Column], widening: float = 1.0
) -> None:
    """Each of several targets gets ranges of its own, since their errors have different units."""
    scores["confidence"] = confidence(scored, groups, widening)
    if scores["task"] == "regression" and len(targets) > 1:
        scores["confidence"].update({"rmse": None, "mae": None})
        for place, target in enumerate(targets):
            if (known := ~np.isnan(scored.actual[:, place])).any():
                own = Scored(scored.actual[known, place, None], scored.outputs[known, place, None])
                ranges = confidence(own, groups[known], widening)
                scores["per_target"][target.name]["confidence"] = ranges


def confidence(scored: Scored, groups: Ints, widening: float = 1.0) -> Confidence:
    """A bootstrap that draws whole groups, since rows that resemble each other err together.

    `widening` stretches each loss's draws about their centre, for doubt that the rows do not show.
    """
    if len(groups) < MIN_CLUSTERS:
        if scored.chosen is None:
            return Confidence(rmse=None, mae=None, r2=None)
        return Confidence(accuracy=None, log_loss=None)
    if len(np.unique(groups)) < MIN_CLUSTERS:
        groups = np.arange(len(groups))  # Too few to draw from. A finding says so.
    clusters = np.unique(groups, return_inverse=True)[1] % MAX_CLUSTERS
    count = clusters.max() + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), DRAWS)

    def means(values: Floats) -> Floats:
        """(columns, draws), over the rows that have a value."""
        columns = values.reshape(len(values), -1).T
        columns = columns[~np.isnan(columns).all(axis=1)]
        sums = [draws @ np.bincount(clusters, np.nan_to_num(column)) for column in columns]
        sizes = [draws @ np.bincount(clusters, ~np.isnan(column)) for column in columns]
        return np.asarray(sums / np.maximum(sizes, 1))

    def losses(values: Floats) -> Floats:
        drawn = means(values)
        centre = drawn.mean(axis=1, keepdims=True) + 1e-300
        return np.asarray(centre * (drawn / centre) ** widening)

    if scored.chosen is not None:
        low, high = _ends(1 - losses(1.0 - scored.hits).clip(max=1))
        # The bootstrap sees no doubt in a perfect score, and Wilson's interval does.
        wilson = binomtest(int(scored.hits.sum()), len(groups)).proportion_ci(method="wilson")
        accuracy = [min(low, float(wilson.low)), max(high, float(wilson.high))]
        return Confidence(accuracy=accuracy, log_loss=_ends(losses(scored.log_losses)))
    misses = scored.outputs - scored.actual
    centred = scored.actual - np.ma.masked_invalid(scored.actual).mean(axis=0).filled(0)
    mse, variance = losses(misses**2), means(centred**2) - means(centred) ** 2
    ranges = Confidence(rmse=_ends(np.sqrt(mse)), mae=_ends(losses(np.abs(misses))))
    varied = (variance > 1e-9 * variance.mean(axis=1, keepdims=True)).all(axis=0)
    if varied.any():
        ranges["r2"] = _ends(1 - mse[:, varied] / variance[:, varied])
    return ranges


def _ends(draws: Floats) -> Range:
    return [float(end) for end in np.quantile(draws.mean(axis=0), TAILS)]
