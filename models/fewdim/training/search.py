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
# Each pipeline slows prediction, but with few rows to choose on, a wider blend is much safer.
MAX_BLENDED, MAX_BLENDED_ON_FEW_ROWS = 4, 8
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

    def blend(self, costs: Sequence[float], seconds: float) -> Recipe:
        """Adds, a step at a time, the pipeline that most improves the average (Caruana et al.).

        Beside the best pipeline, the others must fit into `seconds`.
        """
        ranking = self.ranking()
        # Among many poor candidates one will fit the held-out rows by luck.
        pool, counts = ranking[: max(12, len(ranking) // 3)], Counter(ranking[:1])
        most = MAX_BLENDED_ON_FEW_ROWS if len(self.problem) < FEW_ROWS else MAX_BLENDED
        if most > MAX_BLENDED:
            # Few rows cannot rank the leaders, so each of them starts with a share.
            counts = Counter(self.tied_with_the_best()[:MAX_BLENDED] * 2)
        for _ in range(BLEND_STEPS - counts.total()):
            spare = seconds - sum(costs[one] for one in counts)
            allowed = [
                one for one in pool if one in counts or (len(counts) < most and costs[one] <= spare)
            ]
            counts[
                min(allowed, key=lambda one: self.losses(dict(counts + Counter([one]))).mean())
            ] += 1
        return {one: count / BLEND_STEPS for one, count in counts.most_common()}

    def tied_with_the_best(self) -> list[int]:
        ranking = self.ranking()
        return [one for one in ranking if self.is_no_worse({one: 1}, {ranking[0]: 1})]
