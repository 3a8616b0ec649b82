"""APPLE-ICA's solvers (Huang, Law and Cheung, equations 7 to 10), on whitened rows.

Each source has the density exp(-|y|^q / q), where q = p + 1 is learned. The paper treats that
density's normaliser as a constant, which stalls heavy-tailed sources at a linear rule. The default
solver keeps the normaliser, and takes Newton steps on all rows at once.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, zeta

from fewdim.arrays import Floats
from fewdim.errors import FitError
from fewdim.reducers import apple_loops as loops
from fewdim.spec import ICA

EXPONENTS = (0.8, 12.0)


@dataclass(frozen=True)
class Separation:
    unmixing: Floats  # (sources, sources), applied to whitened rows
    exponents: Floats | None  # q: below 2 is super-Gaussian, above 2 is sub-Gaussian
    iterations: int
    converged: bool


def solve_online(spec: ICA, white: Floats, rng: np.random.Generator) -> Separation:
    x = white[rng.permutation(len(white))]
    unmixing, u = np.eye(x.shape[1]), np.zeros(x.shape[1])
    epoch, converged = 0, False
    while epoch < spec.iterations and not converged:
        before = np.append(unmixing, u)
        loops.learn_online(x, unmixing, u, spec.start_exponent, spec.learning_rate)
        change = np.abs(np.append(unmixing, u) - before).max()
        if not np.isfinite(change):
            raise FitError("ICA diverged. Lower its learning_rate, or use the 'apple' algorithm.")
        epoch, converged = epoch + 1, bool(change < 2e-3 * spec.learning_rate * len(x))
    return Separation(unmixing, spec.start_exponent * np.exp(u) + 1, epoch, converged)


def solve(spec: ICA, white: Floats, rng: np.random.Generator) -> Separation:
    rows, sources = white.shape
    z = np.ascontiguousarray(white.T, dtype=np.float32)
    unmixing = _rough_rotation(z, rng)
    y, scores = unmixing.astype(np.float32) @ z, np.empty_like(z)
    exponents: Floats = np.where(np.square(np.square(y[:, :20_000])).mean(axis=1) > 3, 1.4, 4.0)
    pace: Floats = np.ones((sources, sources))
    previous: Floats = np.zeros((sources, sources))
    iteration, settled = 0, False
    while iteration < spec.iterations and not settled:
        means, information = loops.score_all(y, exponents, scores)
        largest = loops.newton_step(unmixing, scores @ y.T / rows, information, pace, previous)
        before, exponents = exponents, update_exponents(exponents, *means[:, :3].T)
        # Steps far inside the sampling error would change nothing that the data can tell.
        settled = largest < 0.3 / rows**0.5 and np.abs(np.log(exponents / before)).max() < 0.05
        iteration += 1
        if not settled:
            np.matmul(unmixing.astype(np.float32), z, out=y)
    # Any rotation of two Gaussian sources is as good as another, so none is the answer.
    gaussian = rows * _distance_from_gaussian(means) < 20 + 4 * sources
    return Separation(unmixing, exponents, iteration, bool(settled and gaussian.sum() < 2))


def _rough_rotation(z: Floats, rng: np.random.Generator) -> Floats:
    """Fixed-point steps on a sample: they find the right basin from anywhere, and cheaply."""
    sources, rows = z.shape
    wanted = max(5000, 400 * sources)
    sample = z if rows < 2 * wanted else z.take(np.sort(rng.choice(rows, wanted, False)), axis=1)
    covariance = sample @ sample.T / sample.shape[1]
    rotation = np.linalg.qr(rng.normal(size=(sources, sources)))[0]
    for _ in range(50):
        y = rotation.astype(np.float32) @ sample
        slopes = loops.saturate(y)
        moved = y @ sample.T / sample.shape[1] - slopes[:, None] * rotation @ covariance
        left, _, right = np.linalg.svd(moved)
        before, rotation = rotation, left @ right
        still = np.abs((before * rotation).sum(axis=1)).min() > 1 - 1e-3
        if still and not _leave_saddles(rotation, sample):
            break
    return rotation


def _leave_saddles(rotation: Floats, sample: Floats) -> bool:
    """An even mix of two sources is a fixed point too. Its two halves are loud at the same times.

    Turns such pairs by 45 degrees, in place, where that makes them less Gaussian.
    """
    y = rotation.astype(np.float32) @ sample[:, :5000]
    loudness = np.abs(y)
    loudness -= loudness.mean(axis=1, keepdims=True)
    loudness /= np.linalg.norm(loudness, axis=1, keepdims=True) + 1e-12
    together = np.abs(np.triu(loudness @ loudness.T, 1))
    turn, turned = np.array([[1, 1], [1, -1]]) / np.sqrt(2), set[int]()
    for first, second in enumerate(together.argmax(axis=1).tolist()):
        pair = [first, second]
        is_suspect = together[first, second] > 0.15 and turned.isdisjoint(pair)
        if is_suspect and loops.gain_of_turning(y[first], y[second]) > 0:
            rotation[pair] = turn @ rotation[pair]
            turned.update(pair)
    return bool(turned)


def update_exponents(q: Floats, m0: Floats, m1: Floats, m2: Floats) -> Floats:
    """A Newton step in ln q on the likelihood, with each source's scale at its best.

    That likelihood is -(ln m0 + ln q + 1) / q - ln Gamma(1 + 1/q), where m0 is the mean of |y|^q.
    """
    mean, variance = m1 / m0, m2 / m0 - (m1 / m0) ** 2
    shared = np.log(m0 * q) + digamma(1 + 1 / q)
    slope = shared / q - mean
    bend = mean - q * variance + (1 - shared - zeta(2, 1 + 1 / q) / q) / q
    updated: Floats = q * np.exp((slope / np.maximum(-bend, 1e-3)).clip(-0.7, 0.7))
    return updated.clip(*EXPONENTS)


def _distance_from_gaussian(means: Floats) -> Floats:
    """Times the row count, this is chi-squared with two degrees of freedom for a Gaussian source.

    It compares the means of y / r (skew) and of r (tails) with a Gaussian's, in units of their
    variances once the mean and the scale are fixed.
    """
    skew, tails = means[:, 5], means[:, 7] + 1 - loops.GAUSSIAN_R
    return np.asarray(skew**2 / 0.025219 + tails**2 / 0.005695)
