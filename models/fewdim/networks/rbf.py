"""The extended normalised RBF network (Huang, Law and Cheung, equations 1 to 3)."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fewdim.arrays import Floats
from fewdim.networks import receptive_fields as fields
from fewdim.networks.base import NetworkMethod, TrainedNetwork, has_settled
from fewdim.networks.loops.rbf import learn_experts
from fewdim.numerics import ridge
from fewdim.numerics.examples import Examples
from fewdim.numerics.temperature import to_probabilities
from fewdim.reports.fits import NetworkDetails
from fewdim.runtime.operations import Mixture, Operation, Scale, run
from fewdim.spec import RBF
from fewdim.spec.base import Shape

BLOCK = 2048


def train(spec: RBF, examples: Examples, validation: Examples | None, seed: int) -> TrainedNetwork:
    # One scale for all inputs: their relative sizes are the reducer's to decide.
    spread = np.sqrt(examples.inputs.var(axis=0).mean()) or 1.0
    centre = examples.inputs.mean(axis=0)
    scale = Scale.standardising(centre, np.full_like(centre, spread))
    scaled = examples.through(scale)
    rng = np.random.default_rng(seed)
    sample = scaled.take(fields.sample_rows(spec, len(scaled), rng))
    shares = fields.cluster(spec, sample.inputs, rng)
    # EM moves the fields to where one linear expert suffices. It works on their true widths.
    for _ in range(spec.refinements or 0):
        layer = _Layer(spec, *fields.fit_fields(spec, sample.inputs, shares, 1.0))
        mixture = layer.mixture(layer.solve(sample).coefficients)
        shares = fields.responsibilities(mixture, sample.inputs, sample.targets)
    layer = _Layer(spec, *fields.fit_fields(spec, sample.inputs, shares, spec.width))
    details = NetworkDetails(units=len(layer.centres))
    history: dict[str, list[float]] = {}
    if spec.solver == "direct":
        solution = layer.solve(scaled)
        weights, details["ridge"] = solution.coefficients, solution.penalty
    else:
        weights, history = _learn_online(layer, scaled, validation and validation.through(scale))
    shape = Shape(len(examples), len(centre), weights.shape[1], examples.classify)
    operations: list[Operation] = [scale, layer.mixture(weights)]
    judged = (validation or examples).take(slice(None, None, len(examples) // BLOCK + 1))
    return TrainedNetwork(
        operations + to_probabilities(run(operations, judged.inputs), judged),
        spec.model_copy(update={"units": len(layer.centres)}).parameters(shape),
        not history or has_settled(history["train"]),
        history,
        details,
    )


class _Layer:
    """The output layer as a linear model of the gates and the gated inputs."""

    def __init__(self, spec: RBF, gates: Mixture, centres: Floats) -> None:
        self.spec, self.gates, self.centres = spec, gates, centres
        self.sloped = centres.shape[1] if spec.experts == "linear" else 0
        # Measured from its own centre, an expert that ridge shrinks falls back to a local level.
        self.origins = centres[:, : self.sloped] * (spec.solver == "direct")

    def design(self, x: Floats) -> Floats:
        terms = np.ones((len(x), len(self.centres), 1 + self.sloped))
        np.subtract(x[:, None, : self.sloped], self.origins, out=terms[:, :, 1:])
        terms *= self.gates.gates(x)[:, :, None]
        return terms.reshape(len(x), -1)

    def solve(self, examples: Examples) -> ridge.Solution:
        return ridge.solve_tall(self._weighted_blocks(examples), len(examples), self.spec.ridge)

    def _weighted_blocks(self, examples: Examples) -> Iterator[tuple[Floats, Floats]]:
        for block in _blocks(examples):
            root = np.sqrt(block.weights)[:, None]
            design = self.design(block.inputs)
            design *= root
            yield design, block.targets * root

    def mixture(self, weights: Floats) -> Mixture:
        units, outputs = len(self.centres), weights.shape[1]
        experts = weights.reshape(units, 1 + self.sloped, outputs)
        levels = experts[:, 0] - np.einsum("ui,uio->uo", self.origins, experts[:, 1:])
        slopes = experts[:, 1:].transpose(1, 0, 2).reshape(self.sloped, units * outputs)
        return replace(self.gates, slopes=np.ascontiguousarray(slopes), levels=levels)


def _blocks(examples: Examples) -> Iterator[Examples]:
    return (examples.take(slice(at, at + BLOCK)) for at in range(0, len(examples), BLOCK))


def _learn_online(
    layer: _Layer, examples: Examples, validation: Examples | None
) -> tuple[Floats, dict[str, list[float]]]:
    experts = np.zeros((examples.targets.shape[1], len(layer.centres) * (1 + layer.sloped)))
    watched = {"train": examples} | ({"validation": validation} if validation else {})
    history: dict[str, list[float]] = {name: [] for name in watched}
    for _ in range(layer.spec.epochs):
        for block in _blocks(examples):
            design = layer.design(block.inputs)
            learn_experts(design, block.targets, block.weights, experts, layer.spec.learning_rate)
        mixture = layer.mixture(experts.T)
        for name, rows in watched.items():
            history[name].append(float(((mixture(rows.inputs) - rows.targets) ** 2).mean()))
    return experts.T, history


def cost(spec: RBF, shape: Shape) -> float:
    unknowns, passes = spec.unknowns(shape), spec.epochs if spec.solver == "online" else 1
    solves = (1 + (spec.refinements or 0)) * 4e-11 * unknowns**2 * (shape.rows + 15 * unknowns)
    return 0.005 + 1e-7 * shape.rows * shape.inputs + passes * 1e-8 * shape.rows * unknowns + solves


METHOD = NetworkMethod(train, cost, [RBF(epochs=1, units=2, centres="rpccl", preset="paper")])
