"""The passes over the data that ICA makes. Sources run along the first axis, samples the second."""

import numpy as np

from fewdim.arrays import Floats
from fewdim.compiled import HALF, ONE, TWO, ZERO, exp, f32, kernel, log

# |y| is smoothed to sqrt(y^2 + SMOOTH), so that exponents near 1 have a bounded slope.
SMOOTH = f32(0.05**2)
BLOCK = 2048
LONGEST_STEP = 0.3
# The mean of r = sqrt(1 + y^2) for a Gaussian y.
GAUSSIAN_R = 1.354531


@kernel
def saturate(y: Floats) -> Floats:
    """Replaces y by y / sqrt(1 + y^2), which is shaped like tanh. Returns its mean slopes."""
    slopes = np.zeros(len(y))
    for source in range(len(y)):
        row, total = y[source], ZERO
        for t in range(len(row)):
            inverse = ONE / np.sqrt(ONE + row[t] * row[t])
            row[t] *= inverse
            total += inverse * inverse * inverse
        slopes[source] = total / len(row)
    return slopes


@kernel
def gain_of_turning(first: Floats, second: Floats) -> float:
    """How much less Gaussian two sources are as their sum and their difference."""
    a = b = plus = minus = ZERO
    for t in range(len(first)):
        u, v = first[t], second[t]
        a, b = a + np.sqrt(ONE + u * u), b + np.sqrt(ONE + v * v)
        plus += np.sqrt(ONE + HALF * (u + v) * (u + v))
        minus += np.sqrt(ONE + HALF * (u - v) * (u - v))
    gain = 0.0
    for sign, total in ((-1, a), (-1, b), (1, plus), (1, minus)):
        gain += sign * (total / len(first) - GAUSSIAN_R) ** 2
    return gain


