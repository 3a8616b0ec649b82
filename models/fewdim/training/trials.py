"""A trial trains one pipeline on one fold. It is pure: the same trial gives the same result."""

import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fewdim.arrays import Floats, Ints, Plain
from fewdim.errors import FewdimError
from fewdim.networks.base import Examples
from fewdim.networks.train import train_network
from fewdim.runtime.encoder import Encoder
from fewdim.runtime.operations import Activation, Operation, in_blocks, run
from fewdim.spec import BPNN, RBF, Linear, Network, NoReducer, Pipeline, Preprocess
from fewdim.training.encoders import fit_encoder
from fewdim.training.front import Front
from fewdim.training.problem import Problem
from fewdim.training.splits import Split

WHOLE = -1


class Trial(NamedTuple):
    split: int
    fold: int  # left out and predicted; from WHOLE downward, seeds that leave no rows out
    pipeline: int


@dataclass
class Result:
    operations: list[Operation] = field(default_factory=list)
    outputs: Floats = field(default_factory=lambda: np.empty(0))
    parameters: int = 0
    converged: bool = False
    history: dict[str, list[float]] = field(default_factory=dict)
    details: Plain = field(default_factory=dict)
    seconds: float = 0.0
    error: str | None = None


def is_averaged(network: Network) -> bool:
    """Whether fold models are averaged by default: it pays where two fits differ by chance."""
    return isinstance(network, BPNN | RBF) and network.preset != "paper"


def picks_epoch(network: Network) -> bool:
    return isinstance(network, BPNN) and network.solver == "adam"


class Bench:
    """Runs trials, and keeps the encoding and reducers that the next ones are likely to share."""

    def __init__(
        self, problem: Problem, splits: Sequence[Split], pipelines: Sequence[Pipeline], seed: int
    ) -> None:
        self.problem, self.splits, self.pipelines, self.seed = problem, splits, pipelines, seed
        self.encoder = lru_cache(maxsize=None)(self._encoder)
        self._front = lru_cache(maxsize=1 if problem.features.size > 2e6 else 32)(self._fit_front)

    def run(self, trial: Trial, testing: bool = False) -> Result:
        """The result's outputs are for the fold, or if `testing` for the split's test rows."""
        started = time.perf_counter()
        try:
            result = self._train(trial)
        except (FewdimError, np.linalg.LinAlgError) as error:
            return Result(error=str(error))
        result.seconds = time.perf_counter() - started
        split, operations = self.splits[trial.split], result.operations
        if testing or trial.fold > WHOLE:
            encoded = self.encoded(trial.split, split.test if testing else split.folds[trial.fold])
            result.outputs = in_blocks(lambda block: run(operations, block), encoded)
        if testing:
            result.operations, result.history, result.details = [], {}, {}
        return result

    def members(self, split: int, pipeline: int, average: bool) -> list[Trial]:
        """The trials whose networks make up a pipeline's part of a model."""
        network, folds = self.pipelines[pipeline].network, range(len(self.splits[split].folds))
        if not average or isinstance(network, Linear):
            return [Trial(split, WHOLE, pipeline)]
        # A fold is given up only where it picks the epoch, or the sharpness of class scores. The
        # other networks train on every row, and differ by their seeds.
        if self.problem.classes or picks_epoch(network):
            return [Trial(split, fold, pipeline) for fold in folds]
        return [Trial(split, WHOLE - fold, pipeline) for fold in folds]

    def encoded(self, split: int, rows: Ints) -> Floats:
        return self.encoder(split)(self.problem.features[rows])

    def _encoder(self, split: int) -> Encoder:
        problem, rows = self.problem, self.splits[split].train
        if len(rows) == len(problem):
            return problem.encoder
        return fit_encoder(problem.features[rows], problem.columns)

    def _fit_front(self, split: int, fold: int, preprocess: Preprocess) -> tuple[Ints, Front]:
        rows = self.splits[split].train
        if fold > WHOLE:
            rows = rows[~np.isin(rows, self.splits[split].folds[fold])]
        return rows, Front(preprocess, self.problem.numbers, self.encoded(split, rows))

    def _train(self, trial: Trial) -> Result:
        problem, pipeline = self.problem, self.pipelines[trial.pipeline]
        rows, front = self._front(trial.split, max(trial.fold, WHOLE), pipeline.preprocess)
        reducing: list[Operation] = []
        if not isinstance(pipeline.reducer, NoReducer):
            reducing.append(front.reduction(pipeline.reducer, self.seed).projection)
        logged = pipeline.target_transform == "log1p"

        def examples(scaled: Floats, rows: Ints) -> Examples:
            y = np.log1p(problem.y[rows]) if logged else problem.y[rows]
            return Examples(run(reducing, scaled), y, problem.weights[rows], bool(problem.classes))

        check = None
        if trial.fold > WHOLE:
            held = self.splits[trial.split].folds[trial.fold]
            check = examples(run(front.operations, self.encoded(trial.split, held)), held)
        # The seed follows the settings, not a place in the search, so a recorded spec refits alike.
        settings = f"{self.seed} {trial.fold} {pipeline.network.model_dump_json()}"
        trained = train_network(
            pipeline.network, examples(front.scaled, rows), check, zlib.crc32(settings.encode())
        )
        ending = [Activation("expm1")] if logged else []
        return Result(
            [*front.operations, *reducing, *trained.operations, *ending],
            parameters=trained.parameters,
            converged=trained.converged,
            history=trained.history,
            details=trained.details,
        )
