"""The plan of a sweep: one round, in which every cell of a grid meets the same splits."""

from collections.abc import Generator
from itertools import product

import numpy as np

from fewdim.arrays import Floats, Plain
from fewdim.calibration.intervals import floor_of
from fewdim.errors import InputError, LimitError
from fewdim.evaluation.metrics import Scored, score
from fewdim.runtime.model import Model
from fewdim.spec import FitSpec, NoReducer, Pipeline, SweepSpec, TableSpec
from fewdim.tables.table import Table
from fewdim.training.plan import Outcome, Plan, Stage
from fewdim.training.portfolio import dimensions
from fewdim.training.problem import pose
from fewdim.training.sizing import Sizer
from fewdim.training.splits import Splitter
from fewdim.training.trials import Bench, Trial, is_averaged

MAX_SCORES = 5000
CLASS_METRICS = ("accuracy", "balanced_accuracy", "log_loss")
HIGHER_IS_BETTER = ("accuracy", "balanced_accuracy", "r2")


class SweepPlan(Plan):
    testing = True

    def __init__(self, table: Table, spec: SweepSpec) -> None:
        self.spec, self.problem = spec, pose(table, spec)
        self.metric = spec.metric or ("accuracy" if self.problem.classes else "rmse")
        if (self.metric in CLASS_METRICS) != bool(self.problem.classes):
            task = "classification" if self.problem.classes else "regression"
            raise InputError(f"The metric {self.metric!r} does not score a {task}.")
        self.splitter = Splitter(table, self.problem, spec)
        self.sizer = Sizer(self.problem, self.splitter.scoring()[0].train)
        grid = self._grid()
        # Cells are compared as text, since a count of 1 equals a share of 1.0.
        grid = list({pipeline.model_dump_json(): pipeline for pipeline in grid}.values())
        count = len(grid) * spec.repeats * (self.splitter.validation.folds or 1)
        if count > MAX_SCORES:
            raise LimitError(
                f"The sweep has {count:,} scores to take (cells x repeats x folds); the limit is "
                f"{MAX_SCORES:,}. Use a smaller grid."
            )
        self.pipelines, self.refusals = self._sized(grid)
        self.splits = [split for n in range(spec.repeats) for split in self.splitter.scoring(n)]
        self.costs = [
            0.0 if cell in self.refusals else self.sizer.cost(pipeline)
            for cell, pipeline in enumerate(self.pipelines)
        ]
        self.bench = Bench(self.problem, self.splits, self.pipelines, spec.seed)

    def stages(self) -> Generator[Stage, None, Outcome]:
        runnable = [cell for cell in range(len(self.pipelines)) if cell not in self.refusals]
        splits = range(len(self.splits))
        yield Stage([t for c in runnable for s in splits for t in self._trials(s, c)], 0.99)
        cells = [self._cell(cell) for cell in range(len(self.pipelines))]
        scores = {cell: cells[cell].pop("scores") for cell in range(len(cells))}
        scores = {cell: each for cell, each in scores.items() if each is not None}
        best = fewest = None
        if scores:
            sign = -1 if self.metric in HIGHER_IS_BETTER else 1
            best = min(scores, key=lambda cell: sign * scores[cell].mean())
            tied = [cell for cell in scores if self._loses_nothing(scores[cell], scores[best])]
            fewest = min(tied, key=lambda c: (cells[c]["components"], sign * scores[c].mean()))
        return Outcome(
            {
                "metric": self.metric,
                "repeats": self.spec.repeats,
                "validation": self.splitter.validation.model_dump(exclude_none=True),
                "best": None if best is None else cells[best],
                "fewest": None if fewest is None else cells[fewest],
                "cells": cells,
                "notes": self.problem.notes,
            }
        )

    def _grid(self) -> list[Pipeline]:
        spec, counts = self.spec, self.spec.components or dimensions(self.sizer)[::-1]
        reducers = [
            reducer if isinstance(reducer, NoReducer) else reducer.filled(components=count)
            for reducer, count in product(spec.reducers, counts)
        ]
        return [
            Pipeline(
                preprocess=spec.preprocess or (),
                reducer=reducer,
                network=network,
                target_transform=spec.target_transform or "none",
            )
            for reducer, network in product(reducers, spec.networks)
        ]

    def _sized(self, grid: list[Pipeline]) -> tuple[list[Pipeline], dict[int, str]]:
        """A cell that cannot work fails alone, unless none can."""
        cells: dict[Pipeline, str | None] = {}
        for pipeline in grid:
            try:
                cells[self.sizer.size(pipeline)] = None
            except InputError as refusal:
                cells[pipeline] = str(refusal)
        refusals = {cell: why for cell, why in enumerate(cells.values()) if why}
        if len(refusals) == len(cells):
            raise InputError(refusals[0])
        return list(cells), refusals

    def _averaged(self, cell: int) -> bool:
        average = self.spec.average
        return is_averaged(self.pipelines[cell].network) if average is None else average

    def _trials(self, split: int, cell: int) -> list[Trial]:
        return self.bench.members(split, cell, self._averaged(cell))

    def _cell(self, cell: int) -> Plain:
        pipeline, problem = self.pipelines[cell], self.problem
        shared = self.spec.model_dump(include=set(TableSpec.model_fields))
        own = pipeline.model_dump() | {"average": self._averaged(cell)}
        reducer = pipeline.reducer
        entry: Plain = {
            "name": pipeline.name,
            "reducer": reducer.type,
            "components": self.sizer.width
            if isinstance(reducer, NoReducer)
            else reducer.components,
            "network": pipeline.network.type,
            **dict.fromkeys(["mean", "deviation", "fit_seconds", "parameters", "scores"]),
            "error": self.refusals.get(cell),
            "spec": FitSpec(**shared | own).model_dump(mode="json"),
        }
        if cell in self.refusals:
            return entry
        runs = [[self.results[t] for t in self._trials(s, cell)] for s in range(len(self.splits))]
        if errors := [result.error for run in runs for result in run if result.error]:
            return entry | {"error": errors[0]}
        judge = Model([], problem.targets, problem.window, problem.encoder, classes=problem.classes)
        scores = []
        for split, run in zip(self.splits, runs, strict=True):
            outputs = np.mean([result.outputs for result in run], axis=0)
            outputs = np.maximum(outputs, floor_of(problem.y[split.train]))
            scores.append(
                score(judge, Scored.of(judge, outputs, problem.y[split.test]))[self.metric]
            )
        if None in scores:
            return entry | {"error": f"{self.metric} is undefined: the test rows are all alike."}
        return entry | {
            "scores": np.array(scores),
            "mean": float(np.mean(scores)),
            "deviation": float(np.std(scores, ddof=1)) if len(scores) > 1 else 0.0,
            "fit_seconds": sum(result.seconds for run in runs for result in run) / len(runs),
            "parameters": sum(result.parameters for result in runs[0]),
        }

    def _loses_nothing(self, scores: Floats, best: Floats) -> bool:
        """Within 1% of the best cell's error, or within a standard error of the difference."""
        if self.metric in HIGHER_IS_BETTER:
            scores, best = 1 - scores, 1 - best
        gaps = scores - best
        # The splits share rows, which widens the standard error (Nadeau and Bengio).
        overlap = len(self.splits[0].test) / len(self.splits[0].train)
        doubt = gaps.std() * np.sqrt(1 / len(gaps) + overlap)
        return bool(gaps.mean() <= max(doubt, 0.01 * best.mean()))
