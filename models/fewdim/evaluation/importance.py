"""How far a model's loss rises when a column's values are shuffled among the rows.

Where the columns are few, that is measured on test rows. Where they are many, it is worked out
from the model's gradient, which gives every column's figure in one pass.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
from scipy import sparse, stats

from fewdim.arrays import Floats, Ints
from fewdim.reports.fits import ColumnImportance, LagImportance
from fewdim.runtime.explanations import adding_up
from fewdim.runtime.gradients import Differentiable
from fewdim.runtime.model import Model

# Shuffling runs the model on about so many rows in all, and on at least so many for each column.
SHUFFLED_ROWS, FEWEST_SHUFFLED_ROWS = 4000, 100
MAX_SHUFFLES = 8
# Gradients are taken on about so many cells, at this many points between a row and its stand-in.
GRADIENT_CELLS, PATH_POINTS = 150_000, 2
FEWEST_GRADIENT_ROWS, MOST_GRADIENT_ROWS = 24, 200
DIGITS = 4


@dataclass(frozen=True)
class Rises:
    """In the mean loss, for each of the `ShuffledSets`, with the ends of a 95% range."""

    mean: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class ShuffledSets:
    """The encoded columns that move together: each input's, then those of each single lag."""

    model: Model

    @cached_property
    def lagged(self) -> Ints:
        """The features that have a set of their own."""
        return np.flatnonzero(self.model.lag_features.lagged)

    @cached_property
    def members(self) -> sparse.csr_array:
        """(sets, encoded): 1 where a set holds an encoded column."""
        model, features = self.model, self.model.encoder.features
        own = np.flatnonzero(model.lag_features.lagged[features])
        of_lags = len(model.inputs) + np.searchsorted(self.lagged, features[own])
        sets = np.concatenate([model.lag_features.sources[features], of_lags])
        columns = np.concatenate([np.arange(len(features)), own])
        return sparse.csr_array((np.ones(len(sets)), (sets, columns)), (len(self), len(features)))

    def __len__(self) -> int:
        return len(self.model.inputs) + len(self.lagged)

    @property
    def are_few(self) -> bool:
        return len(self) * FEWEST_SHUFFLED_ROWS <= SHUFFLED_ROWS


