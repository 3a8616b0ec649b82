"""95% confidence intervals for the headline scores."""

import numpy as np

from fewdim.arrays import Floats, Ints, Plain
from fewdim.evaluation.metrics import Scored

DRAWS = 1000
MIN_CLUSTERS, MAX_CLUSTERS = 4, 200
Z = 1.96


def confidence(scored: Scored, groups: Ints) -> Plain:
    """A bootstrap that draws whole groups, since rows that resemble each other err together."""
    if len(groups) < MIN_CLUSTERS:
        return dict.fromkeys(
            ["rmse", "mae", "r2"] if scored.chosen is None else ["accuracy", "log_loss"]
        )
    if len(np.unique(groups)) < MIN_CLUSTERS:
        groups = np.arange(len(groups))  # Too few to draw from. The model's notes say so.
    clusters = np.unique(groups, return_inverse=True)[1] % MAX_CLUSTERS
    count = clusters.max() + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), DRAWS)
    sizes = draws @ np.bincount(clusters)

    def means(values: Floats) -> Floats:
        """(columns, draws)"""
        columns = values.reshape(len(values), -1).T
        return np.array([draws @ np.bincount(clusters, column) / sizes for column in columns])

    if scored.chosen is not None:
        low, high = _ends(means(scored.hits.astype(float)))
        # The bootstrap sees no doubt in a perfect score, and Wilson's interval does.
        wilson = _wilson(float(scored.hits.mean()), len(groups))
        accuracy = [min(low, wilson[0]), max(high, wilson[1])]
        return {"accuracy": accuracy, "log_loss": _ends(means(scored.surprise))}
    misses, centred = scored.outputs - scored.actual, scored.actual - scored.actual.mean(axis=0)
    mse, variance = means(misses**2), means(centred**2) - means(centred) ** 2
    intervals = {"rmse": _ends(np.sqrt(mse)), "mae": _ends(means(np.abs(misses)))}
    varied = (variance > 1e-9 * scored.actual.var(axis=0)[:, None]).all(axis=0)
    if varied.any():
        intervals["r2"] = _ends(1 - mse[:, varied] / variance[:, varied])
    return intervals


def _ends(draws: Floats) -> list[float]:
    return [float(end) for end in np.quantile(draws.mean(axis=0), [0.025, 0.975])]


def _wilson(share: float, rows: int) -> tuple[float, float]:
    centre = (share + Z**2 / (2 * rows)) / (1 + Z**2 / rows)
    half = Z * (share * (1 - share) / rows + Z**2 / (4 * rows**2)) ** 0.5 / (1 + Z**2 / rows)
    return max(centre - half, 0.0), min(centre + half, 1.0)
