"""The second paper's network: two sigmoid layers, squared error, one update per row."""

import numpy as np

from fewdim.arrays import Floats
from fewdim.compiled import HALF, ONE, ZERO, f32, kernel, sigmoid


@kernel
def learn(
    data: tuple[Floats, Floats, Floats], hidden: Floats, output: Floats, rate: float, losses: Floats
) -> None:
    """Trains in place for len(losses) epochs. The last row of each layer holds its biases."""
    x, y, weights = data
    inputs, units, outputs = x.shape[1], hidden.shape[1], output.shape[1]
    h, back = np.ones(units + 1, np.float32), np.zeros(units, np.float32)
    o = np.zeros(outputs, np.float32)
    for epoch in range(len(losses)):
        loss = ZERO
        for row in range(len(x)):
            for j in range(units):
                h[j] = hidden[inputs, j]
            for i in range(inputs):
                for j in range(units):
                    h[j] += x[row, i] * hidden[i, j]
            for j in range(units):
                h[j] = sigmoid(h[j])
            for k in range(outputs):
                total = ZERO
                for j in range(units + 1):
                    total += h[j] * output[j, k]
                value = sigmoid(total)
                miss = y[row, k] - value
                loss += HALF * miss * miss
                o[k] = f32(rate) * weights[row] * miss * value * (ONE - value)
            for j in range(units):
                total = ZERO
                for k in range(outputs):
                    total += o[k] * output[j, k]
                back[j] = total * h[j] * (ONE - h[j])
            for j in range(units + 1):
                for k in range(outputs):
                    output[j, k] += h[j] * o[k]
            for i in range(inputs):
                for j in range(units):
                    hidden[i, j] += x[row, i] * back[j]
            for j in range(units):
                hidden[inputs, j] += back[j]
        losses[epoch] = loss / len(x)
