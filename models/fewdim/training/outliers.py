"""Finds mistyped targets. One is enough to bend a whole model, since errors are squared."""

import numpy as np
from scipy.stats import skew

from fewdim.arrays import Floats, Ints
from fewdim.networks.base import standardiser
from fewdim.reducers.pca import principal_axes
from fewdim.training.problem import Problem

MIN_ROWS, SAMPLE_ROWS = 30, 1000
MAX_COLUMNS, MAX_COMPONENTS, MAX_SCORES = 256, 25, 3_000_000
# More than this many may be a rare state of the process, which a network can learn.
MAX_LEFT_OUT = 3
MAX_OUTLIERS = 10
# Outliers miss by this many times more than any other row. A long tail has no such gap.
GAP = 4


def find_outliers(problem: Problem, rows: Ints) -> Ints:
    """The few of these rows whose inputs are ordinary and whose target is far from all the rest."""
    if problem.classes or len(rows) < MIN_ROWS:
        return rows[:0]
    sample = slice(None, None, len(rows) // SAMPLE_ROWS + 1)
    scores = _components(problem, rows, sample)
    found = []
    for y in problem.y[rows].T:
        far = _far_rows(scores, y, sample)
        # A skewed amount has far values by nature, which its logarithm takes in.
        if len(far) and y.min() > 0 and skew(np.delete(y, far)) > 1.5:
            far = np.intersect1d(far, _far_rows(scores, np.log(y), sample, GAP / 2))
        found.append(far)
    return np.unique(rows[np.concatenate(found)])


def tainted_by(problem: Problem, outliers: Ints) -> Ints:
    """These rows, and those that have one's target among their lagged inputs."""
    lagged = zip(problem.columns, problem.window.lags.tolist(), strict=True)
    delays = [0, *(lag for column, lag in lagged if column in problem.targets)]
    return np.flatnonzero(np.isin(problem.rows, np.add.outer(problem.rows[outliers], delays)))


def outlier_notes(problem: Problem, outliers: Ints, kept: Ints) -> list[str]:
    """On these, or else on a lowest or highest value that lies far beyond all the others."""
    if len(outliers):
        shown = ", ".join(
            f"row {problem.rows[row]:,} ({', '.join(f'{y:g}' for y in problem.y[row])})"
            for row in outliers
        )
        found = f"The target is far from what the inputs suggest in {shown}, counting from 0."
        if np.isin(outliers, kept).any():
            return [f"{found} That sways the whole model. If it is a mistake, correct it."]
        return [
            f"{found} That was not trained on, but may be in the test scores. Correct it and fit "
            'again, or if it is right, set "keep_outliers": true.'
        ]
    notes: list[str] = []
    if problem.classes:
        return notes
    for target, values in zip(problem.targets, problem.y[kept].T, strict=True):
        order = np.argsort(values, kind="stable")
        for stray, others in ((order[0], values[order[1:]]), (order[-1], values[order[:-1]])):
            low, high = others[0], others[-1]
            if max(low - values[stray], values[stray] - high) > 2 * (high - low) > 0:
                notes.append(
                    f"{target.name!r} is {values[stray]:g} in row {problem.rows[kept[stray]]:,}, "
                    f"counting from 0, and from {low:g} to {high:g} in the others. That one row "
                    "sways the whole model. If it is a mistake, correct it and fit again."
                )
    return notes


def _components(problem: Problem, rows: Ints, sample: slice) -> Floats:
    """Whitened, and led by a column of ones."""
    x = problem.encoded[:, :: problem.width // MAX_COLUMNS + 1]
    some = x[rows[sample]]
    scale = standardiser(some)
    axes = principal_axes(scale(some))
    count = axes.count(min(MAX_COMPONENTS, len(some) // 6, MAX_SCORES // len(x) + 1))
    weight = scale.weight.T * axes.directions(count).T / np.sqrt(axes.variances[:count])
    scores = (x @ weight)[rows] - some.mean(axis=0) @ weight
    return np.column_stack([np.ones(len(rows)), scores])


def _far_rows(scores: Floats, y: Floats, sample: slice, gap: float = GAP) -> Ints:
    most = min(MAX_OUTLIERS, len(y) // 15)
    is_used = np.ones(len(y), bool)
    for _ in range(2):  # The second line is not pulled toward the suspects.
        used = is_used[sample]
        line = np.linalg.lstsq(scores[sample][used], y[sample][used])[0]
        misses = np.abs(y - scores @ line)
        worst = np.argpartition(-misses, np.arange(most + 1))[: most + 1]
        is_used[:] = True
        is_used[worst[:most]] = False
    gaps = np.flatnonzero(misses[worst[:-1]] > gap * misses[worst[1:]] + 1e-6 * y.std())
    if not len(gaps) or not np.ptp(y[is_used]):
        return worst[:0]
    far = worst[: gaps[-1] + 1]
    squares = np.einsum("ij,ij->i", scores, scores)
    distances = squares - 2 * scores[far] @ scores.T
    distances[np.arange(len(far)), far] = np.inf
    # Extreme inputs may well give an extreme target, and so may a state that recurs.
    is_extreme = squares[far] > 3 * scores.shape[1] + 6
    recurs = np.isin(distances.argmin(axis=1), far)
    return np.asarray(far[~is_extreme & ~recurs])
