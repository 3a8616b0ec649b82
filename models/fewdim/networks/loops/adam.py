"""Mini-batch back-propagation with Adam. The products go to BLAS; the rest is fused around them.

All parameters live in one vector: a scale per first-layer input, the rises of the embedding
curves, then each layer's weights followed by its biases.
"""

from typing import NamedTuple

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.compiled import HALF, ONE, TWO, ZERO, exp, f32, kernel, log, sigmoid
from fewdim.runtime.operations import CLIP

ACTIVATIONS = ("relu", "silu", "tanh", "sigmoid")
RELU, SILU, TANH, SIGMOID = range(4)


class Net(NamedTuple):
    widths: Ints  # of the first layer's input, each hidden layer and the output
    starts: Ints  # where each layer's parameters begin
    pieces: int  # of each embedding curve; 0 without an embedding
    activation: int
    classify: bool


class Scratch(NamedTuple):
    """Memory for one batch: per layer, its values, their slopes and the errors coming back."""

    values: Floats
    slopes: Floats
    errors: Floats
    knots: Floats  # (inputs, pieces + 1, curves)


@kernel
def _matrix(flat: Floats, start: int, rows: int, columns: int) -> Floats:
    return flat[start : start + rows * columns].reshape(rows, columns)


@kernel
def _embed(net: Net, parameters: Floats, knots: Floats, x: Floats, rows: Ints, out: Floats) -> None:
    if not net.pieces:
        for i in range(len(rows)):
            row, embedded = x[rows[i]], out[i]
            for j in range(len(row)):
                embedded[j] = row[j] * parameters[j]
        return
    # A curve is learned as its rise over each piece, so that it stays smooth where rows are few.
    inputs, _, curves = knots.shape
    rises = parameters[net.widths[0] : net.starts[0]].reshape(inputs, net.pieces, curves)
    middle = net.pieces // 2
    for j in range(inputs):
        for c in range(curves):
            straight = parameters[j * curves + c] * f32(2 * CLIP / net.pieces)
            knots[j, middle, c] = ZERO
            for k in range(middle, net.pieces):
                knots[j, k + 1, c] = knots[j, k, c] + straight + rises[j, k, c]
            for k in range(middle - 1, -1, -1):
                knots[j, k, c] = knots[j, k + 1, c] - straight - rises[j, k, c]
    for i in range(len(rows)):
        for j in range(inputs):
            k, along = _locate(x[rows[i], j], net.pieces)
            for c in range(curves):
                low = knots[j, k, c]
                out[i, j * curves + c] = low + along * (knots[j, k + 1, c] - low)


@kernel
def _locate(value: float, pieces: int) -> tuple[int, float]:
    position = (value + f32(CLIP)) * f32(pieces / (2 * CLIP))
    piece = min(int(position), pieces - 1)
    return piece, position - f32(piece)


@kernel
def _scale_back(scales: Floats, weights: Floats, slopes: Floats, gradient: Floats) -> None:
    """Only a scale's product with its weights matters, so its gradient follows from theirs."""
    for j in range(len(weights)):
        total = ZERO
        for k in range(weights.shape[1]):
            total += weights[j, k] * slopes[j, k]
        gradient[j] = total * scales[j] / (scales[j] * scales[j] + f32(1e-20))


@kernel
def _embed_back(
    net: Net, gradient: Floats, knots: Floats, x: Floats, rows: Ints, errors: Floats
) -> None:
    gradient[: net.starts[0]] = ZERO
    inputs, _, curves = knots.shape
    knots[:] = ZERO
    for i in range(len(rows)):
        for j in range(inputs):
            k, along = _locate(x[rows[i], j], net.pieces)
            for c in range(curves):
                knots[j, k, c] += (ONE - along) * errors[i, j * curves + c]
                knots[j, k + 1, c] += along * errors[i, j * curves + c]
    rises = gradient[net.widths[0] : net.starts[0]].reshape(inputs, net.pieces, curves)
    middle = net.pieces // 2
    for j in range(inputs):
        for c in range(curves):
            above = below = straight = ZERO
            for k in range(middle):
                above += knots[j, net.pieces - k, c]
                below -= knots[j, k, c]
                rises[j, net.pieces - 1 - k, c], rises[j, k, c] = above, below
                straight += above + below
            gradient[j * curves + c] = straight * f32(2 * CLIP / net.pieces)


