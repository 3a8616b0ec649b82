"""Chooses among pipelines by their out-of-fold error, within one split's training rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.errors import FitError
from fewdim.training.problem import Problem
from fewdim.training.splits import Split
from fewdim.training.trials import Result, Trial

# Pipelines by their place in the plan, heaviest first, with their weights.
Recipe = dict[int, float]

# A power of two, so that the weights are exact in JSON.
BLEND_STEPS = 16
# Each pipeline slows prediction. Few rows get this many more, as a wider blend is much safer there.
MAX_BLENDED = 4
FEW_ROWS = 500


def row_losses(problem: Problem, rows: Ints, outputs: Floats) -> Floats:
    """The Brier score, or the squared error over the target's variance."""
    losses: Floats = ((outputs - problem.y[rows]) ** 2 @ problem.loss_scale) * problem.weights[rows]
    return losses


def out_of_fold(
    results: dict[Trial, Result], split: int, folds: Iterable[int], pipeline: int
) -> Floats:
    return np.concatenate([results[Trial(split, fold, pipeline)].outputs for fold in folds])


@dataclass
class Standing:
    """Some pipelines' predictions for the same held-out rows."""

    problem: Problem
    rows: Ints
    outputs: dict[int, Floats]

    @classmethod
    def of(
        cls,
        problem: Problem,
        results: dict[Trial, Result],
        split: tuple[int, Split],
        folds: int,
        pipelines: Iterable[int],
    ) -> "Standing":
        """A pipeline that failed on a fold drops out."""
        (index, rows), outputs, errors = split, {}, []
        used = range(min(folds, len(rows.folds)))
        for pipeline in pipelines:
            failed = [e for fold in used if (e := results[Trial(index, fold, pipeline)].error)]
            errors += failed
            if not failed:
                outputs[pipeline] = out_of_fold(results, index, used, pipeline)
        if not outputs:
            raise FitError(errors[0])
        return cls(problem, np.concatenate(rows.folds[:folds]), outputs)

    def losses(self, recipe: Recipe) -> Floats:
        total = sum(recipe.values())
        blended = sum(self.outputs[one] * (weight / total) for one, weight in recipe.items())
        return row_losses(self.problem, self.rows, np.asarray(blended))

    def loss(self, pipeline: int) -> float:
        return float(self.losses({pipeline: 1}).mean())

    def ranking(self) -> list[int]:
        return sorted(self.outputs, key=self.loss)

    def is_no_worse(self, recipe: Recipe, best: Recipe) -> bool:
        """Whether it trails by less than the standard error of the paired difference."""
        gaps = self.losses(recipe) - self.losses(best)
        return bool(gaps.mean() <= gaps.std() / np.sqrt(len(gaps)))

    def blend(
        self, costs: Sequence[float], seconds: float, committees: Sequence[Sequence[int]]
    ) -> Recipe:
        """Adds, a step at a time, the pipeline that most improves the average (Caruana et al.).

        Beside the best pipeline, the others must fit into `seconds`.
        """
        ranking = self.ranking()
        # Among many poor candidates one will fit the held-out rows by luck.
        pool, counts = ranking[: max(12, len(ranking) // 3)], Counter(ranking[:1])
        most = MAX_BLENDED
        if len(self.problem) < FEW_ROWS:
            # Few rows cannot rank the leaders, so each of them starts with a share.
            leaders = self._leaders(committees)
            counts, most = Counter(leaders * 2), max(len(leaders), MAX_BLENDED) + MAX_BLENDED
        for _ in range(BLEND_STEPS - counts.total()):
            spare = seconds - sum(costs[one] for one in counts)
            allowed = [
                one for one in pool if one in counts or (len(counts) < most and costs[one] <= spare)
            ]
            counts[
                min(allowed, key=lambda one: self.losses(dict(counts + Counter([one]))).mean())
            ] += 1
        return {one: count / BLEND_STEPS for one, count in counts.most_common()}

    def _leaders(self, committees: Sequence[Sequence[int]]) -> list[int]:
        """A committee was not picked on these rows, so if it ties with their best it is better."""
        tied = self.tied_with_the_best()
        for committee in committees:
            is_whole = self.outputs.keys() >= set(committee)
            if is_whole and self.is_no_worse(dict.fromkeys(committee, 1), {tied[0]: 1}):
                return list(committee)
        return tied[:MAX_BLENDED]

    def tied_with_the_best(self) -> list[int]:
        ranking = self.ranking()
        return [one for one in ranking if self.is_no_worse({one: 1}, {ranking[0]: 1})]
