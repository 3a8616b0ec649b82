"""How far each column's values have moved since training: the population stability index."""

import numpy as np

from fewdim.arrays import Floats, Plain
from fewdim.runtime.model import DriftReference
from fewdim.schema.columns import UNSEEN, Column

MAX_ROWS = 20_000
EDGES = 9
# The customary limit, above what chance alone gives for the rows at hand.
DRIFTED = 0.25


def fit_reference(values: Floats, columns: list[Column]) -> DriftReference:
    values = values[:: len(values) // MAX_ROWS + 1]
    known = (~np.isnan(values)).sum(axis=0)
    places = np.arange(1, EDGES + 1)[:, None] * known // (EDGES + 1)
    edges = np.take_along_axis(np.sort(values, axis=0), places, 0)
    return DriftReference(edges, _shares(values, edges, columns).astype(np.float32), len(values))


def drift(reference: DriftReference, values: Floats, columns: list[Column]) -> list[Plain]:
    values = values[:: len(values) // MAX_ROWS + 1]
    then, now = reference.shares.astype(float), _shares(values, reference.edges, columns)
    # Half a row of the smaller sample in every bin keeps an empty bin from counting as infinite.
    prior = 0.5 / min(len(values), reference.rows)
    index = ((now - then) * np.log((now + prior) / (then + prior))).sum(axis=0)
    chance = 2 * EDGES * (1 / len(values) + 1 / reference.rows)
    return [
        {
            "column": columns[k].name,
            "psi": float(index[k]),
            "drifted": bool(index[k] > DRIFTED + chance),
            "missing": float(now[-1, k]),
            "missing_in_training": float(then[-1, k]),
        }
        for k in np.argsort(-index, kind="stable").tolist()
    ]


def _shares(values: Floats, edges: Floats, columns: list[Column]) -> Floats:
    """A repeated edge, as in a column of codes, is a bin of its own; so are unseen and missing."""
    tied = np.diff(edges, axis=0, append=np.nan) == 0
    bins = np.zeros(values.shape, np.int8)
    for edge, is_tied in zip(edges, tied, strict=True):
        bins += (values > edge) | (is_tied & (values == edge))
    bins[(values == UNSEEN) & [column.coded for column in columns]] = EDGES + 1
    bins[np.isnan(values)] = EDGES + 2
    return np.array([(bins == each).mean(axis=0) for each in range(EDGES + 3)])
