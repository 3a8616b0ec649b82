"""Compares pipelines on the same held-out rows, and weights them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewdim import rules
from fewdim.arrays import Flags, Floats
from fewdim.errors import FitError
from fewdim.numerics.scaling import MAD_TO_DEVIATION
from fewdim.spec import Pipeline
from fewdim.training.checks import Inspection
from fewdim.training.splits import Split
from fewdim.training.trials import Outputs, Results, Trial

# Heaviest first. The weights add up to 1.
BlendWeights = dict[Pipeline, float]

GREEDY_STEPS = 12
# A power of two, so that the weights are exact in JSON.
WEIGHT_STEPS = 64
SAMPLE_ROWS = 4000
# The mean miss of so many of the best pipelines says how far off a row is.
CONSENSUS = 5


@dataclass(frozen=True)
class OutOfFoldScores:
    pipelines: list[Pipeline]
    misses: Floats  # (pipelines, rows, outputs): weighted, and scaled if targets are several

    @classmethod
    def of(
        cls,
        inspection: Inspection,
        results: Results,
        split: Split,
        outputs: Outputs,
        pipelines: list[Pipeline],
    ) -> OutOfFoldScores:
        """A pipeline that failed on a fold drops out."""
        problem = inspection.problem
        rows = np.concatenate([fold.held_out for fold in split.tuning])
        used = np.isin(rows, inspection.trainable(split.whole.train, outputs))
        by_pipeline = {
            one: [results[Trial(fold, one, outputs)] for fold in split.tuning] for one in pipelines
        }
        errors = {one: r.error for one, each in by_pipeline.items() for r in each if r.error}
        if len(errors) == len(by_pipeline):
            raise FitError(errors[pipelines[0]])
        sound = [one for one in pipelines if one not in errors]
        predicted = np.array(
            [np.vstack([r.predictions for r in by_pipeline[one]]) for one in sound]
        )
        misses = (predicted - problem.y[rows][:, outputs]) * np.sqrt(problem.weights[rows, None])
        if len(outputs) > 1 and not problem.classes:
            misses /= np.nanstd(problem.y[:, outputs], axis=0) * np.sqrt(len(outputs))
        return cls(sound, misses[:, used])

    @cached_property
    def row_losses(self) -> Floats:
        return np.asarray(np.einsum("pro,pro->pr", self.misses, self.misses))

    @cached_property
    def errors(self) -> dict[Pipeline, float]:
        """The RMSE or the root Brier score of each pipeline, least first."""
        errors = np.sqrt(self.row_losses.sum(axis=1) / max(1, self.misses.shape[1]))
        return {self.pipelines[k]: float(errors[k]) for k in np.argsort(errors, kind="stable")}

    @property
    def best(self) -> Pipeline:
        return next(iter(self.errors))

    def tied_with_the_best(self) -> list[Pipeline]:
        """Those that trail by less than the standard error of the paired difference."""
        gaps = self.row_losses - self.row_losses[self.pipelines.index(self.best)]
        is_tied = gaps.mean(axis=1) <= gaps.std(axis=1) / np.sqrt(gaps.shape[1])
        return [one for one in self.errors if is_tied[self.pipelines.index(one)]]

    def blend(self) -> BlendWeights:
        """Greedy selection (Caruana et al., 2004), averaged over bootstrap samples of the rows.

        One selection follows the luck of a few rows; the average hardly changes with the seed.
        """
        misses = self.misses[:, :: self.misses.shape[1] // SAMPLE_ROWS + 1]
        count, rows, outputs = misses.shape
        if not rows:
            return {self.best: 1.0}
        if outputs == 1:
            misses = misses * _far_row_factors(misses[:, :, 0])[:, None]
        draws = np.ones((1, rows), int)
        if rules.BLEND_SAMPLES > 1:
            rng = np.random.default_rng(0)
            draws = rng.multinomial(rows, np.full(rows, 1 / rows), rules.BLEND_SAMPLES)
        flat = misses.reshape(count, -1)
        grams = np.array([flat * np.repeat(draw, outputs) @ flat.T for draw in draws])
        is_allowed = np.ones(count, bool)
        weights = _greedy(grams, is_allowed)
        # The light pipelines go, and their work passes to the others.
        while (light := (weights > 0) & (weights < rules.LEAST_BLEND_WEIGHT)).any():
            is_allowed = weights > np.median(weights[light])
            is_allowed[weights.argmax()] = True
            weights = _greedy(grams, is_allowed)
        order = np.argsort(-weights, kind="stable")
        steps = np.diff(np.rint(weights[order].cumsum() * WEIGHT_STEPS), prepend=0)
        blend = {
            self.pipelines[k]: n / WEIGHT_STEPS for k, n in zip(order, steps.tolist(), strict=True)
        }
        return {pipeline: weight for pipeline, weight in blend.items() if weight}


def _far_row_factors(misses: Floats) -> Floats:
    """Scales down the rows that even the best pipelines miss by far, lest they decide alone."""
    best = np.argsort(np.vecdot(misses, misses))[:CONSENSUS]
    shared = np.abs(misses[best].mean(axis=0)) + 1e-300
    limit = rules.BLEND_ROW_LIMIT * MAD_TO_DEVIATION * np.median(shared)
    return np.asarray(np.minimum(1, limit / shared))


def _greedy(grams: Floats, is_allowed: Flags) -> Floats:
    """For each matrix of the misses' products, adds whichever pipeline lowers the error most."""
    samples = np.arange(len(grams))
    counts, pull = np.zeros((2, *grams.shape[:2]))
    own = np.where(is_allowed, np.diagonal(grams, axis1=1, axis2=2), np.inf)
    for _ in range(GREEDY_STEPS):
        chosen = (2 * pull + own).argmin(axis=1)
        counts[samples, chosen] += 1
        pull += grams[samples, chosen]
    return np.asarray(counts.mean(axis=0) / GREEDY_STEPS)
