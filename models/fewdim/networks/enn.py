"""The evolutionary network (Park and Kim): links and weights evolve together."""

import numpy as np
from scipy.special import expit

from fewdim.arrays import Flags, Floats
from fewdim.networks.base import NetworkMethod, TrainedNetwork, has_settled
from fewdim.networks.loops import enn
from fewdim.numerics.examples import Examples
from fewdim.numerics.ridge import fit_ridge
from fewdim.numerics.scaling import as_float32, standardiser
from fewdim.numerics.temperature import sharpness
from fewdim.reports.fits import Link, Topology
from fewdim.runtime.operations import Activation, Affine, Operation
from fewdim.spec import ENN
from fewdim.spec.base import Shape

# Every child is judged on every row, and a network this small learns no more from further rows.
MAX_ROWS = 8192


def train(spec: ENN, examples: Examples, validation: Examples | None, seed: int) -> TrainedNetwork:
    rng = np.random.default_rng(seed)
    scaling: list[Operation] = [standardiser(examples.inputs)] if spec.start == "fitted" else []
    examples = examples.take(rng.permutation(len(examples))[:MAX_ROWS]).through(*scaling)
    task = fitness_task(spec, examples)
    parents = _first_generation(spec, examples, task, rng)
    children = enn.Population(*(part.copy() for part in parents))  # type: ignore[arg-type]
    breeding = enn.Breeding(
        spec.crossover, spec.mutation or 0.0, spec.adaptive, spec.selection == "roulette"
    )
    losses = np.zeros(spec.generations)
    last = enn.evolve(parents, children, task, breeding, seed, losses)
    best = last.losses.argmin()
    genes, links = last.genes[best], last.links[best]
    topology = _topology(genes, links, len(task.x))
    history = losses.tolist()
    return TrainedNetwork(
        [*scaling, *as_operations(genes, links, task)],
        len(topology["links"]) + topology["hidden"] + topology["outputs"],
        has_settled(history),
        {"train": history},
        {"topology": topology},
    )


def fitness_task(spec: ENN, examples: Examples) -> enn.FitnessTask:
    # Squared errors are on a smaller scale than log losses, and so must their prices be.
    scale = 1.0 if examples.classify else 0.1
    return enn.FitnessTask(
        as_float32(np.vstack([np.ones(len(examples)), examples.inputs.T])),
        as_float32(examples.targets.T),
        as_float32(examples.weights),
        examples.targets.argmax(axis=1),
        examples.classify,
        enn.MEASURES.index(spec.fitness or ""),
        spec.link_price * scale,
        spec.weight_price * scale,
    )


def _first_generation(
    spec: ENN, examples: Examples, task: enn.FitnessTask, rng: np.random.Generator
) -> enn.Population:
    (units,), sources = spec.hidden or (1,), len(task.x)
    shape = (spec.population, units + 1, sources + len(task.y))
    if spec.start == "random":
        genes, links, step = rng.uniform(-1, 1, shape), rng.random(shape) < 0.5, 1.0
    else:
        # All start from one ancestor, so that crossover exchanges nodes that play the same part.
        ancestor = _fitted_genome(examples, units, rng)
        genes, links, step = ancestor + rng.normal(0, 0.02, shape), np.ones(shape, bool), 0.3
    links[:, :, 0] = links[:, -1] = True
    return enn.Population(as_float32(genes), links, np.full(len(genes), step), np.zeros(len(genes)))


def _fitted_genome(examples: Examples, units: int, rng: np.random.Generator) -> Floats:
    """Hidden nodes that lean toward the linear fit, and output weights by least squares."""
    x, y = examples.inputs, examples.targets
    directions = examples.ridge.layer.weight[:, np.arange(units) % y.shape[1]]
    directions /= (x @ directions).std(axis=0) + 1e-12
    hidden = directions + rng.normal(0, 0.5 * x.shape[1] ** -0.5, directions.shape)
    bias = rng.normal(0, 1, units)
    values = expit(x @ hidden + bias)
    layer = fit_ridge(values, y, examples.weights, 0.001 * len(x) ** 0.5).layer
    output = np.vstack([layer.weight, layer.bias])
    if examples.classify:
        output *= 0.7 * sharpness(values @ output[:-1] + output[-1], examples)
    incoming = np.vstack([np.column_stack([bias, hidden.T]), np.zeros(1 + x.shape[1])])
    return np.hstack([incoming, output])


def as_operations(genes: Floats, links: Flags, task: enn.FitnessTask) -> list[Operation]:
    weights, sources = genes * links, len(task.x)
    operations: list[Operation] = [
        Affine(weights[:-1, 1:sources].T.copy(), weights[None, :-1, 0].copy()),
        Activation("sigmoid"),
        Affine(weights[:-1, sources:].copy(), weights[-1:, sources:].copy()),
    ]
    if not task.classify:
        return operations
    ending = ["sigmoid", "normalise"] if task.measure <= enn.ABSOLUTE else ["softmax"]
    return operations + [Activation(name) for name in ending]


def _topology(genes: Floats, links: Flags, sources: int) -> Topology:
    """Nodes are numbered as in the paper's matrix: inputs, then hidden nodes, then outputs."""
    inputs, units = sources - 1, len(genes) - 1
    edges: list[Link] = []
    for node, gene in np.argwhere(links[:-1, 1:]).tolist():
        ends = (gene, inputs + node) if gene < inputs else (inputs + node, units + gene)
        edges.append({"from": ends[0], "to": ends[1], "weight": float(genes[node, gene + 1])})
    return {"inputs": inputs, "hidden": units, "outputs": genes.shape[1] - sources, "links": edges}


def genome_matrix(topology: Topology) -> Floats:
    """The paper's genome: a 1 above the diagonal for each link, and its weight mirrored below."""
    nodes = topology["inputs"] + topology["hidden"] + topology["outputs"]
    matrix = np.zeros((nodes, nodes))
    for link in topology["links"]:
        matrix[link["from"], link["to"]], matrix[link["to"], link["from"]] = 1, link["weight"]
    return matrix


def cost(spec: ENN, shape: Shape) -> float:
    per_child = 1e-6 + 6e-11 * min(shape.rows, MAX_ROWS) * (spec.parameters(shape) + 100)
    return spec.generations * spec.population * per_child


METHOD = NetworkMethod(train, cost, [ENN(generations=1)])
