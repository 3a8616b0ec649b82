"""The plan of a fit: search within each split, score on its test rows, then refit on all rows."""

from collections.abc import Generator, Iterable

import numpy as np

from fewdim.arrays import Plain
from fewdim.errors import FitError, InputError
from fewdim.spec import FitSpec, Linear, WeightedPipeline
from fewdim.tables.table import Table
from fewdim.training.assembly import Assembly
from fewdim.training.candidates import candidates, committees, given_pipelines
from fewdim.training.plan import Outcome, Plan, Stage
from fewdim.training.problem import pose
from fewdim.training.report import finish, finish_transform
from fewdim.training.search import Recipe, Standing
from fewdim.training.sizing import Sizer
from fewdim.training.splits import Splitter
from fewdim.training.targets import find_label
from fewdim.training.trials import Bench, Trial, is_averaged

# Estimated seconds of one core for each of three rounds: screening, finalists, the served model.
ROUND_SECONDS = {"quick": 1.2, "normal": 4.5, "thorough": 45.0}
# Screening needs about this many held-out rows to tell poor candidates from good ones.
SCREENING_ROWS = 200
DEFAULT_SOURCES = 64


class FitPlan(Plan):
    def __init__(self, table: Table, spec: FitSpec) -> None:
        self.spec, self.problem = spec, pose(table, spec)
        self._check_threshold()
        self.splitter = Splitter(table, self.problem, spec)
        self.splits = [*self.splitter.scoring(), self.splitter.everything()]
        self.served = len(self.splits) - 1
        self.sizer = Sizer(self.problem, self.splits[0].train)
        self.folds = len(self.splits[0].folds)
        self.screening = min(3, self.folds, -(-SCREENING_ROWS // len(self.splits[0].folds[0])))
        # With several test folds no one split's winner stands for all rows, so those search too.
        self.searched = range(len(self.splits) if self.served > 1 else 1)
        self.seconds = ROUND_SECONDS[spec.effort] / len(self.searched) ** 0.5

        given = given_pipelines(spec)
        self.is_search = given is None
        if given is None:
            self.pipelines = candidates(spec, self.sizer, self.seconds / self.screening)
            default = spec.prefer == "accurate" and (not spec.network or is_averaged(spec.network))
        else:
            self.pipelines = [self.sizer.size(pipeline) for pipeline in given]
            default = is_averaged(given[0].network)
        self.average = default if spec.average is None else spec.average
        self.costs = [self.sizer.cost(pipeline) for pipeline in self.pipelines]
        self.bench = Bench(self.problem, self.splits, self.pipelines, spec.seed)

    def stages(self) -> Generator[Stage, None, Outcome]:
        summary: Plain = {}
        if self.is_search:
            recipes, leaderboard = yield from self._search()
            summary = {"leaderboard": leaderboard}
        else:
            weights = [pipeline.weight for pipeline in self.spec.blend]
            recipes = [dict(enumerate([1 - sum(weights), *weights]))] * len(self.splits)

        trials = [
            trial for split, recipe in enumerate(recipes) for trial in self._needs(split, recipe)
        ]
        yield Stage(trials, 0.97, summary)
        for trial in trials:
            if error := self.results[trial].error:
                raise FitError(error)
        assemblies = [
            Assembly(self.bench, self.results, split, recipe, self.average)
            for split, recipe in enumerate(recipes)
        ]
        seconds = sum(result.seconds for result in self.results.values())
        return finish(self._recorded(recipes[-1]), self.splitter, assemblies, summary, seconds)

    def _search(self) -> Generator[Stage, None, tuple[list[Recipe], list[Plain]]]:
        everyone = range(len(self.pipelines))
        first = [self._trials(split, everyone, self.screening) for split in self.searched]
        yield Stage([trial for trials in first for trial in trials], 0.3)
        screened = [self._standing(split, everyone, self.screening) for split in self.searched]

        finalists = list(map(self._finalists, screened))
        second = [self._trials(split, finalists[split]) for split in self.searched]
        summary = {"leaderboard": self._leaderboard(screened[-1], None, {})}
        yield Stage([trial for trials in second for trial in trials], 0.6, summary)
        finals = [self._standing(split, finalists[split]) for split in self.searched]

        recipes = list(map(self._choose, finals))
        leaderboard = self._leaderboard(screened[-1], finals[-1], recipes[-1])
        return recipes + recipes[-1:] * (len(self.splits) - len(recipes)), leaderboard

    def _finalists(self, standing: Standing) -> list[int]:
        if self.spec.prefer == "small":
            tied = sorted(standing.tied_with_the_best(), key=self._size)
            wanted = [*standing.ranking()[:1], *tied, *standing.ranking()]
        else:
            wanted = [*self._blend(standing), *standing.ranking()]
        finalists: list[int] = []
        spare = self.seconds / max(1, self.folds - self.screening)
        for pipeline in list(dict.fromkeys(wanted))[: max(6, len(self.pipelines) // 3)]:
            if not finalists or self.costs[pipeline] <= spare:
                finalists.append(pipeline)
                spare -= self.costs[pipeline]
        return finalists

    def _choose(self, standing: Standing) -> Recipe:
        if self.spec.prefer == "small":
            return {min(standing.tied_with_the_best(), key=self._size): 1.0}
        best = standing.ranking()[0]
        blend = self._blend(standing)
        # Later rows stray from earlier ones, where a blend's small gain does not carry over.
        linear_wins = isinstance(self.pipelines[best].network, Linear) and (
            self.splitter.ordered or standing.is_no_worse({best: 1}, blend)
        )
        return {best: 1.0} if linear_wins or not self.average else blend

    def _blend(self, standing: Standing) -> Recipe:
        return standing.blend(self.costs, self.seconds / self.folds, committees(self.pipelines))

    def _needs(self, split: int, recipe: Recipe) -> list[Trial]:
        """A model's members, and the folds whose residuals calibrate it."""
        members = [t for one in recipe for t in self.bench.members(split, one, self.average)]
        # After a holdout, a single network borrows the residuals of its twin.
        if split == self.served == 1 and not self.average:
            return members
        return members + self._trials(split, recipe)

    def _trials(
        self, split: int, pipelines: Iterable[int], folds: int | None = None
    ) -> list[Trial]:
        used = range(len(self.splits[split].folds[:folds]))
        return [Trial(split, fold, pipeline) for pipeline in pipelines for fold in used]

    def _standing(self, split: int, pipelines: Iterable[int], folds: int | None = None) -> Standing:
        place = (split, self.splits[split])
        return Standing.of(self.problem, self.results, place, folds or self.folds, pipelines)

    def _size(self, pipeline: int) -> int:
        return self.sizer.parameters(self.pipelines[pipeline])

    def _leaderboard(
        self, screened: Standing, final: Standing | None, recipe: Recipe
    ) -> list[Plain]:
        """Finalists first. The error is root Brier score, or RMSE over the target's spread."""
        entries: dict[int, Plain] = {}
        for standing, folds in ((final, self.folds), (screened, self.screening)):
            for pipeline in standing.ranking() if standing else ():
                assert standing
                entries.setdefault(
                    pipeline,
                    {
                        "name": self.pipelines[pipeline].name,
                        "error": standing.loss(pipeline) ** 0.5,
                        "folds": folds,
                        "weight": recipe.get(pipeline, 0.0),
                        "parameters": self._size(pipeline),
                        **self.pipelines[pipeline].model_dump(mode="json"),
                    },
                )
        return list(entries.values())

    def _recorded(self, recipe: Recipe) -> FitSpec:
        """The spec that fits this very model again, with no search."""
        main, *others = recipe
        blend = [
            WeightedPipeline(**dict(self.pipelines[one]), weight=recipe[one]) for one in others
        ]
        resolved = {
            "task": "classification" if self.problem.classes else "regression",
            "validation": self.splitter.validation,
            "average": self.average,
            "blend": tuple(blend),
        }
        return self.spec.model_copy(update=dict(self.pipelines[main]) | resolved)

    def _check_threshold(self) -> None:
        spec, classes = self.spec, self.problem.classes
        if classes is None and (spec.positive is not None or spec.threshold is not None):
            raise InputError("`positive` and `threshold` need classes, and this is a regression.")
        if classes and spec.positive is not None:
            find_label(classes, spec.positive, "positive")


class TransformPlan(Plan):
    """With no target there is nothing to try: the reducer is fitted on all rows."""

    def __init__(self, table: Table, spec: FitSpec) -> None:
        assert spec.reducer
        self.problem = pose(table, spec)
        sizer = Sizer(self.problem, np.arange(len(self.problem)))
        reducer = spec.reducer.filled(components=min(sizer.most_components, DEFAULT_SOURCES))
        reducer = sizer.size_reducer(spec.preprocess or (), reducer)
        self.spec = spec.model_copy(update={"reducer": reducer})

    def stages(self) -> Generator[Stage, None, Outcome]:
        yield from ()
        return finish_transform(self.spec, self.problem)
