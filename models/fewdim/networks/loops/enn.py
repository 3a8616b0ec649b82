"""The genetic algorithm of the evolutionary network.

A genome has one row per hidden node: its bias, its weights from the inputs, and its weights to the
outputs. A last row holds the outputs' biases. `links` has the same shape and switches genes on.
"""

from typing import NamedTuple

import numpy as np

from fewdim.arrays import Flags, Floats, Ints
from fewdim.compiled import ONE, ZERO, exp, kernel, log, sigmoid

MEASURES = ("squared_error", "absolute_error", "log_loss", "accuracy", "balanced_accuracy", "f1")
SQUARED, ABSOLUTE, LOG_LOSS, ACCURACY, BALANCED, F1 = range(6)
# The share of mutations that add or remove a link; the rest move a weight.
REWIRING = 0.1
TOURNAMENT = 4


class FitnessTask(NamedTuple):
    """What genomes are judged on. Rows run along the last axis, where the loops vectorise."""

    x: Floats  # (1 + inputs, rows); the first is all ones
    y: Floats  # (outputs, rows)
    weights: Floats
    labels: Ints
    classify: bool
    measure: int
    link_price: float
    weight_price: float


class Breeding(NamedTuple):
    crossover: float
    mutation: float
    adaptive: bool
    roulette: bool


class Population(NamedTuple):
    genes: Floats  # (individuals, hidden + 1, 1 + inputs + outputs)
    links: Flags
    steps: Floats  # the size of each individual's mutations
    losses: Floats


@kernel
def _add(total: Floats, weight: float, values: Floats) -> None:
    for row in range(len(total)):
        total[row] += weight * values[row]


@kernel
def judge(genes: Floats, links: Flags, task: FitnessTask, scratch: Floats) -> float:
    """A genome's loss with its prices. `scratch` is (outputs + 2, rows)."""
    sources, outputs = len(task.x), len(task.y)
    scores, node = scratch[:outputs], scratch[outputs]
    price = 0.0
    for k in range(outputs):
        scores[k] = genes[-1, sources + k]
    for j in range(len(genes) - 1):
        node[:] = genes[j, 0]
        for i in range(1, sources + outputs):
            if i == sources:
                for row in range(len(node)):
                    node[row] = sigmoid(node[row])
            if links[j, i]:
                price += task.link_price + task.weight_price * genes[j, i] ** 2
                if i < sources:
                    _add(node, genes[j, i], task.x[i])
                else:
                    _add(scores[i - sources], genes[j, i], node)
    rows = len(node)
    if task.measure <= ABSOLUTE:
        return (_distance(scores, task) + price) / rows
    loss = (_log_loss(scores, task, node, scratch[outputs + 1]) + price) / rows
    if task.measure == LOG_LOSS:
        return loss
    # Counts move in steps; a little of the smooth loss shows the way across the flats.
    return _miscount(scores, task) + 0.05 * loss


@kernel
def _distance(scores: Floats, task: FitnessTask) -> float:
    total = ZERO
    for k in range(len(scores)):
        values, wanted = scores[k], task.y[k]
        if task.classify:
            for row in range(len(values)):
                values[row] = sigmoid(values[row])
        for row in range(len(values)):
            miss = abs(values[row] - wanted[row])
            total += task.weights[row] * miss * (miss if task.measure == SQUARED else ONE)
    return float(total)


@kernel
def _log_loss(scores: Floats, task: FitnessTask, own: Floats, mass: Floats) -> float:
    own[:], mass[:] = ZERO, ZERO
    for k in range(len(scores)):
        for row in range(len(own)):
            own[row] += task.y[k, row] * scores[k, row]
    for k in range(len(scores)):
        for row in range(len(own)):
            mass[row] += exp(scores[k, row] - own[row])
    total = ZERO
    for row in range(len(own)):
        total += task.weights[row] * log(mass[row])
    return float(total)


