"""Names the few rows that make a regression's score far worse, or far better, than the rest."""

from collections.abc import Iterator

import numpy as np

from fewdim.arrays import Flags, Floats, Ints
from fewdim.evaluation.scored import Scored
from fewdim.findings import Finding, finding
from fewdim.training.problem import Problem

FEWEST_ROWS = 20
# A row is far out at this many median absolute deviations, which is about six of a Gaussian.
FAR_OUT = 9
# The far rows are told of if they carry this share of the squared error, or of R2.
CARRIED = 0.5
SHOWN = 8


def influential_rows(problem: Problem, rows: Ints, scored: Scored) -> Iterator[Finding]:
    if problem.classes:
        return
    for target, actual, outputs in zip(
        problem.targets, scored.actual.T, scored.outputs.T, strict=True
    ):
        known = ~np.isnan(actual)
        if known.sum() >= FEWEST_ROWS:
            yield from _of_target(
                target.name, problem.rows[rows[known]], actual[known], outputs[known]
            )


def _of_target(name: str, rows: Ints, actual: Floats, outputs: Floats) -> Iterator[Finding]:
    squares = (outputs - actual) ** 2

    def without(far: Flags) -> str:
        rmse = np.sqrt(squares[~far].mean())
        return f"Without them RMSE is {rmse:.3g} and R2 is {_r2(actual[~far], squares[~far]):.2f}."

    far = _far_out(outputs - actual)
    if (share := squares[far].sum() / (squares.sum() + 1e-300)) > CARRIED:
        worst = rows[far][np.argsort(-squares[far])]
        shown = ", ".join(map(str, worst[:SHOWN])) + (" and more" if len(worst) > SHOWN else "")
        message = (
            f"{far.sum():,} of the {len(rows):,} test rows carry {share:.0%} "
            f"of the squared error in {name!r}: rows {shown}, counting from 0. {without(far)}"
        )
        yield finding("rows_carry_error", message, rows=worst, columns=[name])
    far, r2 = _far_out(actual), _r2(actual, squares)
    if far.any() and r2 > CARRIED and _r2(actual[~far], squares[~far]) < (1 - CARRIED) * r2:
        message = (
            f"R2 is {r2:.2f} only because {far.sum():,} test rows lie far from the others in "
            f"{name!r}, as when a plant stands still. {without(far)}"
        )
        yield finding("rows_carry_score", message, rows=np.sort(rows[far]), columns=[name])


def _far_out(values: Floats) -> Flags:
    apart = np.abs(values - np.median(values))
    return np.asarray((apart > FAR_OUT * np.median(apart)) & (np.median(apart) > 0))


def _r2(actual: Floats, squares: Floats) -> float:
    return float(1 - squares.mean() / (actual.var() + 1e-300))
