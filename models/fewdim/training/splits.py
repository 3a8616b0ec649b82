"""Which rows score a model, and which folds of the other rows tune it."""

from dataclasses import dataclass

import numpy as np

from fewdim.arrays import Flags, Ints
from fewdim.errors import InputError
from fewdim.spec import TableSpec, Validation
from fewdim.tables.table import Table
from fewdim.training import structure
from fewdim.training.columns import find
from fewdim.training.problem import Problem

FOLDS = 5
# From here on one fold is a precise yardstick, and two fold models have seen every row.
MANY_ROWS = 20_000
BLOCKS = 40


@dataclass(frozen=True)
class Split:
    """No step of fitting sees the test rows. Each fold is some of the training rows."""

    train: Ints
    test: Ints
    folds: list[Ints]


class Splitter:
    def __init__(self, table: Table, problem: Problem, spec: TableSpec) -> None:
        self._problem, self._seed = problem, spec.seed
        self.order = np.arange(len(problem))
        given = spec.validation
        column = given and given.column and find(given.column, table.columns, "validation.column")
        # Rows with one code stay on one side of every split.
        self.groups: Ints
        if given and column and given.type == "group":
            codes = table.codes(column.name)[problem.rows]
            self.groups = np.where(codes < 0, codes.max() + 1 + self.order, codes)
        else:
            self.groups = self.order if problem.window.history else structure.twins(problem)
            if repeats := len(problem) - len(np.unique(self.groups)):
                problem.notes.append(
                    f"Rows that repeat others, exactly or nearly: {repeats:,}. "
                    "Copies were kept on one side of each split."
                )
            if column:
                if column.type not in ("number", "datetime"):
                    raise InputError(f"{column.name!r} must be a number or a date to order rows.")
                cells = table.cells([column]).values[problem.rows, 0]
                self.order = np.argsort(np.nan_to_num(cells, nan=-np.inf), kind="stable")
        self.validation = self._resolve(given or self._default())
        if self.validation.block > 1:
            first = np.unique(self.groups, return_index=True, return_inverse=True)
            self.groups = first[1][first[2]] // self.validation.block
        self.ordered = self.validation.type == "ordered"
        if problem.window.history and (not self.ordered or column):
            raise InputError(
                'With lags, validation must be {"type": "ordered"}, in the file\'s own order: '
                "any other split lets the future leak in."
            )
        if (count := len(np.unique(self.groups))) < max(3, self.validation.folds or 0):
            raise InputError(
                f"There are only {count} groups of distinct rows, too few for this validation."
            )

    def scoring(self, repeat: int = 0) -> list[Split]:
        rng = np.random.default_rng([self._seed, repeat])
        rows, folds = self.order, self.validation.folds
        if folds:
            tests = self._deal(rows, rng) % folds == np.arange(folds)[:, None]
        else:
            tests = self._hold_out(rng)[None]
        splits = [Split(rows[~test], rows[test], self._folds(rows[~test], rng)) for test in tests]
        if min(len(split.train) for split in splits) < 4:
            raise InputError("That validation leaves under 4 rows to train on. Hold out fewer.")
        return splits

    def everything(self) -> Split:
        """For the model that is served, once the others have given its score."""
        rng = np.random.default_rng(self._seed + 1)
        return Split(self.order, self.order[:0], self._folds(self.order, rng))

    def _default(self) -> Validation:
        problem = self._problem
        if problem.window.history:
            return Validation(type="ordered")
        if not structure.neighbours_are_alike(problem, self.groups):
            return Validation(type="holdout")
        alike = "Rows are near copies of their neighbours, so a shuffled split would flatter."
        if self._end_is_typical():
            problem.notes.append(f"{alike} The last rows are the test.")
            return Validation(type="ordered")
        problem.notes.append(f"{alike} Whole runs of rows were held out.")
        return Validation(type="holdout", block=max(2, len(problem) // BLOCKS))

    def _end_is_typical(self) -> bool:
        """False for a file sorted by its target, whose last rows would be no fair test."""
        y, cut = self._problem.y, len(self._problem) * 3 // 4
        if not self._problem.classes:
            return not structure.is_sorted(y).any()
        return bool(np.abs(y[:cut].mean(axis=0) - y[cut:].mean(axis=0)).sum() < 0.6)

    def _resolve(self, validation: Validation) -> Validation:
        if validation.type == "kfold" or validation.folds:
            return validation.filled(folds=FOLDS)
        return validation.filled(test_size=0.25 if len(self._problem) < 1000 else 0.2)

    def _hold_out(self, rng: np.random.Generator) -> Flags:
        share, rows = self.validation.test_size or 0.0, self.order
        if self.ordered:
            return np.arange(len(rows)) >= min(round(len(rows) * (1 - share)), len(rows) - 1)
        # Groups differ in size, so of a few draws the one nearest to the share of rows is kept.
        draws = [
            self._draw(share, rng) for _ in range(8 if self.groups.max() + 1 < len(rows) else 1)
        ]
        return min(draws, key=lambda test: abs(test.mean() - share))

    def _draw(self, share: float, rng: np.random.Generator) -> Flags:
        places = self._deal(self.order, rng)
        count = places.max() + 1
        taken = min(max(round(count * share), 1), count - 2)
        test = np.isin(places, ((np.arange(taken) + rng.random()) * count / taken).astype(int))
        if self._problem.classes:
            # A class that training never saw could only be missed.
            labels = self._problem.labels[self.order]
            spared = test & ~np.isin(places, places[~np.isin(labels, labels[~test])])
            return spared if spared.any() else test
        return test

    def _folds(self, rows: Ints, rng: np.random.Generator) -> list[Ints]:
        parts, used = (10, 2) if len(self._problem) >= MANY_ROWS else (FOLDS, FOLDS)
        if self.ordered:
            # The latest rows come first: they are what a search and the intervals rely on most.
            return np.array_split(rows, min(parts, len(rows)))[::-1][:used]
        places = self._deal(rows, rng) % parts
        return [rows[places == fold] for fold in range(min(used, places.max() + 1))]

    def _deal(self, rows: Ints, rng: np.random.Generator) -> Ints:
        """Lines groups up by class or by tenth of the target, at random within each, and gives
        each row its group's place. Every n-th place is then a stratified sample."""
        _, first, group = np.unique(self.groups[rows], return_index=True, return_inverse=True)
        if self._problem.classes:
            strata = self._problem.labels[rows[first]]
        else:
            ranks = np.argsort(np.argsort(self._problem.y[rows[first], 0], kind="stable"))
            strata = ranks * min(10, len(first) // 10) // len(first)
        return np.argsort(np.lexsort((rng.random(len(first)), strata)))[group]
