"""Runs the checks, and settles from them how the rows are to be validated."""

from dataclasses import dataclass, replace

import numpy as np

from fewdim import rules
from fewdim.arrays import Flags, Floats, Ints
from fewdim.errors import InputError
from fewdim.findings import Finding, finding
from fewdim.schema.columns import Column
from fewdim.schema.time_column import time_steps
from fewdim.spec import TableSpec, Validation
from fewdim.tables.table import Table
from fewdim.training.checks import replicates, series
from fewdim.training.checks.cleaning import without_wild_cells
from fewdim.training.checks.signals import first_places
from fewdim.training.checks.spectrum import find_spectrum
from fewdim.training.problem import Problem
from fewdim.training.problem.columns import find
from fewdim.training.problem.times import is_unsorted, read_dates, time_of_order

# Recordings that are sorted by class are cut into this many runs.
RUNS = 40
# The share of the rows that a holdout tests, below and from so many rows.
SMALL_TEST_SHARE, LARGE_TEST_SHARE, MANY_ROWS = 0.25, 0.2, 1000


@dataclass(frozen=True, eq=False)
class Inspection:
    problem: Problem  # with wild inputs blank, and the checks' findings
    as_read: Problem  # with every cell as the table has it
    trained: Flags  # (rows, outputs): the targets that may be trained on
    groups: Ints  # rows with one code stay on one side of every split
    order: Ints  # the rows, oldest first, with each group's rows together
    validation: Validation  # with every default filled in
    given_test: Flags | None  # the user's own test rows
    spectrum: tuple[str, ...]
    chosen_from: Inspection | None = None  # the one with every column, if these are a selection

    @property
    def is_ordered(self) -> bool:
        return self.validation.type == "ordered"

    def trainable(self, rows: Ints, outputs: tuple[int, ...]) -> Ints:
        """Those of the rows that may be trained on for all of these outputs."""
        return rows[self.trained[rows][:, outputs].all(axis=1)]


def inspect_rows(
    table: Table, problem: Problem, spec: TableSpec, cross_validate: bool = True
) -> Inspection:
    """`cross_validate` says whether a short table gets folds by default."""
    as_read, trained, history = problem, ~np.isnan(problem.y), problem.lag_features.history
    if not spec.keep_outliers:
        problem, trained = without_wild_cells(problem)

    findings, dates = list(problem.findings), read_dates(table, table.columns)
    groups = _groups(table, problem, spec.validation, findings)
    is_timed = history or spec.lags == "auto"
    validation = spec.validation or (
        Validation(type="ordered")
        if is_timed
        else _default(table, problem, groups, dates, findings)
    )
    if not spec.validation and validation.folds and not cross_validate:
        validation = Validation(type="holdout", block=validation.block)
    if is_timed and (validation.type != "ordered" or validation.column):
        raise InputError(
            "With lags, `validation` must be ordered, in the file's own order: any other split "
            "lets the future leak in."
        )
    validation, time = _filled(validation, len(problem)), problem.time_column
    is_ordered = validation.type == "ordered"
    if is_ordered and not history:
        validation = validation.filled(column=_newest_first(dates))
        time = time_of_order(dates, validation.column)
    if validation.block > 1:
        groups = first_places(groups) // validation.block
    if (count := len(np.unique(groups))) < max(3, validation.folds or 0):
        raise InputError(
            f"There are only {count} groups of distinct rows, too few for this validation."
        )
    return Inspection(
        _annotated(problem, time_column=time, findings=findings),
        as_read,
        trained,
        groups,
        _in_order(table, problem, groups, validation.column if is_ordered else None),
        validation,
        _given_test(table, problem, validation) if validation.type == "given" else None,
        find_spectrum(problem),
    )


def _annotated(problem: Problem, **changes: object) -> Problem:
    """As `replace`, but what has been computed from the unchanged matrices is kept."""
    changed = replace(problem)
    vars(changed).update(vars(problem) | changes)
    return changed


