"""What a model is made of, and which trials make it."""

from dataclasses import dataclass

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.errors import FitError
from fewdim.runtime.ensemble import Member
from fewdim.runtime.operations import Affine
from fewdim.spec import Pipeline
from fewdim.training.problem import Problem
from fewdim.training.search.blend import BlendWeights
from fewdim.training.splits import Fold, Split
from fewdim.training.trials import Outputs, Results, Trial

# So many networks are averaged, where a request has `average`.
REPLICAS = 5


@dataclass(frozen=True)
class ModelDesign:
    """For each group of outputs a blend of pipelines, to be trained on one split."""

    split: Split
    blends: dict[Outputs, BlendWeights]
    average: bool = False

    @property
    def main(self) -> Pipeline:
        return next(iter(next(iter(self.blends.values()))))

    @property
    def width(self) -> int:
        return sum(map(len, self.blends))

    def member_trials(self, keep: bool = False) -> dict[Trial, float]:
        """With their weights, the main pipeline's first."""
        return self._trials(self.split.whole, self.average, keep)

    def calibration_trials(self, scored: list[Fold]) -> list[Trial]:
        return [trial for each in self._calibration(scored).values() for trial in each]

    def members(self, results: Results) -> list[Member]:
        members = []
        for trial, weight in self.member_trials().items():
            operations = list(results[trial].operations)
            if len(trial.outputs) < self.width:
                placing = np.eye(self.width)[list(trial.outputs)]
                operations.append(Affine(placing, np.zeros((1, self.width))))
            members.append(Member(weight, operations))
        return members

    def test_outputs(self, results: Results) -> Floats:
        """Before calibration."""
        return self._blended(results, self.member_trials())

    def held_out(self, results: Results, scored: list[Fold]) -> tuple[Ints, Floats]:
        """The calibration rows, and their outputs from the same blends trained without them."""
        trials = self._calibration(scored)
        rows = np.concatenate([fold.held_out for fold in trials])
        return rows, np.vstack([self._blended(results, each) for each in trials.values()])

    def _calibration(self, scored: list[Fold]) -> dict[Fold, dict[Trial, float]]:
        """A fold that is `scored` has all its replicas anyway. For any other, one is enough."""
        folds = self.split.calibration
        return {fold: self._trials(fold, self.average and fold in scored) for fold in folds}

    def _trials(self, fold: Fold, average: bool, keep: bool = False) -> dict[Trial, float]:
        trials = {}
        for outputs, blend in self.blends.items():
            for pipeline, weight in blend.items():
                count = REPLICAS if average and pipeline.network.IS_RANDOM else 1
                for replica in range(count):
                    trials[Trial(fold, pipeline, outputs, replica, keep)] = weight / count
        return trials

    def _blended(self, results: Results, trials: dict[Trial, float]) -> Floats:
        total = np.zeros((len(next(iter(trials)).fold.held_out), self.width))
        for trial, weight in trials.items():
            if error := results[trial].error:
                raise FitError(error)
            total[:, trial.outputs] += weight * results[trial].predictions
        return total


def output_groups(problem: Problem, apart: bool) -> list[Outputs]:
    """Targets are learned together if they have the same rows, unless each is wanted `apart`."""
    outputs = range(problem.y.shape[1])
    if problem.classes:
        return [tuple(outputs)]
    groups: dict[object, list[int]] = {}
    for output in outputs:
        groups.setdefault(output if apart else np.isnan(problem.y[:, output]).tobytes(), []).append(
            output
        )
    return list(map(tuple, groups.values()))
