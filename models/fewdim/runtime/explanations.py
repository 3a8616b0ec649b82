"""Splits each answer into a base and one contribution for each input column.

The contributions are Aumann-Shapley values, also known as integrated gradients: the model's
gradient is summed along the straight path from each background row to the row that is explained.
For a sum of one-column effects and pairwise products they equal Shapley values, and their cost
does not grow with the number of subsets of columns.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from fewdim.arrays import Flags, Floats, Ints
from fewdim.errors import InputError, LimitError
from fewdim.reports.questions import Explanation
from fewdim.runtime.background import Background
from fewdim.runtime.gradients import Differentiable
from fewdim.runtime.model import Model
from fewdim.schema.cell import cell_reader, listed, quote
from fewdim.schema.columns import Label, RowWarning, row_warning

MAX_ROWS, MAX_CELLS = 10_000, 2_000_000
# A stretch of a path is halved until its gradient accounts for the change in the answer along it,
# to within this share of the row's mean distance from the background's answers.
TOLERANCE = 0.02
MAX_HALVINGS = 8
# The paths in hand at one time have about this many encoded cells.
BLOCK_CELLS = 2**16
MAX_BLOCK_PATHS = 256


def explain(
    model: Model, values: Floats, of: Label | None, warnings: list[RowWarning]
) -> Explanation:
    """`of` is a class or a target's name: by default the predicted class, or the first target."""
    if not model.members:
        raise InputError("This model was fitted with no target, so it has no answer to explain.")
    most = min(MAX_ROWS, max(1, MAX_CELLS // len(model.lag_features.lags)))
    blank = min(model.lag_features.history, len(values))
    if len(values) - blank > most:
        raise LimitError(f"This model explains up to {most:,} rows at a time. Send them in parts.")
    names = model.classes.labels if model.classes else [target.name for target in model.targets]
    encoded = model.encoder(model.lag_features(values))
    outputs = model.outputs(encoded)
    asked = _outputs_asked_for(model, outputs, of)
    answers = outputs[np.arange(len(outputs)), asked]
    function = Differentiable(model)
    starts = (model.background or Background.of_medians(model.encoder)).rows
    at_starts = function(starts)[0]
    contributions = _integrate(model, function, starts, at_starts, encoded, asked)
    base = at_starts.mean(axis=0)[asked]
    contributions = adding_up(contributions, answers - base)
    base = np.where(contributions.any(axis=1), base, answers)
    usual = np.ptp(at_starts, axis=0)[asked] + np.abs(answers - base)
    cancelling = _cancelling(model, contributions, usual, blank) if model.background else []

    def after_blanks(rows: list[Any]) -> list[Any]:
        return [None] * blank + rows

    return Explanation(
        columns=[column.name for column in model.inputs],
        explained=after_blanks([names[output] for output in asked]),
        values=after_blanks(answers.tolist()),
        base=after_blanks(base.tolist()),
        contributions=after_blanks(contributions.tolist()),
        warnings=[*warnings, *cancelling],
    )


def by_input(model: Model, encoded_figures: Floats) -> Floats:
    """Adds up, in each row, the figures of each input's categories, lags and flags."""
    sums = np.zeros((len(model.inputs), len(encoded_figures)))
    np.add.at(sums, model.lag_features.sources[model.encoder.features], encoded_figures.T)
    return sums.T


def _outputs_asked_for(model: Model, outputs: Floats, of: Label | None) -> Ints:
    if of is None:
        return model.classes.choose(outputs) if model.classes else np.zeros(len(outputs), int)
    if not model.classes:
        names = [target.name for target in model.targets]
        if of not in names:
            raise InputError(f"{quote(of)} is not a target. The model predicts {listed(names)}.")
        return np.full(len(outputs), names.index(str(of)))
    try:
        cell = cell_reader(model.targets[0])(of)
    except ValueError:
        cell = np.nan
    if cell not in model.classes.cells:
        raise InputError(f"{quote(of)} is not a class. They are {listed(model.classes.labels)}.")
    return model.classes.index(np.full(len(outputs), cell))


def _integrate(
    model: Model,
    function: Differentiable,
    starts: Floats,
    at_starts: Floats,
    encoded: Floats,
    asked: Ints,
) -> Floats:
    """(rows, inputs): the contributions."""
    contributions = np.zeros((len(encoded), len(model.inputs)))
    paths_at_once = min(BLOCK_CELLS // starts.shape[1], MAX_BLOCK_PATHS)
    step = max(1, paths_at_once // len(starts))
    for block in _blocks(len(encoded), step):
        paths = _Paths(function, starts, encoded[block], asked[block], step * len(starts))
        contributions[block] = by_input(model, paths.integrate(at_starts))
    return contributions


def _cancelling(model: Model, contributions: Floats, usual: Floats, first: int) -> list[RowWarning]:
    """A contribution beyond the answers' whole range is undone by others. It warns once."""
    sizes = np.abs(contributions)
    rows = np.flatnonzero(sizes.max(axis=1) > usual)
    message = (
        f"In {len(rows):,} of the rows, huge contributions cancel each other. The model leans on "
        "columns that move together in training, so read those columns as one."
    )
    return [
        row_warning(
            "contributions_cancel", first + row, model.inputs[sizes[row].argmax()].name, message
        )
        for row in rows[:1].tolist()
    ]


def adding_up(parts: Floats, totals: Floats) -> Floats:
    """Shares out by size what a row's sum still misses, as when an answer is held at a floor."""
    sizes = np.abs(parts)
    missed = (totals - parts.sum(axis=1)) / (sizes.sum(axis=1) + 1e-150)
    return np.asarray(parts + sizes * missed[:, None])


@dataclass(frozen=True)
class _Stretches:
    """Parts of paths, all of one length."""

    length: float  # as a share of a whole path
    starts: Ints  # which background row each one's path comes from,
    rows: Ints  # and which row it leads to
    middles: Floats  # how far along the path
    before: Floats  # the answer at either end
    after: Floats

    def halves(self, at_middles: Floats, split: Flags) -> _Stretches:
        middles, quarter = self.middles[split], self.length / 4
        return _Stretches(
            self.length / 2,
            np.tile(self.starts[split], 2),
            np.tile(self.rows[split], 2),
            np.concatenate([middles - quarter, middles + quarter]),
            np.concatenate([self.before[split], at_middles[split]]),
            np.concatenate([at_middles[split], self.after[split]]),
        )


@dataclass(frozen=True)
class _Paths:
    """From each background row to each of some rows."""

    function: Differentiable
    starts: Floats
    ends: Floats
    asked: Ints  # the output to follow, for each end
    points_at_once: int

    def integrate(self, at_starts: Floats) -> Floats:
        """(ends, encoded): the mean over the starts, by the adaptive midpoint rule."""
        rows, starts = np.indices((len(self.ends), len(self.starts))).reshape(2, -1)
        before = at_starts[starts, self.asked[rows]]
        after = self.function(self.ends)[0][rows, self.asked[rows]]
        tolerances = TOLERANCE * np.abs(after - before).reshape(len(self.ends), -1).mean(axis=1)
        tolerances += 1e-9 * np.abs(before).max()
        stretches = _Stretches(1.0, starts, rows, np.full(len(rows), 0.5), before, after)
        sums = np.zeros(self.ends.shape)
        for halvings in range(MAX_HALVINGS + 1):
            at_middles, split = np.empty(len(stretches.rows)), np.empty(len(stretches.rows), bool)
            for part in _blocks(len(stretches.rows), self.points_at_once):
                rows = np.asarray(stretches.rows[part], np.intp)
                at_middles[part], changes = self._changes(stretches, part)
                missed = stretches.after[part] - stretches.before[part] - changes.sum(axis=1)
                split[part] = (np.abs(missed) > tolerances[rows]) & (halvings < MAX_HALVINGS)
                sums += ((rows == np.arange(len(sums))[:, None]) & ~split[part]) @ changes
            stretches = stretches.halves(at_middles, split)
        return sums / len(self.starts)

    def _changes(self, stretches: _Stretches, part: slice) -> tuple[Floats, Floats]:
        """The answers at some stretches' middles, and what each column adds along them."""
        starts, rows = self.starts[stretches.starts[part]], stretches.rows[part]
        steps = self.ends[rows] - starts
        outputs, pull = self.function(starts + stretches.middles[part, None] * steps)
        followed = np.eye(outputs.shape[1])[self.asked[rows]]
        return np.vecdot(outputs, followed), pull(followed * stretches.length) * steps


def _blocks(count: int, step: int) -> Iterator[slice]:
    return (slice(start, start + step) for start in range(0, count, step))