@kernel
def _activate(activation: int, values: Floats, slopes: Floats) -> None:
    if activation == RELU:
        for i in range(len(values)):
            slopes[i] = ONE if values[i] > ZERO else ZERO
            values[i] *= slopes[i]
    elif activation == SILU:
        for i in range(len(values)):
            gate = sigmoid(values[i])
            values[i] *= gate
            slopes[i] = gate + values[i] * (ONE - gate)
    elif activation == TANH:
        for i in range(len(values)):
            values[i] = TWO * sigmoid(TWO * values[i]) - ONE
            slopes[i] = ONE - values[i] * values[i]
    else:
        for i in range(len(values)):
            values[i] = sigmoid(values[i])
            slopes[i] = values[i] * (ONE - values[i])


@kernel
def _drop(values: Floats, slopes: Floats, masks: Floats) -> None:
    """Dropout from a random stretch of one long mask, which costs one draw a layer."""
    mask = masks[np.random.randint(len(masks) - len(values)) :]
    for i in range(len(values)):
        values[i] *= mask[i]
        slopes[i] *= mask[i]


@kernel
def _loss(net: Net, out: Floats, y: Floats, weights: Floats, rows: Ints, errors: Floats) -> float:
    """The summed loss; `errors` gets the gradient of its mean."""
    if net.classify:
        for i in range(len(rows)):
            top = out[i, 0]
            for k in range(out.shape[1]):
                top = out[i, k] if out[i, k] > top else top
            for k in range(out.shape[1]):
                out[i, k] -= top
        scores, powers = out.reshape(-1), errors.reshape(-1)
        for i in range(len(scores)):
            powers[i] = exp(scores[i])
    total = ZERO
    for i in range(len(rows)):
        row = rows[i]
        share = weights[row] / f32(len(rows))
        if net.classify:
            mass = hit = ZERO
            for k in range(out.shape[1]):
                mass += errors[i, k]
                hit += y[row, k] * out[i, k]
            total += weights[row] * (log(mass) - hit)
            for k in range(out.shape[1]):
                errors[i, k] = share * (errors[i, k] / mass - y[row, k])
        else:
            for k in range(out.shape[1]):
                miss = out[i, k] - y[row, k]
                total += weights[row] * HALF * miss * miss
                errors[i, k] = share * miss
    return float(total)


@kernel
def forward(
    net: Net,
    parameters: Floats,
    scratch: Scratch,
    data: tuple[Floats, Floats, Floats],
    rows: Ints,
    masks: Floats,
) -> float:
    """The summed loss of some rows. It leaves in `scratch` what `backward` needs."""
    x, y, weights = data
    count, layers = len(rows), len(net.starts)
    values = _matrix(scratch.values[0], 0, count, net.widths[0])
    _embed(net, parameters, scratch.knots, x, rows, values)
    for layer in range(layers):
        before, after = net.widths[layer], net.widths[layer + 1]
        out = _matrix(scratch.values[layer + 1], 0, count, after)
        np.dot(values, _matrix(parameters, net.starts[layer], before, after), out)
        bias = parameters[net.starts[layer] + before * after :]
        for i in range(count):
            for j in range(after):
                out[i, j] += bias[j]
        if layer < layers - 1:
            _activate(net.activation, out.reshape(-1), scratch.slopes[layer + 1])
            if len(masks):
                _drop(out.reshape(-1), scratch.slopes[layer + 1], masks)
        values = out
    errors = _matrix(scratch.errors[layers], 0, count, net.widths[layers])
    return _loss(net, values, y, weights, rows, errors)


