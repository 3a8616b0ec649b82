"""Finds how many rows each input takes to reach the target.

Every input at every lag is a candidate, as it is and squared. Forward selection (orthogonal least
squares) adds the one that explains most of what is left, and held-out blocks of rows say when to
stop. Only labelled rows enter, so the labels may be sparse.
"""

from dataclasses import dataclass

import numpy as np

from fewdim.arrays import Floats, Ints

BLOCKS = 4
# A shorter selection is preferred while its squared error is within this share of the best.
TOLERANCE = 0.03
# Selection ends after so many steps without a gain of that share.
PATIENCE = 6
# Standardised values are cut off here, so that a spike cannot choose a lag.
MAX_DEVIATIONS = 4
SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Delays:
    """By input, for those that the selection used."""

    lags: dict[int, list[int]]
    # The one lag that explains most, given the other inputs.
    main: dict[int, int]
    # The held-out error with these lags over that with none.
    error_ratio: float


def find_delays(
    values: Floats, rows: Ints, y: Floats, longest: int, steps: int, most_inputs: int
) -> Delays:
    """`y` has the targets of `rows`, which are ascending and no less than `longest`."""
    x, y = _standardised(_held(values[: rows[-1] + 1])), _standardised(y)
    kept = _most_linked(x, rows, y, longest, most_inputs)
    x = x[:, kept]
    windows = np.lib.stride_tricks.sliding_window_view(x, longest + 1, axis=0)
    plain = windows[rows - longest, :, ::-1]  # (rows, inputs, lags)
    candidates = np.stack([plain, plain**2], axis=2)
    candidates -= candidates.mean(axis=0)
    flat = candidates.reshape(len(rows), -1)

    picks, error = _select(flat, y, steps)
    _, error_without = _select(candidates[..., 0].reshape(len(rows), -1), y, steps)
    inputs, _, lags = np.unravel_index(picks, candidates.shape[1:])
    found, main = {}, {}
    for one in np.unique(inputs).tolist():
        best = main[kept[one]] = _best_lag(candidates[:, one], flat[:, picks[inputs != one]], y)
        found[kept[one]] = sorted({best, *lags[inputs == one].tolist()})
    return Delays(found, main, float(np.sqrt(error / error_without)))


def _most_linked(x: Floats, rows: Ints, y: Floats, longest: int, count: int) -> list[int]:
    """The inputs with the largest correlation to a target, at whichever lag."""
    if x.shape[1] <= count:
        return list(range(x.shape[1]))
    links = np.abs(np.vstack([y.T @ x[rows - lag] for lag in range(longest + 1)])).max(axis=0)
    return sorted(np.argsort(-links, kind="stable")[:count].tolist())


def _select(x: Floats, y: Floats, steps: int) -> tuple[Ints, float]:
    """The columns chosen on all rows, and the error of choosing as many without a block.

    One selection runs for each block and one for all rows, so that a step reads `x` once.
    """
    blocks = np.arange(len(x)) * BLOCKS // len(x)
    trained = (blocks != np.arange(BLOCKS + 1)[:, None]).astype(np.float32)  # (selections, rows)
    sizes = trained @ (x * x)
    unexplained, pulls = sizes.copy(), np.swapaxes(trained[:, :, None] * y, 1, 2) @ x
    misses = np.repeat(y[None], len(trained), axis=0)
    basis = np.zeros((len(trained), steps + 1, len(x)), np.float32)
    picks, errors = [], []
    for step in range(steps + 1):
        new = np.ones_like(trained)  # The intercept comes first.
        if step:
            is_open = unexplained > 1e-4 * sizes
            if not is_open.any(axis=1).all():
                break
            best = ((pulls**2).sum(axis=1) / np.where(is_open, unexplained, np.inf)).argmax(axis=1)
            picks.append(best[-1])
            new = x[:, best].T
        # Orthogonal on a selection's own rows; its held-out rows follow along.
        new = new - np.vecmat(np.matvec(basis[:, :step], new * trained), basis[:, :step])
        basis[:, step] = new = new / np.sqrt(np.vecdot(new, new * trained) + 1e-30)[:, None]
        overlaps, slopes = (new * trained) @ x, np.vecmat(new * trained, misses)
        unexplained -= overlaps**2
        pulls -= slopes[:, :, None] * overlaps[:, None]
        misses -= new[:, :, None] * slopes[:, None]
        errors.append(float((misses[blocks, np.arange(len(x))] ** 2).mean()))
        count = int(np.argmax(np.array(errors) <= min(errors) * (1 + TOLERANCE) + 1e-6))
        if step - count >= PATIENCE:
            break
    return np.array(picks[:count], np.intp), errors[count] + 1e-6


def _best_lag(own: Floats, others: Floats, y: Floats) -> int:
    """`own` is one input, of the shape (rows, plain and squared, lags)."""
    basis = np.linalg.qr(others)[0]
    left = own - np.tensordot(basis, np.tensordot(basis.T, own, 1), 1)
    plain, squared = left[:, 0], left[:, 1]
    plain = plain / (np.linalg.norm(plain, axis=0) + 1e-3)
    squared = squared - plain * (plain * squared).sum(axis=0)
    squared = squared / (np.linalg.norm(squared, axis=0) + 1e-3)
    return int(((y.T @ plain) ** 2 + (y.T @ squared) ** 2).sum(axis=0).argmax())


def _held(values: Floats) -> Floats:
    """A gap takes the reading before it, as it does in the model's own lags."""
    if not (gaps := np.isnan(values)).any():
        return values
    latest = np.maximum.accumulate(np.where(gaps, 0, np.arange(len(values))[:, None]))
    return np.take_along_axis(values, latest, axis=0)


def _standardised(values: Floats) -> Floats:
    """A missing cell becomes 0. The scale is set without the few most extreme values."""
    sample = np.sort(values[:: len(values) // SAMPLE_ROWS + 1], axis=0)
    known = np.count_nonzero(~np.isnan(sample), axis=0)
    ends = np.take_along_axis(sample, np.array([known // 200, known - 1 - known // 200]), axis=0)
    sample = np.ma.masked_invalid(sample.clip(*ends))
    centre, spread = sample.mean(axis=0).filled(0), sample.std(axis=0).filled(0)
    scaled = (values - centre) / np.where(spread > 0, spread, np.inf)
    return np.asarray(np.nan_to_num(scaled.clip(-MAX_DEVIATIONS, MAX_DEVIATIONS)), np.float32)
