"""Fits an encoder, with an imputer if some columns can be told from the others."""

from collections.abc import Sequence

import numpy as np

from fewdim.arrays import Floats
from fewdim.numerics.axes import principal_axes
from fewdim.numerics.scaling import standardiser
from fewdim.runtime.encoder import Encoder
from fewdim.runtime.imputer import Imputer
from fewdim.schema.columns import Column

SAMPLE_ROWS, SAMPLE_CELLS = 2000, 1_000_000
MAX_COMPONENTS = 32
# Gaps in the training rows blur the axes, which a few refits on the filled rows clear.
REFITS = 8
# The share of a column's variance that the others may leave unexplained.
MAX_UNEXPLAINED = 0.25


def fit_encoder(features: Floats, columns: Sequence[Column]) -> Encoder:
    encoder = Encoder.fit(features, columns)
    if len(encoder.numbers) < 2:
        return encoder
    wanted = min(SAMPLE_ROWS, SAMPLE_CELLS // len(encoder.numbers) + 20)
    sample = features[:: len(features) // wanted + 1].take(encoder.numbers, 1)
    gaps = np.isnan(sample)
    filled = start = encoder.fill(sample)
    for _ in range(REFITS * gaps.any()):
        filled = _fit_imputer(filled, allowed=1.0)(start, gaps)
    imputer = _fit_imputer(filled, MAX_UNEXPLAINED)
    # A column that is mostly filled in would vouch for itself.
    imputer.predictable &= gaps.mean(axis=0) < 0.5
    encoder.imputer = imputer if imputer.predictable.any() else None
    return encoder


def _fit_imputer(x: Floats, allowed: float) -> Imputer:
    """Probabilistic PCA: what the leading axes leave over is noise, the same in all directions."""
    scale, width = standardiser(x), x.shape[1]
    axes = principal_axes(scale(x))
    kept = max(1, min(MAX_COMPONENTS, len(x) // 5, width - 1, len(axes.variances)))
    noise = max(axes.variances[kept:].sum() / (width - kept), 1e-8)
    shrunk = axes.directions(kept).T * np.sqrt((1 - noise / axes.variances[:kept]).clip(0))
    unexplained = noise / (1 - (shrunk**2).sum(axis=1))
    return Imputer(scale, np.ascontiguousarray(shrunk), unexplained <= allowed)