@kernel
def backward(
    net: Net, parameters: Floats, scratch: Scratch, x: Floats, rows: Ints, gradient: Floats
) -> None:
    count = len(rows)
    for layer in range(len(net.starts) - 1, -1, -1):
        before, after, start = net.widths[layer], net.widths[layer + 1], net.starts[layer]
        errors = _matrix(scratch.errors[layer + 1], 0, count, after)
        values = _matrix(scratch.values[layer], 0, count, before)
        np.dot(values.T, errors, _matrix(gradient, start, before, after))
        bias = gradient[start + before * after : start + (before + 1) * after]
        bias[:] = ZERO
        for i in range(count):
            for j in range(after):
                bias[j] += errors[i, j]
        weights = _matrix(parameters, start, before, after)
        if not layer and not net.pieces:
            _scale_back(parameters, weights, _matrix(gradient, start, before, after), gradient)
            return
        earlier = _matrix(scratch.errors[layer], 0, count, before)
        np.dot(errors, weights.T, earlier)
        if layer:
            flat, slopes = scratch.errors[layer], scratch.slopes[layer]
            for i in range(count * before):
                flat[i] *= slopes[i]
        else:
            _embed_back(net, gradient, scratch.knots, x, rows, earlier)


@kernel
def _step(
    parameters: Floats,
    gradient: Floats,
    moments: Floats,
    rates: Floats,
    decays: Floats,
    pace: float,
    step: int,
) -> None:
    first, second = moments[0], moments[1]
    unbias = f32(np.sqrt(1 - 0.99**step) / (1 - 0.9**step))
    for i in range(len(parameters)):
        # The tiny terms keep idle moments out of the slow subnormal range.
        first[i] = f32(0.9) * first[i] + f32(0.1) * (gradient[i] + f32(1e-15))
        second[i] = f32(0.99) * second[i] + f32(0.01) * (gradient[i] * gradient[i] + f32(1e-16))
        move = unbias * first[i] / np.sqrt(second[i]) + decays[i] * parameters[i]
        parameters[i] -= f32(pace) * rates[i] * move


@kernel
def descend(
    net: Net,
    parameters: Floats,
    scratch: Scratch,
    data: tuple[Floats, Floats, Floats],
    check: tuple[Floats, Floats, Floats],
    rates: Floats,
    decays: Floats,
    masks: Floats,
    batch: int,
    seed: int,
    losses: Floats,
) -> Floats:
    """Trains for len(losses) epochs, and returns the parameters that did best on `check`.

    `losses` gets each epoch's mean loss on `data` and on `check`, and the error that picks one.
    """
    np.random.seed(seed)
    order, checked = np.arange(len(data[0])), np.arange(len(check[0]))
    gradient, best = np.zeros_like(parameters), parameters.copy()
    moments = np.zeros((2, len(parameters)), np.float32)
    batches = -(-len(order) // batch)
    step, steps, least = 0, batches * len(losses), np.inf
    for epoch in range(len(losses)):
        for i in range(len(order) - 1, 0, -1):
            j = int(np.random.random() * (i + 1))
            order[i], order[j] = order[j], order[i]
        for index in range(batches):
            rows = order[index * len(order) // batches : (index + 1) * len(order) // batches]
            losses[epoch, 0] += forward(net, parameters, scratch, data, rows, masks) / len(order)
            backward(net, parameters, scratch, data[0], rows, gradient)
            step += 1
            # The rate warms up over the first twentieth, then falls to nothing.
            pace = min(20 * step / steps, (1 - (step - 1) / steps) / 0.95)
            _step(parameters, gradient, moments, rates, decays, pace, step)
        for start in range(0, len(checked), batch):
            rows = checked[start : start + batch]
            loss = forward(net, parameters, scratch, check, rows, masks[:0])
            losses[epoch, 1] += loss / len(checked)
            # Squared error picks the epoch even for classes: log loss would stop at the first
            # sign of overconfidence, which calibration removes anyway.
            for error in scratch.errors[-1, : len(rows) * net.widths[-1]]:
                losses[epoch, 2] += (error * len(rows)) ** 2
        if not np.isfinite(losses[epoch, 0]):
            break
        if losses[epoch, 2] <= least:
            least, best = losses[epoch, 2], parameters.copy()
    # Leaves the knots of the best curves in the scratch memory.
    forward(net, best, scratch, data, order[:1], masks[:0])
    return best
