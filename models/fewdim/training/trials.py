"""A trial trains one pipeline on one fold. It is pure: the same trial gives the same result."""

import time
import zlib
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from hashlib import blake2b

import numpy as np

from fewdim.arrays import Floats
from fewdim.errors import FewdimError, FitError
from fewdim.networks.methods import train_network
from fewdim.numerics.examples import Examples
from fewdim.reducers.base import Reduction
from fewdim.reducers.methods import fit_reducer
from fewdim.reports.fits import NetworkDetails
from fewdim.runtime.operations import Activation, Operation, in_blocks, run
from fewdim.spec import Pipeline, Preprocess, Reducer, Scaling
from fewdim.training.checks import Inspection
from fewdim.training.preprocessing import FittedPreprocessing, Preprocessor
from fewdim.training.splits import Fold

# The columns of the problem's `y` that are learned together.
Outputs = tuple[int, ...]


@dataclass(frozen=True)
class Trial:
    fold: Fold
    pipeline: Pipeline
    outputs: Outputs
    replica: int = 0  # Replicas differ only in their seed.
    keep: bool = False  # Whether the result holds the trained steps, or only their predictions.

    @cached_property
    def key(self) -> str:
        """Says what is trained, so that no other trial's result can be taken for this one's."""
        what = f"{self.fold.key} {_as_text(self.pipeline)} {self.outputs} {self.replica}"
        return blake2b(what.encode(), digest_size=12).hexdigest()


@dataclass(frozen=True)
class TrialResult:
    predictions: Floats = field(default_factory=lambda: np.empty(0))  # of the held-out rows
    parameters: int = 0
    seconds: float = 0.0
    error: str | None = None
    # The rest is there only if the trial asked to keep it.
    operations: list[Operation] = field(default_factory=list)
    directions: list[Operation] = field(default_factory=list)  # to the network's own components
    converged: bool = False
    history: dict[str, list[float]] = field(default_factory=dict)
    details: NetworkDetails = field(default_factory=NetworkDetails)


class Results:
    """The results so far, by trial."""

    def __init__(self) -> None:
        self._by_key: dict[str, TrialResult] = {}

    def add(self, key: str, result: TrialResult) -> None:
        if result.operations or key not in self._by_key:
            self._by_key[key] = result

    def __contains__(self, trial: Trial) -> bool:
        result = self._by_key.get(trial.key)
        return bool(result and (result.operations or result.error or not trial.keep))

    def __getitem__(self, trial: Trial) -> TrialResult:
        return self._by_key[trial.key]

    @property
    def seconds(self) -> float:
        return sum(result.seconds for result in self._by_key.values())


class TrialRunner:
    """Keeps the preprocessing and the reducers that the next trials are likely to share."""

    def __init__(self, inspection: Inspection, seed: int) -> None:
        self._inspection, self._problem, self._seed = inspection, inspection.problem, seed
        self.preprocessor = Preprocessor(self._problem.numbers, inspection.spectrum)
        self.preprocessed = lru_cache(maxsize=1)(self._preprocess)
        self.reduced = lru_cache(maxsize=1)(self._reduce)

    def run(self, trial: Trial) -> TrialResult:
        started = time.process_time()
        try:
            result = self._train(trial)
        except (FewdimError, np.linalg.LinAlgError) as error:
            return TrialResult(error=str(error))
        return replace(result, seconds=time.process_time() - started)

    def _train(self, trial: Trial) -> TrialResult:
        pipeline, is_logged = trial.pipeline, trial.pipeline.target_transform == "log1p"
        shared = (trial.fold, trial.outputs, is_logged, pipeline.preprocess, pipeline.scaling)
        preprocessing, _, held_out = self.preprocessed(*shared)
        reduction, examples = self.reduced(pipeline.reducer, *shared)
        # The seed follows the settings, not a place in the search, so a recorded spec refits alike.
        settings = f"{self._seed} {-1 - trial.replica} {pipeline.network.model_dump_json()}"
        network = train_network(pipeline.network, examples, None, zlib.crc32(settings.encode()))
        steps = [*reduction.operations, *network.operations]
        if is_logged:
            steps.append(Activation("expm1"))
        result = TrialResult(in_blocks(partial(run, steps), held_out), network.parameters)
        if not np.isfinite(result.predictions).all():
            raise FitError(f"{pipeline.name} gave answers that are not numbers.")
        if not trial.keep:
            return result
        directions = network.leading_directions
        return replace(
            result,
            operations=[*preprocessing.operations, *steps],
            directions=[*reduction.operations, *directions()] if directions else [],
            converged=network.converged,
            history=network.history,
            details=network.details,
        )

    def _preprocess(
        self, fold: Fold, outputs: Outputs, is_logged: bool, steps: Preprocess, scaling: Scaling
    ) -> tuple[FittedPreprocessing, Examples, Floats]:
        """With the fold's training rows and its held-out rows, both preprocessed."""
        # The last fold's rows go first, so that two copies of a long table are never held at once.
        self.preprocessed.cache_clear()
        self.reduced.cache_clear()
        problem, rows = self._problem, self._inspection.trainable(fold.train, outputs)
        if len(rows) < 2:
            raise FitError("A fold has under two labelled rows. Use a validation with fewer folds.")
        fitted = self.preprocessor.fit(steps, scaling, problem.encoded, rows)
        y = problem.y[rows][:, outputs]
        examples = Examples(
            fitted.scaled,
            np.log1p(y) if is_logged else y,
            problem.weights[rows],
            bool(problem.classes),
        )
        held_out = in_blocks(partial(run, fitted.operations), problem.encoded[fold.held_out])
        return fitted, examples, held_out

    def _reduce(self, reducer: Reducer, *shared: object) -> tuple[Reduction, Examples]:
        examples = self.preprocessed(*shared)[1]
        reduction = fit_reducer(reducer, examples, self._seed)
        return reduction, examples.through(*reduction.operations)


@lru_cache(maxsize=4096)
def _as_text(pipeline: Pipeline) -> str:
    return pipeline.model_dump_json()
