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
from fewdim.reducers import kernels
from fewdim.spec import ICA

EXPONENTS = (0.8, 12.0)
LONGEST_STEP = 0.3
# The mean of r = sqrt(1 + y^2) for a Gaussian y.
GAUSSIAN_R = 1.354531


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
        kernels.learn_online(x, unmixing, u, spec.start_exponent, spec.learning_rate)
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
        means = np.array([kernels.survey(*each) for each in zip(y, exponents, scores, strict=True)])
        mixes, information = _fit_scores(means)
        for each in zip(y, mixes, scores, strict=True):
            kernels.score(*each)
        step, uncertainty = _newton_step((scores @ y.T) / rows, information)
        # Real sources are not quite independent, so each pair adapts the length of its own step.
        # A step that keeps its sign grows without bound, which also leads away from a saddle.
        agreement = np.sign(step * previous)
        pace = np.where(agreement < 0, np.minimum(pace / 2, pace**0.5), pace * 1.5**agreement)
        pace = np.minimum(pace, LONGEST_STEP / (np.abs(step) + 1e-12))
        unmixing = unmixing - (pace * step) @ unmixing
        unmixing /= np.linalg.norm(unmixing, axis=1)[:, None]
        before, exponents = exponents, update_exponents(exponents, *means[:, :3].T)
        # Steps far inside the sampling error would change nothing that the data can tell.
        settled = bool(
            (np.abs(step) < 0.3 * uncertainty / np.sqrt(rows)).all()
            and np.abs(np.log(exponents / before)).max() < 0.05
        )
        iteration, previous = iteration + 1, step
        if not settled:
            np.matmul(unmixing.astype(np.float32), z, out=y)
    # Any rotation of two Gaussian sources is as good as another, so none is the answer.
    gaussian = rows * _distance_from_gaussian(means) < 20 + 4 * sources
    return Separation(unmixing, exponents, iteration, settled and bool(gaussian.sum() < 2))


def _rough_rotation(z: Floats, rng: np.random.Generator) -> Floats:
    """Fixed-point steps on a sample: they find the right basin from anywhere, and cheaply."""
    sources, rows = z.shape
    wanted = max(5000, 400 * sources)
    sample = z if rows < 2 * wanted else z.take(np.sort(rng.choice(rows, wanted, False)), axis=1)
    covariance = sample @ sample.T / sample.shape[1]
    rotation = np.linalg.qr(rng.normal(size=(sources, sources)))[0]
    for _ in range(50):
        y = rotation.astype(np.float32) @ sample
        slopes = kernels.saturate(y)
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
        if together[first, second] > 0.15 and turned.isdisjoint(pair):
            tails = np.hypot(1, [y[pair], turn @ y[pair]]).mean(axis=2) - GAUSSIAN_R
            now, after = (tails**2).sum(axis=1)
            if after > now:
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


def _fit_scores(means: Floats) -> tuple[Floats, Floats]:
    """The mix of terms nearest to each true score function, and its Fisher information.

    The power term alone is blind to a skewed source with Gaussian tails. Least squares against
    the unknown score needs only the terms' slopes and covariances (Pham and Garat, 1997).
    """
    dp, ds, s, p, r, yp, ys, yr, pp, ps, pr, ss = means[:, 3:].T
    one, r = np.ones(len(means)), r + 1
    covariances = np.array(
        [
            [one, yp, ys, yr],
            [yp, pp - p * p, ps - p * s, pr - p * r],
            [ys, ps - p * s, ss - s * s, -s * r],
            [yr, pr - p * r, -s * r, 2 - r * r],
        ]
    ).transpose(2, 0, 1)
    slopes = np.column_stack([one, dp, ds, s])
    # Terms coincide when q is near 2 or a source has two values; a little ridge keeps them apart.
    ridged = covariances * (1 + 1e-4 * np.eye(4)) + 1e-5 * np.eye(4)
    mixes = np.linalg.solve(ridged, slopes[:, :, None])[:, :, 0]
    return mixes, (mixes * slopes).sum(axis=1)


def _newton_step(gradient: Floats, information: Floats) -> tuple[Floats, Floats]:
    """The relative step, and its entries' standard errors times the root of the row count.

    Near a solution the Hessian falls into one block [[k_i, 1], [1, k_j]] per pair of sources.
    """
    k = np.maximum(information, 1.005)
    determinant = np.outer(k, k) - 1
    step = (k * gradient - gradient.T) / determinant
    np.fill_diagonal(step, 0)
    return step, np.sqrt(k / determinant)


def _distance_from_gaussian(means: Floats) -> Floats:
    """Times the row count, this is chi-squared with two degrees of freedom for a Gaussian source.

    It compares the means of y / r (skew) and of r (tails) with a Gaussian's, in units of their
    variances once the mean and the scale are fixed.
    """
    skew, tails = means[:, 5], means[:, 7] + 1 - GAUSSIAN_R
    return np.asarray(skew**2 / 0.025219 + tails**2 / 0.005695)
