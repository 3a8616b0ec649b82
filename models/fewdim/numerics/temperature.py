"""Temperature scaling: the one factor that turns class scores into honest probabilities."""

import numpy as np
from scipy.optimize import minimize_scalar

from fewdim.arrays import Floats
from fewdim.numerics.examples import Examples
from fewdim.runtime.operations import Activation, Operation, Scale, softmax

SAMPLE_ROWS = 5000


def sharpness(scores: Floats, examples: Examples) -> float:
    """The factor on class scores whose softmax has the least log loss."""
    some = slice(None, None, len(scores) // SAMPLE_ROWS + 1)
    scores, examples = scores[some], examples.take(some)
    # Platt's smoothing, so that a few perfectly separated rows do not ask for certainty.
    doubt = 1 / (len(examples) + 2)
    smoothed = examples.targets * (1 - doubt) + doubt / scores.shape[1]
    weighted = smoothed * examples.weights[:, None]

    def loss(power: float) -> float:
        return float(-np.vdot(weighted, np.log(softmax(scores * np.exp(power)) + 1e-300)))

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 4), options={"xatol": 0.01}).x))


def to_probabilities(scores: Floats, examples: Examples) -> list[Operation]:
    """What ends a least-squares fit: for classes, a softmax as sharp as these scores bear out."""
    if not examples.classify:
        return []
    factor = np.full((1, scores.shape[1]), sharpness(scores, examples))
    return [Scale(factor, np.zeros_like(factor)), Activation("softmax")]
