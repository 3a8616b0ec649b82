"""Keeps wild cells out of training, once for every split, and says which they were."""

from collections import Counter
from dataclasses import replace

import numpy as np

from fewdim.arrays import Flags
from fewdim.findings import Finding, finding
from fewdim.training.checks.wild_cells import wild_inputs, wild_targets
from fewdim.training.problem import Problem

# A row that is wild in more of its columns is a faulty measurement as a whole.
MOST_IN_ROW = 3
SHOWN = 5
REMEDY = "Correct the table and fit again, or if it is right, set `keep_outliers`."

# A cell of the table: its row, and the name of its column.
Cell = tuple[int, str]


def without_wild_cells(problem: Problem) -> tuple[Problem, Flags]:
    """The problem with its wild inputs blank, and which of its targets may be trained on."""
    lags, trained = problem.lag_features.lags, ~np.isnan(problem.y)
    inputs = {
        (int(problem.rows[cell.row] - lags[cell.column]), problem.columns[cell.column].name): float(
            problem.features[cell.row, cell.column]
        )
        for cell in wild_inputs(problem)
    }
    counts = Counter(row for row, _ in inputs)
    if whole_rows := sorted(row for row, count in counts.items() if count > MOST_IN_ROW):
        trained[np.isin(problem.rows, whole_rows)] = False
        inputs = {cell: value for cell, value in inputs.items() if cell[0] not in whole_rows}
        message = (
            f"Rows with many inputs far from all others were scored but not trained on: "
            f"{', '.join(map(str, whole_rows[:SHOWN]))}, counting from 0. {REMEDY}"
        )
        problem = _noted(problem, finding("wild_rows", message, rows=whole_rows))
    if inputs:
        told = "These inputs are far from all others in their column, and were taken as missing"
        problem = _noted(_blanked(problem, inputs), _finding("wild_inputs", told, inputs))

    targets: dict[Cell, float] = {}
    for cell in wild_targets(problem):
        trained[cell.row, cell.column] = False
        place = int(problem.rows[cell.row]), problem.targets[cell.column].name
        targets[place] = float(problem.y[cell.row, cell.column])
    if targets:
        told = (
            "These targets are far from what the inputs suggest, and were scored but not trained on"
        )
        problem = _noted(_blanked(problem, targets), _finding("wild_targets", told, targets))
    return problem, trained


def _blanked(problem: Problem, cells: dict[Cell, float]) -> Problem:
    """A cell is blanked at every lag that reads it."""
    names, features = np.array([column.name for column in problem.columns]), problem.features.copy()
    for row, name in cells:
        for feature in np.flatnonzero(names == name):
            features[problem.rows - problem.lag_features.lags[feature] == row, feature] = np.nan
    return replace(problem, features=features)


def _noted(problem: Problem, found: Finding) -> Problem:
    return replace(problem, findings=[*problem.findings, found])


def _finding(code: str, told: str, cells: dict[Cell, float]) -> Finding:
    shown = [f"{name!r} is {value:g} in row {row:,}" for (row, name), value in cells.items()]
    more = f" and {len(shown) - SHOWN:,} more" if len(shown) > SHOWN else ""
    message = f"{told}: {', '.join(shown[:SHOWN])}{more}, counting from 0. {REMEDY}"
    rows, columns = sorted({row for row, _ in cells}), dict.fromkeys(name for _, name in cells)
    return finding(code, message, rows=rows, columns=columns)
