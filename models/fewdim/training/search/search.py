"""The search for some of the target's columns, in two rounds.

The first tunes the ridge baseline, which also ranks a spectrum's treatments. The second tries the
other candidates. Each split decides from its own tuning folds, so its test rows choose nothing.
"""

from collections.abc import Iterator
from functools import cache

from fewdim import rules
from fewdim.reports.fits import LeaderboardEntry
from fewdim.spec import FitSpec, Pipeline, Preprocess
from fewdim.training.checks import Inspection
from fewdim.training.search import candidates
from fewdim.training.search.blend import BlendWeights, OutOfFoldScores
from fewdim.training.search.defaults import Defaults
from fewdim.training.search.leaderboard import leaderboard
from fewdim.training.splits import Split, Splits
from fewdim.training.trials import Outputs, Results, Trial

# The baselines may take this share of the effort.
BASELINE_SHARE = 0.35


class Search:
    def __init__(
        self,
        spec: FitSpec,
        inspection: Inspection,
        splits: Splits,
        outputs: Outputs,
        defaults: Defaults,
        seconds: float,
    ) -> None:
        self._spec, self._inspection, self._splits = spec, inspection, splits
        self.outputs, self.defaults = outputs, defaults
        folds = {fold.key: fold for s in (*splits.scored, splits.served) for fold in s.tuning}
        self._fold_rows = [len(fold.train) for fold in folds.values()]
        self._cost = cache(self._tuning_cost)
        every = candidates.baselines(defaults, inspection.spectrum)
        self._baselines = candidates.affordable(every, self._cost, BASELINE_SHARE * seconds)
        self._seconds = seconds - sum(map(self._cost, self._baselines))
        self._after = cache(self._candidates_after)

    def check(self) -> None:
        """Raises InputError if the request leaves no candidate that can work."""
        self._after(())

    def baseline_trials(self, split: Split) -> list[Trial]:
        return self._trials(split, self._baselines) if len(self._baselines) > 1 else []

    def baseline(self, split: Split, results: Results) -> Pipeline:
        return self._ranked_baselines(split, results)[0]

    def trials(self, split: Split, results: Results) -> list[Trial]:
        return self._trials(split, self._candidates(split, results))

    def choose(self, split: Split, results: Results) -> BlendWeights:
        spec, scores = self._spec, self._scores(split, results, self._candidates(split, results))
        if spec.prefer == "small":
            return {min(scores.tied_with_the_best(), key=self.defaults.parameters): 1.0}
        is_blended = not spec.network or spec.network.is_averaged
        if is_blended if spec.average is None else spec.average:
            return scores.blend()
        return {scores.best: 1.0}

    def leaderboard(self, results: Results, blend: BlendWeights) -> list[LeaderboardEntry]:
        """Of the served model's tuning."""
        split, problem = self._splits.served, self._inspection.problem
        scores = self._scores(split, results, self._candidates(split, results))
        entries = leaderboard(scores, blend, len(split.tuning), self.defaults)
        if len(problem.targets) > 1:
            for entry in entries:
                entry["targets"] = [problem.targets[output].name for output in self.outputs]
        return entries

    def _ranked_baselines(self, split: Split, results: Results) -> list[Pipeline]:
        if len(self._baselines) == 1:
            return self._baselines
        return list(self._scores(split, results, self._baselines).errors)

    def _candidates(self, split: Split, results: Results) -> list[Pipeline]:
        treatments: tuple[Preprocess, ...] = ()
        if self._inspection.spectrum:
            best = self._ranked_baselines(split, results)[: rules.BEST_TREATMENTS]
            treatments = tuple(pipeline.preprocess for pipeline in best)
        return self._after(treatments)

    def _candidates_after(self, treatments: tuple[Preprocess, ...]) -> list[Pipeline]:
        others = candidates.candidates(self._spec, self.defaults, list(treatments))
        chosen = candidates.affordable(others, self._cost, self._seconds)
        return list(dict.fromkeys([*self._allowed_baselines(), *chosen]))

    def _allowed_baselines(self) -> Iterator[Pipeline]:
        """Those that the request does not rule out. They have been paid for."""
        for pipeline in self._baselines:
            is_open = self._spec.network is None
            if is_open and candidates.as_requested(self._spec, pipeline, self.defaults) == pipeline:
                yield pipeline

    def _scores(self, split: Split, results: Results, pipelines: list[Pipeline]) -> OutOfFoldScores:
        return OutOfFoldScores.of(self._inspection, results, split, self.outputs, pipelines)

    def _trials(self, split: Split, pipelines: list[Pipeline]) -> list[Trial]:
        return [Trial(fold, one, self.outputs) for fold in split.tuning for one in pipelines]

    def _tuning_cost(self, pipeline: Pipeline) -> float:
        """Of its trials on every tuning fold, and of training it twice more if it is chosen."""
        folds = self._fold_rows
        each = self.defaults.estimate_cost(pipeline, sum(folds) // len(folds))
        return len(folds) * each + self.defaults.estimate_cost(
            pipeline, len(self._inspection.problem)
        )
