"""The plan of a fit: search within each split, score on its test rows, then refit on all rows."""

from collections.abc import Generator
from dataclasses import replace

from fewdim import rules
from fewdim.errors import FitError, InputError
from fewdim.reports.fits import FitResult
from fewdim.spec import FitSpec, Pipeline, WeightedPipeline
from fewdim.training.checks import Inspection
from fewdim.training.design import ModelDesign, output_groups
from fewdim.training.outcome import Outcome
from fewdim.training.plans.base import Plan, Stage
from fewdim.training.problem import Problem
from fewdim.training.problem.auto_lags import with_delays
from fewdim.training.problem.targets import find_label
from fewdim.training.report import FinishedFit, build_report
from fewdim.training.search.blend import BlendWeights
from fewdim.training.search.candidates import fixes_the_pipeline
from fewdim.training.search.defaults import Defaults
from fewdim.training.search.search import Search
from fewdim.training.splits import Split, Splits
from fewdim.training.trials import Outputs, Results, Trial, TrialRunner

# Up to so many targets each get a search of their own.
MOST_SEARCHED_APART = 8


class FitPlan(Plan):
    def __init__(
        self,
        spec: FitSpec,
        inspection: Inspection,
        splits: Splits,
        summary: FitResult | None = None,
    ) -> None:
        """`summary` is what an earlier round has found."""
        self.spec, self.inspection, self.splits = spec, inspection, splits
        self._summary = summary or FitResult()
        self.problem = problem = self.inspection.problem
        _check_threshold(spec, problem)
        self.folds, self.runner = splits.folds, TrialRunner(self.inspection, spec.seed)
        self.is_search = not fixes_the_pipeline(spec)

        self.searches: dict[Outputs, Search] = {}
        for outputs in (groups := self._output_groups()):
            rows = self.inspection.trainable(splits.scored[0].whole.train, outputs)
            defaults = Defaults(problem, self.runner.preprocessor, rows, len(outputs))
            fewest, most = rules.SEARCH_GROWS_BETWEEN_ROWS
            growth = (min(max(len(problem), fewest), most) / fewest) ** 0.5
            seconds = rules.SEARCH_SECONDS[spec.effort] * growth
            seconds /= max(1, len(groups) / MOST_SEARCHED_APART)
            self.searches[outputs] = Search(
                spec, self.inspection, splits, outputs, defaults, seconds
            )
        if self.is_search:
            next(iter(self.searches.values())).check()
        else:
            self.given = {outputs: self._given_blend(outputs) for outputs in groups}

    def estimate_cost(self, trial: Trial) -> float:
        return self.searches[trial.outputs].defaults.estimate_cost(
            trial.pipeline, len(trial.fold.train)
        )

    def stages(self, results: Results) -> Generator[Stage, None, Outcome]:
        searches, splits, summary = self.searches.values(), self.splits, self._summary.copy()
        tuned = [*splits.scored, splits.served] if self.is_search else splits.scored
        yield Stage([t for one in searches for s in tuned for t in one.baseline_trials(s)], 0.15)
        if self.is_search:
            yield Stage([t for one in searches for s in tuned for t in one.trials(s, results)], 0.7)

        scored = [self._design(split, results) for split in splits.scored]
        # After a holdout the served model has the very blend that was scored.
        if len(scored) == 1:
            served = replace(scored[0], split=splits.served)
        else:
            served = self._design(splits.served, results)
        baselines = [
            ModelDesign(
                split, {one.outputs: {one.baseline(split, results): 1.0} for one in searches}
            )
            for split in splits.scored
        ]
        if self.is_search:
            boards = (one.leaderboard(results, served.blends[one.outputs]) for one in searches)
            summary["leaderboard"] = [entry for board in boards for entry in board]

        test_folds = [split.whole for split in splits.scored]
        inspected = replace(scored[0], split=Split(splits.inspected or test_folds[0], [], []))
        kept = [*served.member_trials(keep=True), *inspected.member_trials(keep=True)]
        trials = [t for design in (*scored, *baselines) for t in design.member_trials()]
        trials += [t for design in (*scored, served) for t in design.calibration_trials(test_folds)]
        yield Stage([*kept, *trials], 0.97, summary)
        for trial in kept:
            if error := results[trial].error:
                raise FitError(error)
        fit = FinishedFit(
            self._recorded(served), self.inspection, results, served, scored, inspected, baselines
        )
        return build_report(self.spec, fit, summary)

    def _design(self, split: Split, results: Results) -> ModelDesign:
        if self.is_search:
            blends = {outputs: one.choose(split, results) for outputs, one in self.searches.items()}
            # Fits by mini-batches differ so much that even a blend gains from averaging several.
            average = self.spec.prefer != "small" and any(
                one.network.uses_mini_batches for blend in blends.values() for one in blend
            )
        else:
            assert self.spec.network
            blends, average = self.given, self.spec.network.is_averaged
        asked = self.spec.average
        return ModelDesign(split, blends, average if asked is None else asked)

    def _output_groups(self) -> list[Outputs]:
        """Targets that a recorded blend names together stay together."""
        spec, problem = self.spec, self.problem
        is_apart = self.is_search and len(spec.targets) <= MOST_SEARCHED_APART
        groups: dict[object, list[int]] = {}
        for group in output_groups(problem, is_apart):
            for output in group:
                name = None if problem.classes else spec.targets[output]
                blended = tuple(name in (one.target or [name]) for one in spec.blend)
                groups.setdefault((group, blended), []).append(output)
        return list(map(tuple, groups.values()))

    def _given_blend(self, outputs: Outputs) -> BlendWeights:
        spec, name = self.spec, self.spec.targets[outputs[0]]
        main = {
            key: value for key, value in spec if key in Pipeline.model_fields and value is not None
        }
        weights = [(Pipeline(**main), spec.main_share(name))]
        weights += [
            (one.pipeline, one.weight) for one in spec.blend if name in (one.target or [name])
        ]
        blend: BlendWeights = {}
        for pipeline, weight in weights:
            if weight:
                resolved = self.searches[outputs].defaults.resolve(pipeline)
                blend[resolved] = blend.get(resolved, 0.0) + weight
        return blend

    def _recorded(self, served: ModelDesign) -> FitSpec:
        """The request that fits this very model again, with no search."""
        blend = []
        for outputs, weights in served.blends.items():
            names = tuple(self.spec.targets[k] for k in outputs) if len(served.blends) > 1 else None
            blend += [
                WeightedPipeline(**dict(p), weight=w, target=names) for p, w in weights.items()
            ]
        resolved = {
            "task": "classification" if self.problem.classes else "regression",
            "validation": self.inspection.validation,
            "average": served.average,
            "blend": tuple(blend[1:]),
        }
        spec = with_delays(self.spec, self.problem.delays)
        return spec.model_copy(update=dict(served.main) | resolved)


def _check_threshold(spec: FitSpec, problem: Problem) -> None:
    if problem.classes is None and (spec.positive is not None or spec.threshold is not None):
        raise InputError("`positive` and `threshold` need classes, and this is a regression.")
    if problem.classes and spec.positive is not None:
        find_label(problem.classes, spec.positive, "positive")
