"""Every job is a plan: rounds of pure trials, then an outcome.

The caller runs a round's tasks wherever it likes and hands back their results. Nothing else is
kept between rounds, so any process can carry on from any point.
"""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field

from threadpoolctl import ThreadpoolController

from fewdim.arrays import Plain
from fewdim.runtime.stored_parts import from_plain, to_plain, unpickle
from fewdim.training.trials import Bench, Result, Trial

# A task should outweigh the cost of dispatching it, yet leave every slot something to do.
TASK_SECONDS = (0.1, 2.0)
TASK_SHARE = 1 / 6

_THREADS = ThreadpoolController()


@dataclass(frozen=True)
class Round:
    tasks: list[Plain]
    start: float  # the job's progress before and after these tasks
    end: float
    summary: Plain


@dataclass(frozen=True)
class Outcome:
    result: Plain
    model: bytes | None = None
    description: Plain = field(default_factory=dict)
    metrics: Plain = field(default_factory=dict)


@dataclass(frozen=True)
class Stage:
    """Trials that a plan needs before it can go on, and its progress once they are done."""

    trials: list[Trial]
    progress: float
    summary: Plain = field(default_factory=dict)


class Plan(ABC):
    bench: Bench
    costs: list[float]  # of one trial of each pipeline
    testing = False
    results: dict[Trial, Result]

    @abstractmethod
    def stages(self) -> Generator[Stage, None, Outcome]:
        """After each stage that it yields, `results` holds that stage's trials."""

    def advance(self, results: Sequence[bytes]) -> Round | Outcome:
        self.results = {
            Trial(*trial): Result(**parts)
            for blob in results
            for trial, parts in from_plain(unpickle(blob))
        }
        stages, progress = self.stages(), 0.0
        # The order of a threaded sum can vary, and the same request must give the same model.
        with _THREADS.limit(limits=1):
            while True:
                try:
                    stage = next(stages)
                except StopIteration as end:
                    outcome: Outcome = end.value
                    return outcome
                if open_trials := set(stage.trials) - self.results.keys():
                    tasks = self._tasks(sorted(open_trials))
                    return Round(tasks, progress, stage.progress, stage.summary)
                progress = stage.progress

    def run(self, task: Plain) -> bytes:
        with _THREADS.limit(limits=1):
            done = [
                [trial, vars(self.bench.run(Trial(*trial), self.testing))]
                for trial in task["trials"]
            ]
        return pickle.dumps(to_plain(done))

    def complete(self) -> Outcome:
        """Runs the whole plan in this process."""
        results: list[bytes] = []
        while isinstance(step := self.advance(results), Round):
            results += map(self.run, step.tasks)
        return step

    def _tasks(self, trials: list[Trial]) -> list[Plain]:
        """Neighbours stay together, since the trials of one fold share their reducers.

        Tasks shrink as the work left does, so that the slots finish together.
        """
        left, size = sum(self.costs[trial.pipeline] for trial in trials), 0.0
        tasks: list[Plain] = []
        for trial in trials:
            cost = self.costs[trial.pipeline]
            if not tasks or tasks[-1]["cost"] + cost > size:
                tasks.append({"trials": [], "cost": 0.0})
                size = min(max(left * TASK_SHARE, TASK_SECONDS[0]), TASK_SECONDS[1])
            tasks[-1]["trials"].append(list(trial))
            tasks[-1]["cost"] += cost
            left -= cost
        return sorted(tasks, key=lambda task: -task["cost"])
