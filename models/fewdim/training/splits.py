"""Which rows score a model, and which folds of the other rows tune it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fewdim.arrays import Flags, Floats, Ints
from fewdim.errors import InputError
from fewdim.schema.columns import Column
from fewdim.spec import TableSpec, Validation
from fewdim.tables.table import Table
from fewdim.training import structure
from fewdim.training.columns import find
from fewdim.training.outliers import MAX_LEFT_OUT, find_outliers, outlier_notes, tainted_by
from fewdim.training.problem import Problem
from fewdim.training.times import clock_of_order, is_unsorted, read_dates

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


def _first_places(codes: Ints) -> Ints:
    """For each entry, where its code first occurs."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return first[inverse]


class Splitter:
    def __init__(self, table: Table, problem: Problem, spec: TableSpec) -> None:
        self._table, self._problem, self._seed = table, problem, spec.seed
        # Rows with one code stay on one side of every split.
        self.groups = self._groups(spec.validation)
        self._copies, self._keeps_outliers = structure.copies(problem), spec.keep_outliers
        validation = self.validation = self._resolve(spec.validation or self._default())
        self.ordered = validation.type == "ordered"
        if problem.window.history and (not self.ordered or validation.column):
            raise InputError(
                'With lags, validation must be {"type": "ordered"}, in the file\'s own order: '
                "any other split lets the future leak in."
            )
        if self.ordered and not problem.window.history:
            problem.clock = clock_of_order(self._dates, validation.column)
        if validation.block > 1:
            self.groups = _first_places(self.groups) // validation.block
        self.order = self._in_order(validation.column if self.ordered else None)
        if (count := len(np.unique(self.groups))) < max(3, validation.folds or 0):
            raise InputError(
                f"There are only {count} groups of distinct rows, too few for this validation."
            )
        self.served, outliers = self._sift(self.order)
        problem.notes += outlier_notes(problem, outliers, self.served)

    def scoring(self, repeat: int = 0) -> list[Split]:
        rng = np.random.default_rng([self._seed, repeat])
        rows, folds = self.order, self.validation.folds
        if folds:
            tests = self._deal(rows, rng) % folds == np.arange(folds)[:, None]
        else:
            tests = self._hold_out(rng)[None]
        splits = [self._split(rows[~test], rows[test], rng) for test in tests]
        if min(len(split.train) for split in splits) < 4:
            raise InputError("That validation leaves under 4 rows to train on. Hold out fewer.")
        return splits

    def everything(self) -> Split:
        """For the model that is served, once the others have given its score."""
        rng = np.random.default_rng(self._seed + 1)
        return Split(self.served, self.order[:0], self._folds(self.served, rng))

    @cached_property
    def _dates(self) -> dict[Column, Floats]:
        return read_dates(self._table, self._table.columns)

    def _split(self, train: Ints, test: Ints, rng: np.random.Generator) -> Split:
        train, _ = self._sift(train)
        return Split(train, test, self._folds(train, rng))

    def _sift(self, rows: Ints) -> tuple[Ints, Ints]:
        """The rows to train on, and the outliers."""
        # Penalties and blends take each row's noise for its own, so a copy is trained on once.
        rows = rows[_first_places(self._copies[rows]) == np.arange(len(rows))]
        outliers = find_outliers(self._problem, rows)
        if 0 < len(outliers) <= MAX_LEFT_OUT and not self._keeps_outliers:
            tainted = np.isin(rows, tainted_by(self._problem, outliers))
            # Many lags of the target can put one slip into most of a short table's rows.
            rows = rows[~tainted] if tainted.mean() < 0.5 else rows
        return rows, outliers

    def _groups(self, given: Validation | None) -> Ints:
        problem, rows = self._problem, np.arange(len(self._problem))
        if given and given.column and given.type == "group":
            name = find(given.column, self._table.columns, "validation.column").name
            codes = self._table.codes(name)[problem.rows]
            return np.where(codes < 0, codes.max() + 1 + rows, codes)
        groups = rows if problem.window.history else structure.twins(problem)
        if repeats := len(problem) - len(np.unique(groups)):
            problem.notes.append(
                f"Rows that repeat others, exactly or nearly: {repeats:,}. "
                "Copies were kept on one side of each split."
            )
        return groups

    def _cells(self, name: str) -> Floats:
        column = find(name, self._table.columns, "validation.column")
        if column.type not in ("number", "datetime"):
            raise InputError(f"{name!r} must be a number or a date to order rows.")
        return np.asarray(self._table.cells([column]).values[self._problem.rows, 0])

    def _in_order(self, name: str | None) -> Ints:
        """By a column or as in the file, with each copy moved up to the row that it repeats."""
        order = (
            np.argsort(self._cells(name), kind="stable") if name else np.arange(len(self.groups))
        )
        return order[np.argsort(_first_places(self.groups[order]), kind="stable")]

    def _default(self) -> Validation:
        problem = self._problem
        if problem.window.history:
            return Validation(type="ordered")
        alike = "Rows are near copies of their neighbours, so a shuffled split would flatter."
        dates = self._dates
        is_shuffled = dates and all(is_unsorted(times[problem.rows]) for times in dates.values())
        for column in [next(iter(dates)).name, None] if is_shuffled else [None]:
            order = self._in_order(column)
            distinct = order[np.unique(_first_places(self.groups[order]))]
            if not structure.neighbours_are_alike(problem, distinct):
                continue
            if column or self._end_is_typical():
                by = f" by {column!r}" if column else ""
                problem.notes.append(f"{alike} The last rows{by} are the test.")
                return Validation(type="ordered", column=column)
            problem.notes.append(f"{alike} Whole runs of rows were held out.")
            return Validation(type="holdout", block=max(2, len(problem) // BLOCKS))
        return Validation(type="holdout")

    def _end_is_typical(self) -> bool:
        """False for recordings sorted by class, whose last rows would be no fair test."""
        y, cut = self._problem.y, len(self._problem) * 3 // 4
        gap = np.abs(y[:cut].mean(axis=0) - y[cut:].mean(axis=0)).sum()
        return not self._problem.classes or bool(gap < 0.6)

    def _resolve(self, validation: Validation) -> Validation:
        if validation.type == "kfold" or validation.folds:
            return validation.filled(folds=FOLDS)
        return validation.filled(test_size=0.25 if len(self._problem) < 1000 else 0.2)

    def _hold_out(self, rng: np.random.Generator) -> Flags:
        share, rows = self.validation.test_size or 0.0, self.order
        if self.ordered:
            starts = _first_places(self.groups[rows])
            return np.asarray(starts >= starts[min(round(len(rows) * (1 - share)), len(rows) - 1)])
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