@kernel
def score_all(y: Floats, exponents: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """Fills in each source's score function. Returns their surveys and Fisher information."""
    means, information = np.empty((len(y), 15)), np.empty(len(y))
    for source in range(len(y)):
        _survey(y[source], exponents[source], scores[source], means[source])
        mix, information[source] = _fit_score(means[source])
        _score(y[source], mix, scores[source])
    return means, information


@kernel
def _survey(y: Floats, q: float, power: Floats, means: Floats) -> None:
    """Means over one unit-variance source, for fitting its exponent and its score function.

    The score is a mix of y, the power term sign(y) |y|^(q-1), y / r and r, with r = sqrt(1 + y^2).
    `power` gets the power term. The means are of: |y|^q times 1, ln|y| and ln^2|y|; the slopes of
    the last three terms; the power term and r alone; and the products of pairs of terms.
    """
    means[:] = 0.0
    half_q, bend = f32(q / 2 - 1), f32(q - 2)
    # float32 sums stay accurate over a block, and the blocks add up in float64.
    for start in range(0, len(y), BLOCK):
        block, out = y[start : start + BLOCK], power[start : start + BLOCK]
        m0 = m1 = m2 = dp = ds = p1 = r1 = yp = ys = yr = pp = ps = pr = ss = s1 = ZERO
        for t in range(len(block)):
            v = block[t]
            square = v * v + SMOOTH
            logarithm = log(square)
            gain = exp(min(half_q * logarithm, f32(25)))
            p, moment = v * gain, square * gain
            r = np.sqrt(ONE + v * v)
            inverse = ONE / r
            s = v * inverse
            out[t] = p
            m0 += moment
            m1 += moment * logarithm * HALF
            m2 += moment * logarithm * logarithm * HALF * HALF
            dp += gain * (ONE + bend * v * v / square)
            ds += inverse * inverse * inverse
            s1, p1, r1 = s1 + s, p1 + p, r1 + (r - ONE)
            yp, ys, yr = yp + v * p, ys + v * s, yr + v * r
            pp, ps, pr, ss = pp + p * p, ps + p * s, pr + p * r, ss + s * s
        for index, total in enumerate((m0, m1, m2, dp, ds, s1, p1, r1, yp, ys, yr, pp, ps, pr, ss)):
            means[index] += total / len(y)


@kernel
def _fit_score(means: Floats) -> tuple[Floats, float]:
    """The mix of terms nearest to the true score function, and its Fisher information.

    The power term alone is blind to a skewed source with Gaussian tails. Least squares against
    the unknown score needs only the terms' slopes and covariances (Pham and Garat, 1997).
    """
    dp, ds, s, p, r, yp, ys, yr, pp, ps, pr, ss = means[3:]
    r += 1
    system = np.array(  # the covariances, then the slopes
        (
            (1.0, yp, ys, yr, 1.0),
            (yp, pp - p * p, ps - p * s, pr - p * r, dp),
            (ys, ps - p * s, ss - s * s, -s * r, ds),
            (yr, pr - p * r, -s * r, 2 - r * r, s),
        )
    )
    # Terms coincide when q is near 2 or a source has two values; a little ridge keeps them apart.
    for i in range(4):
        system[i, i] += 1e-4 * system[i, i] + 1e-5
    # Gauss-Jordan elimination. numba's own solver takes seconds to compile.
    for i in range(4):
        for k in range(4, i - 1, -1):
            system[i, k] /= system[i, i]
            for j in range(4):
                system[j, k] -= (j != i) * system[j, i] * system[i, k]
    mix = system[:, 4]
    return mix, mix[0] + mix[1] * dp + mix[2] * ds + mix[3] * s


@kernel
def _score(y: Floats, mix: Floats, power: Floats) -> None:
    """Turns the power term that `_survey` left into the whole score function, in place."""
    linear, powered, saturating, even = f32(mix[0]), f32(mix[1]), f32(mix[2]), f32(mix[3])
    for t in range(len(y)):
        r = np.sqrt(ONE + y[t] * y[t])
        power[t] = linear * y[t] + powered * power[t] + saturating * y[t] / r + even * (r - TWO)


@kernel
def newton_step(
    unmixing: Floats, gradient: Floats, information: Floats, pace: Floats, previous: Floats
) -> float:
    """Moves `unmixing`. Returns the largest step over its standard error on a single row.

    Near a solution the Hessian falls into one block [[k_i, 1], [1, k_j]] per pair of sources.
    """
    sources, before, largest = len(unmixing), unmixing.copy(), 0.0
    for i in range(sources):
        for j in range(sources):
            k = max(information[j], 1.005)
            determinant = max(information[i], 1.005) * k - 1
            step = (i != j) * (k * gradient[i, j] - gradient[j, i]) / determinant
            largest = max(largest, abs(step) / np.sqrt(k / determinant))
            # Real sources are not quite independent, so each pair adapts the length of its step.
            # One that keeps its sign grows without bound, which also leads away from a saddle.
            if step * previous[i, j] < 0:
                pace[i, j] = min(pace[i, j] / 2, np.sqrt(pace[i, j]))
            elif step * previous[i, j] > 0:
                pace[i, j] *= 1.5
            pace[i, j] = min(pace[i, j], LONGEST_STEP / (abs(step) + 1e-12))
            previous[i, j] = step
            for column in range(sources):
                unmixing[i, column] -= pace[i, j] * step * before[j, column]
        square = 0.0
        for column in range(sources):
            square += unmixing[i, column] ** 2
        for column in range(sources):
            unmixing[i, column] /= np.sqrt(square)
    return largest


@kernel
def learn_online(x: Floats, unmixing: Floats, u: Floats, start: float, rate: float) -> None:
    """One pass of equations 8 to 10 as printed, in place. Here `x` is (samples, sources)."""
    sources = len(u)
    y, back = np.zeros(sources), np.zeros(sources)
    for t in range(len(x)):
        back[:] = 0.0
        for i in range(sources):
            y[i] = 0.0
            for j in range(sources):
                y[i] += unmixing[i, j] * x[t, j]
            for j in range(sources):
                back[j] += y[i] * unmixing[i, j]
        for i in range(sources):
            p, size = start * np.exp(u[i]), max(abs(y[i]), 1e-12)
            powered = size**p
            phi = -np.sign(y[i]) * powered
            for j in range(sources):
                unmixing[i, j] += rate * (unmixing[i, j] + phi * back[j])
            u[i] += rate * p * powered * size / (p + 1) * (1 / (p + 1) - np.log(size))
