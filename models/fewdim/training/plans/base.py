"""Every job is a plan: rounds of pure trials, then an outcome.

The caller runs a round's tasks wherever it likes and hands back their results. Nothing else is
kept between rounds, so any process can carry on from any point.
"""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

from threadpoolctl import ThreadpoolController

from fewdim.reports.fits import FitResult, SpecJson
from fewdim.runtime.stored_parts import from_plain, to_plain, unpickle
from fewdim.spec import Pipeline
from fewdim.training.outcome import Outcome
from fewdim.training.splits import Fold
from fewdim.training.trials import Results, Trial, TrialResult, TrialRunner

# A task should outweigh the cost of dispatching it, yet leave every slot something to do.
TASK_SECONDS = (0.1, 2.0)
TASK_SHARE = 1 / 6

_THREADS = ThreadpoolController()


class Task(TypedDict):
    """Some trials as JSON, each as [fold's key, place in `pipelines`, outputs, replica, keep]."""

    pipelines: list[SpecJson]
    trials: list[tuple[str, int, Sequence[int], int, bool]]
    cost: float


@dataclass(frozen=True)
class Round:
    tasks: list[Task]
    start: float  # the job's progress before and after these tasks
    end: float
    summary: FitResult


@dataclass(frozen=True)
class Stage:
    """Trials that a plan needs before it can go on, and its progress once they are done."""

    trials: list[Trial]
    progress: float
    summary: FitResult = field(default_factory=FitResult)


class Plan(ABC):
    runner: TrialRunner
    folds: dict[str, Fold]  # by key

    @abstractmethod
    def stages(self, results: Results) -> Generator[Stage, None, Outcome]:
        """It goes on from a stage only once `results` holds that stage's trials."""

    def estimate_cost(self, trial: Trial) -> float:
        raise NotImplementedError

    def advance(self, stored: Sequence[bytes]) -> Round | Outcome:
        """The next round, given what `run` has returned so far."""
        results, progress = Results(), 0.0
        for blob in stored:
            for key, parts in from_plain(unpickle(blob)):
                results.add(key, TrialResult(**parts))
        stages = self.stages(results)
        # The order of a threaded sum can vary, and the same request must give the same model.
        with _THREADS.limit(limits=1):
            while isinstance(stage := _next(stages), Stage):
                if trials := _open(stage, results):
                    return Round(self._tasks(trials), progress, stage.progress, stage.summary)
                progress = stage.progress
        return stage

    def run(self, task: Task) -> bytes:
        pipelines = [Pipeline(**settings) for settings in task["pipelines"]]
        trials = [
            Trial(self.folds[fold], pipelines[place], tuple(outputs), replica, keep)
            for fold, place, outputs, replica, keep in task["trials"]
        ]
        with _THREADS.limit(limits=1):
            done = [[trial.key, vars(self.runner.run(trial))] for trial in trials]
        return pickle.dumps(to_plain(done))

    def complete(self) -> Outcome:
        """Runs the whole plan in this process."""
        results = Results()
        stages = self.stages(results)
        with _THREADS.limit(limits=1):
            while isinstance(stage := _next(stages), Stage):
                for trial in _open(stage, results):
                    results.add(trial.key, self.runner.run(trial))
        return stage

    def _tasks(self, trials: list[Trial]) -> list[Task]:
        """Tasks shrink as the work left does, so that the slots finish together."""
        costs = list(map(self.estimate_cost, trials))
        left, room = sum(costs), 0.0
        batches: list[dict[Trial, float]] = []
        for trial, cost in zip(trials, costs, strict=True):
            if not batches or cost > room:
                batches.append({})
                room = min(max(left * TASK_SHARE, TASK_SECONDS[0]), TASK_SECONDS[1])
            batches[-1][trial] = cost
            left, room = left - cost, room - cost
        return sorted(map(_as_task, batches), key=lambda task: -task["cost"])


def _next(stages: Generator[Stage, None, Outcome]) -> Stage | Outcome:
    try:
        return next(stages)
    except StopIteration as end:
        outcome: Outcome = end.value
        return outcome


def _open(stage: Stage, results: Results) -> list[Trial]:
    """Each missing trial once, with those that share preprocessing and a reducer together."""
    wanted = {trial.key: trial for trial in sorted(stage.trials, key=lambda trial: trial.keep)}
    places: dict[object, int] = {}

    def shared_steps(trial: Trial) -> tuple[int, ...]:
        pipeline = trial.pipeline
        preprocessing = (pipeline.preprocess, pipeline.scaling, pipeline.target_transform)
        steps = (trial.fold.key, trial.outputs, preprocessing, pipeline.reducer)
        return tuple(places.setdefault(step, len(places)) for step in steps)

    return sorted((trial for trial in wanted.values() if trial not in results), key=shared_steps)


def _as_task(costs: dict[Trial, float]) -> Task:
    pipelines = list(dict.fromkeys(trial.pipeline for trial in costs))
    return Task(
        pipelines=[pipeline.model_dump(mode="json") for pipeline in pipelines],
        trials=[
            (t.fold.key, pipelines.index(t.pipeline), t.outputs, t.replica, t.keep) for t in costs
        ],
        cost=sum(costs.values()),
    )