def _groups(
    table: Table, problem: Problem, given: Validation | None, findings: list[Finding]
) -> Ints:
    rows = np.arange(len(problem))
    if given and given.column and given.type == "group":
        name = find(given.column, table.columns, "validation.column").name
        codes = table.codes(name)[problem.rows]
        return np.where(codes < 0, codes.max() + 1 + rows, codes)
    if problem.lag_features.history or not rules.GROUP_REPLICATES:
        return rows
    groups = replicates.replicate_groups(problem)
    if repeats := len(rows) - len(np.unique(groups)):
        message = (
            f"Rows that repeat others, exactly or nearly: {repeats:,}. "
            "Copies were kept on one side of each split."
        )
        findings.append(
            finding("replicates", message, rows=problem.rows[first_places(groups) != rows])
        )
    merged = replicates.merged_groups(groups, replicates.held_value_groups(problem))
    if replicates.FEWEST_GROUPS <= (count := len(np.unique(merged))) < len(rows) - repeats:
        message = (
            f"The rows come in {count:,} runs, over each of which a measurement is held. "
            "Each run was kept on one side of each split."
        )
        findings.append(finding("held_values", message))
        return merged
    return groups


def _default(
    table: Table,
    problem: Problem,
    groups: Ints,
    dates: dict[Column, Floats],
    findings: list[Finding],
) -> Validation:
    alike, block = "Rows are near copies of their neighbours, so a shuffled split would flatter.", 1
    is_shuffled = dates and all(is_unsorted(times[problem.rows]) for times in dates.values())
    orders = [next(iter(dates)).name, None] if is_shuffled else [None]
    # A designed test lists related mixtures together, and that is no order in time.
    for column in orders if dates or not replicates.is_stepped_design(problem) else []:
        order = _in_order(table, problem, groups, column)
        if not series.neighbours_are_alike(problem, order[np.unique(first_places(groups[order]))]):
            continue
        if column or series.end_is_typical(problem):
            by = f" by {column!r}" if column else ""
            findings.append(finding("time_order", f"{alike} The last rows{by} are the test."))
            return Validation(type="ordered", column=column)
        findings.append(finding("runs_held_out", f"{alike} Whole runs of rows were held out."))
        block = max(2, len(problem) // RUNS)
    if len(problem) > rules.CROSS_VALIDATE_UP_TO_ROWS:
        return Validation(type="holdout", block=block)
    folds = min(rules.FOLDS, max(2, len(np.unique(first_places(groups) // block))))
    return Validation(type="kfold", folds=folds, block=block)


def _filled(validation: Validation, rows: int) -> Validation:
    if validation.type == "given":
        return validation.filled(test="test")
    if validation.type == "kfold" or validation.folds:
        return validation.filled(folds=rules.FOLDS)
    return validation.filled(test_size=SMALL_TEST_SHARE if rows < MANY_ROWS else LARGE_TEST_SHARE)


def _newest_first(dates: dict[Column, Floats]) -> str | None:
    """The date that runs backward through the file, if none runs forward."""
    if all(map(is_unsorted, dates.values())):
        return next((c.name for c, times in dates.items() if not is_unsorted(-times)), None)
    return None


def _in_order(table: Table, problem: Problem, groups: Ints, name: str | None) -> Ints:
    """By a column or as in the file, with each copy moved up to the row that it repeats."""
    order = np.arange(len(problem))
    if name:
        column = find(name, table.columns, "validation.column")
        if column.type not in ("number", "datetime"):
            raise InputError(f"{name!r} must be a number or a date to order rows.")
        times = table.cells([column]).values[problem.rows, 0]
        if time_steps(times)[1].sum() < 0 and not is_unsorted(-times):
            order = order[::-1]  # So that rows of one day stay newest last.
        # A row with no time cannot be said to be among the latest.
        order = order[np.argsort(np.nan_to_num(times[order], nan=-np.inf), kind="stable")]
    return np.asarray(order[np.argsort(first_places(groups[order]), kind="stable")])


def _given_test(table: Table, problem: Problem, validation: Validation) -> Flags:
    column = find(validation.column or "", table.columns, "validation.column")
    cells = table.to_arrow([column.name]).column(0).take(problem.rows).to_pylist()
    wanted = _spellings(validation.test)
    test = np.array([bool(wanted & _spellings(cell)) for cell in cells])
    if not test.any():
        seen = ", ".join(map(repr, list(dict.fromkeys(cells))[:8]))
        raise InputError(
            f"`validation.test` is {validation.test!r}, which no labelled row of {column.name!r} "
            f"holds. It has {seen}."
        )
    return test


def _spellings(label: object) -> set[str]:
    text = str(label).strip().casefold()
    return {text, text.removesuffix(".0")}
