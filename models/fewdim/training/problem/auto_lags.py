"""`lags: "auto"`: each input's delay, found on rows that are not to be tested."""

from dataclasses import dataclass

import numpy as np

from fewdim.arrays import Floats, Ints
from fewdim.findings import Finding, finding
from fewdim.numerics.delays import Delays, find_delays
from fewdim.reports.fits import InputDelay
from fewdim.schema.columns import Column
from fewdim.spec import TableSpec
from fewdim.training.problem.columns import match
from fewdim.training.problem.problem import Problem

# Delays are sought up to this many rows, and up to this share of the table.
LONGEST, LONGEST_SHARE = 80, 0.2
# Unless the request says otherwise, no more than this share of the rows is tested.
TEST_SHARE = 0.25
FEWEST_ROWS, ROWS_PER_STEP = 20, 5
# Lags are taken if they cut the held-out error to this share, and suggested if to the second.
WORTH_TAKING, WORTH_SUGGESTING = 0.97, 0.85
MOST_OUTPUTS = 20
# A wider table is hardly a plant's, and even a glance at it would slow its fit.
MOST_GLANCED_INPUTS = 200
SHOWN = 8


@dataclass(frozen=True)
class Effort:
    rows: int
    inputs: int
    steps: int


SEARCH, GLANCE = Effort(6000, 40, 60), Effort(1000, 16, 12)


def choose_lags(
    spec: TableSpec, inputs: list[Column], values: Floats, y: Floats, findings: list[Finding]
) -> list[InputDelay]:
    """`y` has every row of the table, with NaN where one has no label."""
    rows = np.flatnonzero(~np.isnan(y).all(axis=1))
    share = (spec.validation and spec.validation.test_size) or TEST_SHARE
    rows = rows[: int(len(rows) * (1 - share))]
    # A treatment needs its spectrum whole, at one time.
    treated = {
        c for step in spec.preprocess or () for c in match(step.columns, inputs, "preprocess")
    }
    places = [k for k, column in enumerate(inputs) if _can_lag(column) and column not in treated]
    found = _search(values, places, rows, y[rows], SEARCH)
    if not (found and found.error_ratio <= WORTH_TAKING):
        message = "No input's past helped to predict the target, so the model uses no lags."
        findings.append(finding("no_delays", message))
        return []
    delays = [
        InputDelay(column=inputs[place].name, delay=found.main[place], lags=sorted({0, *lags}))
        for place, lags in found.lags.items()
    ]
    history = max(each["lags"][-1] for each in delays)
    message = (
        f"Delays in rows: {_listed(found, inputs)}. Each prediction needs the {history} rows "
        "before it."
    )
    findings.append(finding("delays_found", message, columns=[each["column"] for each in delays]))
    return delays


def with_delays[Spec: TableSpec](spec: Spec, delays: list[InputDelay]) -> Spec:
    """The request with the lags that were found in place of "auto"."""
    lags = {each["column"]: tuple(each["lags"]) for each in delays if any(each["lags"])}
    return spec.model_copy(update={"lags": lags}) if spec.lags == "auto" else spec


def as_outputs(spec: TableSpec, targets: list[Column], y: Floats) -> Floats:
    """The targets' cells, or for classes a column for each of the commonest."""
    if len(targets) > 1 or not (targets[0].coded or spec.task == "classification"):
        return y
    cells, counts = np.unique(y[~np.isnan(y)], return_counts=True)
    return np.where(np.isnan(y), np.nan, y == cells[np.argsort(-counts)[:MOST_OUTPUTS]])


def lags_would_help(problem: Problem) -> list[Finding]:
    """For a fit without lags, whose rows are in time order."""
    inputs = problem.inputs
    places = [place for place, column in enumerate(inputs) if _can_lag(column)]
    if len(places) > MOST_GLANCED_INPUTS:
        return []
    found = _search(problem.series, places, problem.rows, problem.y[:, :MOST_OUTPUTS], GLANCE)
    if not (found and found.error_ratio <= WORTH_SUGGESTING and any(found.main.values())):
        return []
    message = (
        f"Earlier rows cut the error of a simple model by {1 - found.error_ratio:.0%}, with these "
        f"delays: {_listed(found, inputs)}. Fit again with `lags` set to auto."
    )
    late = [inputs[place].name for place, delay in found.main.items() if delay]
    return [finding("lags_would_help", message, columns=late)]


def _search(
    values: Floats, places: list[int], rows: Ints, y: Floats, effort: Effort
) -> Delays | None:
    """`y` has the targets of `rows`. None unless some input is better read at a lag."""
    longest = min(LONGEST, int(len(values) * LONGEST_SHARE))
    used = np.flatnonzero(rows >= longest)
    if len(used) < FEWEST_ROWS or not places:
        return None
    used = used[np.linspace(0, len(used) - 1, min(len(used), effort.rows)).astype(int)]
    steps = min(effort.steps, len(used) // ROWS_PER_STEP)
    found = find_delays(values[:, places], rows[used], y[used], longest, steps, effort.inputs)
    lags = {places[k]: each for k, each in found.lags.items()}
    main = {places[k]: each for k, each in found.main.items()}
    return Delays(lags, main, found.error_ratio) if any(map(any, lags.values())) else None


def _can_lag(column: Column) -> bool:
    """A switch counts as a number."""
    return column.type == "number" or len(column.categories) == 2


def _listed(found: Delays, inputs: list[Column]) -> str:
    named = [f"{inputs[place].name!r} {delay}" for place, delay in found.main.items()]
    return ", ".join(named[:SHOWN]) + (f" and {len(named) - SHOWN} more" if named[SHOWN:] else "")
