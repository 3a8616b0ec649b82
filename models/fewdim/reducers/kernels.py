"""The passes over the data that ICA makes. Sources run along the first axis, samples the second."""

import numpy as np

from fewdim.arrays import Floats
from fewdim.compiled import HALF, ONE, TWO, ZERO, exp, f32, kernel, log

# |y| is smoothed to sqrt(y^2 + SMOOTH), so that exponents near 1 have a bounded slope.
SMOOTH = f32(0.05**2)
BLOCK = 2048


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
def survey(y: Floats, q: float, power: Floats) -> Floats:
    """Means over one unit-variance source, for fitting its exponent and its score function.

    The score is a mix of y, the power term sign(y) |y|^(q-1), y / r and r, with r = sqrt(1 + y^2).
    `power` gets the power term. The means are of: |y|^q times 1, ln|y| and ln^2|y|; the slopes of
    the last three terms; the power term and r alone; and the products of pairs of terms.
    """
    sums = np.zeros(15)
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
            sums[index] += total
    return sums / len(y)


@kernel
def score(y: Floats, mix: Floats, power: Floats) -> None:
    """Turns the power term that `survey` left into the whole score function, in place."""
    linear, powered, saturating, even = f32(mix[0]), f32(mix[1]), f32(mix[2]), f32(mix[3])
    for t in range(len(y)):
        r = np.sqrt(ONE + y[t] * y[t])
        power[t] = linear * y[t] + powered * power[t] + saturating * y[t] / r + even * (r - TWO)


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
