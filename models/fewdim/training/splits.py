"""Which rows score a model, which tune it and which calibrate it."""

from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import combinations

import numpy as np

from fewdim import rules
from fewdim.arrays import Flags, Ints
from fewdim.errors import InputError
from fewdim.training.checks import Inspection
from fewdim.training.checks.signals import first_places

FEWEST_TRAINING_ROWS = 4
# With these numbers of outer folds, the other outer folds are each split's inner folds.
NESTED_FOLDS = range(4, 7)
# From so many rows, the two neighbouring folds are enough.
TWO_INNER_FOLDS_FROM_ROWS = 150
# Groups differ in size, so a holdout is the nearest to its share of so many draws.
DRAWS = 8


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows to fit on, and other rows to predict."""

    train: Ints
    held_out: Ints

    @cached_property
    def key(self) -> str:
        sizes = np.array([len(self.train)])
        rows = np.concatenate([sizes, self.train, self.held_out], dtype=np.int64)
        return blake2b(rows.tobytes(), digest_size=8).hexdigest()


@dataclass(frozen=True, eq=False)
class Split:
    """What one model is made from. Its test rows take no part in choosing or training it."""

    whole: Fold  # the model's own training rows and test rows
    tuning: list[Fold]  # compare the candidates, on their held-out rows that `whole` trains on
    calibration: list[Fold]  # their held-out rows fit the intervals or the probabilities


@dataclass(frozen=True)
class Splits:
    scored: list[Split]
    served: Split
    # The first split's rows with the served model's columns, if each fold chooses its own.
    inspected: Fold | None = None

    @property
    def folds(self) -> dict[str, Fold]:
        every = (
            f for s in (*self.scored, self.served) for f in (s.whole, *s.tuning, *s.calibration)
        )
        return {fold.key: fold for fold in every}


def make_splits(inspection: Inspection, seed: int, repeat: int = 0) -> Splits:
    rng, rows = np.random.default_rng([seed, repeat]), inspection.order
    if folds := inspection.validation.folds:
        splits = _cross_validated(inspection, _places(inspection, rows, rng) % folds, rng)
    else:
        test = _held_out(inspection, rng)
        whole = Fold(rows[~test], rows[test])
        inner = _inner_folds(inspection, whole.train, rng)
        tuning = _enough(inner, rules.TUNING_ROWS)
        tests = _in_steps(whole, inspection)
        scored = [Split(fold, tuning, _enough(inner, rules.CALIBRATION_ROWS)) for fold in tests]
        calibration = _enough([*reversed(tests), *inner], rules.CALIBRATION_ROWS)
        splits = Splits(scored, Split(Fold(rows, rows[:0]), tuning, calibration))
    if min(len(split.whole.train) for split in splits.scored) < FEWEST_TRAINING_ROWS:
        raise InputError(
            f"That validation leaves under {FEWEST_TRAINING_ROWS} rows to train on. Hold out fewer."
        )
    return splits


def every_row_folds(inspection: Inspection, seed: int) -> list[Fold]:
    """They hold out each row once, and keep groups and runs of time together."""
    return _inner_folds(inspection, inspection.order, np.random.default_rng(seed))


def _in_steps(whole: Fold, inspection: Inspection) -> list[Fold]:
    """The test rows in runs, each of which joins the training rows once it has been tested."""
    if not (steps := inspection.validation.steps):
        return [whole]
    test = whole.held_out
    runs = first_places(inspection.groups[test]) * steps // len(test)
    return [
        Fold(np.append(whole.train, test[runs < run]), test[runs == run]) for run in np.unique(runs)
    ]


def _cross_validated(inspection: Inspection, parts: Ints, rng: np.random.Generator) -> Splits:
    """A fit that leaves out two parts tunes the splits of both, which halves the nested work."""
    rows, count = inspection.order, parts.max() + 1

    def without(*left_out: int) -> Fold:
        held = np.isin(parts, left_out)
        return Fold(rows[~held], rows[held])

    outer = [without(part) for part in range(count)]
    if count in NESTED_FOLDS:
        apart = (1, count - 1) if len(rows) >= TWO_INNER_FOLDS_FROM_ROWS else range(count)
        pairs = {(a, b): without(a, b) for a, b in combinations(range(count), 2) if b - a in apart}
        inner = [[fold for pair, fold in pairs.items() if part in pair] for part in range(count)]
    else:
        inner = [_inner_folds(inspection, fold.train, rng) for fold in outer]
    scored = [
        Split(fold, _enough(tuning, rules.TUNING_ROWS), [one for one in outer if one is not fold])
        for fold, tuning in zip(outer, inner, strict=True)
    ]
    return Splits(scored, Split(without(), outer, outer))


def _inner_folds(inspection: Inspection, rows: Ints, rng: np.random.Generator) -> list[Fold]:
    if inspection.is_ordered:
        # The latest rows come first: they are what a search and the intervals rely on most.
        parts = (len(rows) - 1 - first_places(inspection.groups[rows])) * rules.FOLDS // len(rows)
    else:
        parts = _places(inspection, rows, rng) % rules.FOLDS
    if not np.ptp(parts):
        parts = np.arange(len(rows)) % rules.FOLDS  # One group is all that there is to train on.
    return [Fold(rows[parts != part], rows[parts == part]) for part in np.unique(parts)]


def _enough(folds: list[Fold], rows: int) -> list[Fold]:
    held = np.cumsum([len(fold.held_out) for fold in folds])
    return folds[: np.searchsorted(held, rows) + 1]


def _held_out(inspection: Inspection, rng: np.random.Generator) -> Flags:
    """For each row in order, whether it is a test row."""
    share, rows = inspection.validation.test_size or 0.0, inspection.order
    if inspection.given_test is not None:
        return inspection.given_test[rows]
    starts = first_places(inspection.groups[rows])
    if inspection.is_ordered:
        return np.asarray(starts >= starts[min(round(len(rows) * (1 - share)), len(rows) - 1)])
    has_groups = (starts != np.arange(len(rows))).any()
    draws = [_draw(inspection, share, rng) for _ in range(DRAWS if has_groups else 1)]
    return min(draws, key=lambda test: abs(test.mean() - share))


def _draw(inspection: Inspection, share: float, rng: np.random.Generator) -> Flags:
    places = _places(inspection, inspection.order, rng)
    count = places.max() + 1
    taken = min(max(round(count * share), 1), count - 2)
    test = np.isin(places, ((np.arange(taken) + rng.random()) * count / taken).astype(int))
    if inspection.problem.classes:
        # A class that training never saw could only be missed.
        labels = inspection.problem.labels[inspection.order]
        spared = test & ~np.isin(places, places[~np.isin(labels, labels[~test])])
        return spared if spared.any() else test
    return test


def _places(inspection: Inspection, rows: Ints, rng: np.random.Generator) -> Ints:
    """Lines the groups up by class or by tenth of the target, at random within each.

    Each row gets its group's place, so every n-th place is a stratified sample of whole groups.
    scikit-learn's splitters cannot stratify groups by a number.
    """
    problem = inspection.problem
    _, first, group = np.unique(inspection.groups[rows], return_index=True, return_inverse=True)
    if problem.classes:
        strata = problem.labels[rows[first]]
    else:
        # The target with the fewest rows most needs to be spread over the folds.
        scarcest = np.isnan(problem.y).sum(axis=0).argmax()
        ranks = np.argsort(np.argsort(problem.y[rows[first], scarcest], kind="stable"))
        strata = ranks * min(10, len(first) // 10) // len(first)
    return np.argsort(np.lexsort((rng.random(len(first)), strata)))[group]