@kernel
def _miscount(scores: Floats, task: FitnessTask) -> float:
    hits, actual, called = np.zeros(len(scores)), np.zeros(len(scores)), np.zeros(len(scores))
    for row in range(scores.shape[1]):
        best = 0
        for k in range(1, len(scores)):
            best = k if scores[k, row] > scores[best, row] else best
        actual[task.labels[row]] += task.weights[row]
        called[best] += task.weights[row]
        hits[best] += task.weights[row] * (best == task.labels[row])
    score = total = 0.0
    for k in range(len(scores)):
        if actual[k]:
            share = actual[k] if task.measure == ACCURACY else 1.0
            among = (actual[k] + called[k]) / 2 if task.measure == F1 else actual[k]
            score, total = score + share * hits[k] / among, total + share
    return 1 - score / total


@kernel
def _select(losses: Floats, wheel: Floats, roulette: bool) -> int:
    if roulette:
        return int(np.searchsorted(wheel, np.random.random() * wheel[-1]))
    winner = np.random.randint(len(losses))
    for _ in range(TOURNAMENT - 1):
        rival = np.random.randint(len(losses))
        winner = rival if losses[rival] < losses[winner] else winner
    return winner


@kernel
def _inherit(parents: Population, parent: int, children: Population, child: int, node: int) -> None:
    for i in range(parents.genes.shape[2]):
        children.genes[child, node, i] = parents.genes[parent, node, i]
        children.links[child, node, i] = parents.links[parent, node, i]


@kernel
def _mutate(genes: Floats, links: Flags, sources: int, rate: float, step: float) -> bool:
    """Skips from one mutated gene to the next, so that a low rate costs few draws."""
    nodes, width = genes.shape
    outputs, hidden_genes = width - sources, (nodes - 1) * width
    at = np.random.geometric(rate) - 1 if rate else genes.size
    changed: bool = at < hidden_genes + outputs
    while at < hidden_genes + outputs:
        j, i = divmod(at + sources if at >= hidden_genes else at, width)
        if j < nodes - 1 and i > 0 and np.random.random() < REWIRING:
            links[j, i] = not links[j, i]
        else:
            move = step * np.random.standard_normal()
            genes[j, i] += move
        at += np.random.geometric(rate)
    return changed


@kernel
def evolve(
    parents: Population,
    children: Population,
    task: FitnessTask,
    breeding: Breeding,
    seed: int,
    history: Floats,
) -> Population:
    """Breeds len(history) generations; `history` gets the least loss in each."""
    np.random.seed(seed)
    size, nodes, _ = parents.genes.shape
    scratch = np.zeros((len(task.y) + 2, task.y.shape[1]), np.float32)
    wheel = np.zeros(size)
    for one in range(size):
        parents.losses[one] = judge(parents.genes[one], parents.links[one], task, scratch)
    for generation in range(len(history)):
        # A slice of the wheel is as wide as its owner's lead over the worst individual.
        worst, turned = parents.losses.max(), 0.0
        for one in range(size):
            turned += worst - parents.losses[one] + 1e-12
            wheel[one] = turned
        for child in range(size):
            # The best individual always survives unchanged.
            mother = father = int(parents.losses.argmin())
            if child:
                mother = father = _select(parents.losses, wheel, breeding.roulette)
                if np.random.random() < breeding.crossover:
                    father = _select(parents.losses, wheel, breeding.roulette)
            for node in range(nodes):
                crossed = father != mother and np.random.random() < 0.5
                _inherit(parents, father if crossed else mother, children, child, node)
            genes, links, step = children.genes[child], children.links[child], parents.steps[mother]
            changed = father != mother
            if child:
                if breeding.adaptive:
                    step = min(max(step * np.exp(0.2 * np.random.standard_normal()), 0.03), 2.0)
                changed |= _mutate(genes, links, len(task.x), breeding.mutation, step)
            children.steps[child] = step
            children.losses[child] = (
                judge(genes, links, task, scratch) if changed else parents.losses[mother]
            )
        parents, children = children, parents
        history[generation] = parents.losses.min()
    return parents
