import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.compiled import kernel


@kernel
def compete(x: Floats, order: Ints, centres: Floats, wins: Floats, rate: float) -> None:
    """One pass of rival penalisation controlled competitive learning (RPCCL), in place."""
    for row in order:
        winner, rival, least, second = 0, 0, np.inf, np.inf
        for unit in range(len(centres)):
            handicapped = wins[unit] * _squared_distance(x[row], centres[unit])
            if handicapped < least:
                winner, rival, least, second = unit, winner, handicapped, least
            elif handicapped < second:
                rival, second = unit, handicapped
        apart = _squared_distance(centres[winner], centres[rival])
        # A rival nearer to the winner than the row is gets the full penalty.
        push = rate * np.sqrt(min(apart, least / wins[winner]) / apart) if apart > 0 else 0.0
        for column in range(x.shape[1]):
            centres[winner, column] += rate * (x[row, column] - centres[winner, column])
            centres[rival, column] -= push * (x[row, column] - centres[rival, column])
        wins[winner] += 1


@kernel
def _squared_distance(a: Floats, b: Floats) -> float:
    total = 0.0
    for column in range(len(a)):
        total += (a[column] - b[column]) ** 2
    return total


@kernel
def learn_experts(
    design: Floats, targets: Floats, weights: Floats, experts: Floats, rate: float
) -> None:
    """One pass of the delta rule over the rows, in place. `experts` is (outputs, design)."""
    for row in range(len(design)):
        for output in range(len(experts)):
            error = targets[row, output]
            for column in range(design.shape[1]):
                error -= design[row, column] * experts[output, column]
            for column in range(design.shape[1]):
                experts[output, column] += rate * weights[row] * error * design[row, column]
