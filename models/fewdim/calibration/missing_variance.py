"""Measures how far answers stray when cells are missing, so that intervals can allow for it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fewdim.arrays import Flags, Floats
from fewdim.numerics.ridge import fit_ridge
from fewdim.runtime.encoder import Encoder
from fewdim.runtime.imputer import Imputer, MissingVariance
from fewdim.runtime.intervals import Intervals

ROWS, SAMPLE_CELLS = 100, 30_000
# A wider table has its columns blanked in groups, which then share one figure.
MAX_GROUPS, MAX_CELLS = 60, 300_000
# These shares of the cells are blanked to see what gaps do together.
SCATTERED = (0.1, 0.25, 0.5, 1.0)
MIN_REAL_GAPS = 10
# The half width of a 90% interval, in deviations of a Gaussian.
DEVIATIONS = 1.645


def fit_missing_variance(
    network: Callable[[Floats], Floats],
    encoder: Encoder,
    features: Floats,
    intervals: Intervals,
    held_out: tuple[Floats, Floats],
) -> MissingVariance:
    """What a gap adds to an error is how far it moves the prediction.

    `held_out` has the rows' out-of-fold predictions and their targets.
    """
    rng, width = np.random.default_rng(0), features.shape[1]
    some = features[rng.permutation(len(features))[: min(ROWS, 20 + SAMPLE_CELLS // width)]]
    encoded, present = encoder(some), ~np.isnan(some)
    whole = network(encoded)
    unit = intervals.quantile(0.9) / DEVIATIONS + 1e-100

    def moves(blank: Flags) -> Floats:
        return ((network(encoder(np.where(blank, np.nan, some))) - whole) / unit) ** 2

    groups = np.arange(width) % np.clip(MAX_CELLS // some.size, 4, MAX_GROUPS)
    each = np.zeros((width, whole.shape[1]))
    for group in np.unique(groups):
        members = groups == group
        each[members] = moves(members).sum(axis=0) / max(1, present[:, members].sum())

    # A network learns what a common gap means, so its real errors there can be much smaller.
    outputs, actual = held_out
    real = np.isnan(features)
    real_counts = real.sum(axis=1)
    misses, spreads = np.abs(actual - outputs) / (unit * DEVIATIONS), intervals.spread(outputs)
    for feature in np.flatnonzero(real.sum(axis=0) >= MIN_REAL_GAPS):
        rows = real[:, feature]
        needed = np.quantile(np.nan_to_num(misses[rows] ** 2 - spreads[rows] ** 2), 0.9, axis=0)
        each[feature] = needed.clip(0) / real_counts[rows].mean()

    coded = ~np.isin(np.arange(width), encoder.numbers)
    gaps = MissingVariance(coded, each, np.zeros((width + 1, len(unit))), encoder.imputer)
    if encoder.imputer:
        gaps.slopes = _slopes(encoder.imputer, encoded[:, : len(encoder.numbers)], whole / unit)

    # What is still unexplained is put down to the number of gaps.
    counts, beyond = [max(1.0, np.quantile(real_counts, 0.9))], [np.zeros_like(unit)]
    for share in SCATTERED:
        blank = present & (rng.random(some.shape) < share)
        if (count := (blank | ~present).mean() * width) > counts[-1]:
            counts.append(count)
            beyond.append((moves(blank) - gaps.added(1.0 * blank)).mean(axis=0).clip(0))
    together = [np.interp(np.arange(width + 1), counts, one) for one in np.transpose(beyond)]
    return replace(gaps, together=np.column_stack(together))


def _slopes(imputer: Imputer, numbers: Floats, answers: Floats) -> Floats:
    """Times the deviation of the imputer's noise, which its precision leaves out."""
    x = imputer.scale(numbers)
    noise = np.mean(imputer.precision(x) ** 2 / imputer.diagonal)
    weight = fit_ridge(x, answers, np.ones(len(x))).layer.weight
    return np.ascontiguousarray(weight.T * np.sqrt(noise))