def by_shuffling(
    sets: ShuffledSets, model: Model, encoded: Floats, actual: Floats, weights: Floats, groups: Ints
) -> Rises:
    """On rows that `model` was not trained on. `weights` has one for each row and output."""
    rng, each = np.random.default_rng(0), SHUFFLED_ROWS // len(sets)
    rows = rng.permutation(len(encoded))[:each]
    shuffles = np.clip(each // len(rows), 1, min(MAX_SHUFFLES, max(1, len(rows) - 1)))
    donors = np.concatenate([np.roll(rows, 1 + shuffle) for shuffle in range(shuffles)])

    def losses(x: Floats) -> Floats:
        outputs = model.outputs(x).reshape(-1, len(rows), actual.shape[1])
        return np.asarray(np.vecdot(np.nan_to_num(outputs - actual[rows]) ** 2, weights[rows]))

    rises, unshuffled = [], losses(encoded[rows])
    for columns in np.split(sets.members.indices, sets.members.indptr[1:-1]):
        shuffled = np.tile(encoded[rows], (shuffles, 1))
        shuffled[:, columns] = encoded[np.ix_(donors, columns)]
        rises.append((losses(shuffled) - unshuffled).mean(axis=0))
    return _with_range(np.array(rises), groups[rows])


def _with_range(rises: Floats, groups: Ints) -> Rises:
    """From (sets, rows). Rows of one group count as one draw, if there are groups enough."""
    clusters = np.unique(groups, return_inverse=True)[1]
    if clusters.max() < 3:
        clusters = np.arange(len(groups))
    mean, freedom = rises.mean(axis=1), max(1, int(clusters.max()))
    sums = np.array([np.bincount(clusters, apart) for apart in rises - mean[:, None]])
    error = np.sqrt(np.vecdot(sums, sums) * (freedom + 1) / freedom) / len(groups)
    reach = stats.t.ppf(0.975, freedom) * error
    return Rises(mean, mean - reach, mean + reach)


def by_gradients(
    sets: ShuffledSets, model: Model, other: Model, unseen: float, encoded: Floats, scale: Floats
) -> Rises:
    """The mean square of the change in the answer, which a sound model's loss rises by.

    `other` is the same fit without the share `unseen` of the rows. As in a jackknife, how far the
    two disagree shows how much of a figure is the luck of the training rows.
    """
    count = np.clip(GRADIENT_CELLS // encoded.shape[1], FEWEST_GRADIENT_ROWS, MOST_GRADIENT_ROWS)
    rows = encoded[np.random.default_rng(0).permutation(len(encoded))[:count]]
    steps = np.roll(rows, 1, axis=0) - rows
    # Some columns happen to differ more than others in these rows, which this takes out again.
    usual = sets.members @ (2 * encoded[:: len(encoded) // 2000 + 1].var(axis=0))
    correction = usual / (sets.members @ (steps**2).mean(axis=0) + 1e-300)
    correction = np.where(sets.members @ steps.any(axis=0), correction, 0.0)

    def root_mean_squares(one: Model) -> Floats:
        changes = sets.members @ _changes(one, rows, steps, np.sqrt(scale)).T
        return np.asarray(np.sqrt((changes**2).mean(axis=1) * correction))

    sizes, others = root_mean_squares(model), root_mean_squares(other)
    squares = (sizes - others * np.linalg.norm(sizes) / (np.linalg.norm(others) + 1e-150)) ** 2
    reach = 2 * np.sqrt(np.maximum(squares, squares.mean()) / unseen)
    return Rises(sizes**2, (sizes - reach).clip(0) ** 2, (sizes + reach) ** 2)


def _changes(model: Model, rows: Floats, steps: Floats, scale: Floats) -> Floats:
    """(rows, encoded): each column's part in how far the outputs move from a row to the next."""
    outputs, function = model.outputs(rows), Differentiable(model)
    moves = (np.roll(outputs, 1, axis=0) - outputs) * scale
    lengths = np.linalg.norm(moves, axis=1, keepdims=True)
    direction = np.where(lengths > 0, moves / (lengths + 1e-300), np.eye(len(scale))[0]) * scale
    gradients = (
        function(rows + (point + 0.5) / PATH_POINTS * steps)[1](direction)
        for point in range(PATH_POINTS)
    )
    return adding_up(sum(gradients) * steps / PATH_POINTS, lengths[:, 0])


def ranked(sets: ShuffledSets, rises: Rises) -> list[ColumnImportance]:
    """Largest first. Every rise counts towards the shares, however doubtful it is."""
    model, count = sets.model, len(sets.model.inputs)
    gains = rises.mean.clip(0)
    shares = gains[:count] / (gains[:count].sum() or 1.0)
    means, lows, highs = map(rounded, (rises.mean, rises.low, rises.high))
    entries = [
        ColumnImportance(column=column.name, importance=mean, range=[low, high], share=share)
        for column, mean, low, high, share in zip(
            model.inputs, means, lows, highs, rounded(shares, 7), strict=False
        )
    ]
    sources, lags = model.lag_features.sources[sets.lagged], model.lag_features.lags[sets.lagged]
    for source, own in groupby(range(len(lags)), sources.__getitem__):
        places = count + np.array(list(own))
        parts = rounded(shares[source] * gains[places] / (gains[places].sum() or 1.0), 7)
        entries[source]["lags"] = [
            LagImportance(
                lag=int(lags[k - count]), importance=means[k], range=[lows[k], highs[k]], share=part
            )
            for k, part in zip(places.tolist(), parts, strict=True)
        ]
    return [entries[k] for k in np.argsort(-rises.mean[:count], kind="stable").tolist()]


def rounded(values: Floats, digits: int = DIGITS) -> list[float]:
    """Thousands of figures take a third of the room without the digits that mean nothing."""
    return [float(f"{value:.{digits}g}") for value in values.tolist()]
