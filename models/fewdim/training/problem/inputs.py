"""Which columns a fit learns from, and at which lags."""

from collections import defaultdict

import numpy as np

from fewdim.arrays import LARGEST, Flags, Floats
from fewdim.errors import InputError
from fewdim.findings import Finding, finding, messages
from fewdim.runtime.lags import LagFeatures
from fewdim.schema.columns import Column
from fewdim.schema.names import names_an_identifier
from fewdim.spec import TableSpec
from fewdim.tables.table import Table
from fewdim.training.problem.columns import find, listed, match
from fewdim.training.problem.identifiers import is_followed_by_target, looks_like_counter

# A constant column still says something if it is missing this often.
TELLING_GAPS = 5
# So many rows show whether the target follows a column.
SAMPLE_ROWS = 2000
# With so many rows for each of its values, an id is that of a group and not of a sample.
ROWS_OF_A_CODE = 10
# The message of each finding, by its code.
LEFT_OUT = {
    "text_left_out": "Left out as free text or identifiers: {}.",
    "date_left_out": "Left out as dates: {}.",
    "constant_left_out": "Left out as constant or empty: {}.",
    "identifier_left_out": (
        "Left out as row numbers or identifiers: {}. To keep one, name it in full in `features`."
    ),
}


def usable_inputs(
    table: Table, spec: TableSpec, y: Floats, findings: list[Finding]
) -> tuple[list[Column], Floats]:
    """The input columns, and their cells. `y` holds the cells of the targets."""
    # A column named in full is wanted, whatever it looks like; a pattern is only a net.
    named = {*(spec.features or ()), *spec.given_lags}
    left_out: dict[str, list[str]] = defaultdict(list)
    candidates = []
    for column in _wanted(table, spec, named):
        if column.type == "text":
            left_out["text_left_out"].append(column.name)
        elif column.type == "datetime" and column.name not in named:
            left_out["date_left_out"].append(column.name)
        else:
            candidates.append(column)
    values = table.cells(candidates).values if candidates else np.empty((len(table), 0))
    low, high = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    varies = low < high
    gaps = np.isnan(values).sum(axis=0)
    varies |= (gaps >= TELLING_GAPS) & (gaps < len(table))
    counters = [
        place
        for place, column in enumerate(candidates)
        if varies[place] and len(candidates) > 1 and column.name not in named
        if looks_like_counter(column, values[:, place])
    ]
    followed = _followed(candidates, values, counters, y, findings)
    kept = []
    for place, column in enumerate(candidates):
        if not varies[place]:
            left_out["constant_left_out"].append(column.name)
        elif place in counters and place not in followed:
            left_out["identifier_left_out"].append(column.name)
        elif max(-low[place], high[place]) > LARGEST:
            raise InputError(
                f"{column.name!r} has values beyond {LARGEST:g}, which a fit cannot take. Rescale "
                "it, or if they mean missing, name them in the upload's option `missing`."
            )
        else:
            kept.append(place)
    for code, names in left_out.items():
        findings.append(finding(code, LEFT_OUT[code].format(listed(names)), columns=names))
    findings += _codes_as_numbers(candidates, values, varies)
    if not kept:
        raise InputError(" ".join(["No column is left to learn from.", *messages(findings)]))
    whole = len(kept) == len(candidates)
    return [candidates[place] for place in kept], values if whole else values[:, kept]


def _codes_as_numbers(columns: list[Column], values: Floats, varies: Flags) -> list[Finding]:
    """A number named like an id that recurs may stand for a store or a machine."""
    names = [
        column.name
        for place, column in enumerate(columns)
        if varies[place] and column.whole and names_an_identifier(column.name)
        if 2 < len(np.unique(values[:, place])) <= len(values) / ROWS_OF_A_CODE
    ]
    if not names:
        return []
    message = (
        f"These numbers are named like codes and recur, but are no categories: {listed(names)}. "
        f"To learn each code's own effect, upload with types={names[0]}:category."
    )
    return [finding("codes_as_numbers", message, columns=names)]


def _followed(
    columns: list[Column], values: Floats, counters: list[int], y: Floats, findings: list[Finding]
) -> list[int]:
    """Those of the columns at `counters` that are inputs all the same."""
    if not counters:
        return []
    others = np.delete(np.arange(len(columns)), counters)
    rows = slice(None, None, len(values) // SAMPLE_ROWS + 1)
    followed = [
        place
        for place in counters
        if is_followed_by_target(columns[place], values[rows, place], values[rows, others], y[rows])
    ]
    if names := [columns[place].name for place in followed]:
        message = (
            f"Kept as inputs, since the target follows them, though they count up like row "
            f"numbers: {listed(names)}. If one is no measurement, put it under `ignore`."
        )
        findings.append(finding("counter_kept", message, columns=names))
    return followed


def _wanted(table: Table, spec: TableSpec, named: set[str]) -> list[Column]:
    if leaked := [name for name in spec.targets if name in (spec.features or ())]:
        raise InputError(f"{listed(leaked)} is the target, so it cannot be among the features.")
    wanted = table.columns
    if spec.features is not None:
        lagged = [
            find(name, wanted, "lags").name for name in spec.targets if name in spec.given_lags
        ]
        wanted = match([*spec.features, *lagged], wanted, "features")
    barred = {column.name for column in match(spec.ignore, table.columns, "ignore")}
    barred |= {name for name in spec.targets if name not in spec.given_lags}
    if spec.validation and spec.validation.column not in named:
        barred.add(spec.validation.column or "")
    return [column for column in wanted if column.name not in barred]


def lag_features_of(spec: TableSpec, inputs: list[Column], columns: list[Column]) -> LagFeatures:
    lags: dict[str, set[int]] = defaultdict(set)
    for pattern, steps in spec.given_lags.items():
        matched = match([pattern], columns, "lags")
        if not set(matched) & set(inputs):
            raise InputError(f"`lags` names {pattern!r}, which is not among the fit's features.")
        for column in matched:
            # A pattern never reaches the target: its own past is used only when asked for.
            if column.name == pattern or column.name not in spec.targets:
                lags[column.name].update(steps)
    for name in spec.targets:
        if 0 in lags.get(name, ()):
            raise InputError(f"Lag 0 of the target {name!r} is the answer itself. Start at 1.")
    pairs = [
        (source, lag)
        for source, column in enumerate(inputs)
        for lag in sorted(lags.get(column.name, {0}))
    ]
    sources, steps_back = np.array(pairs).T
    return LagFeatures(sources.copy(), steps_back.copy())
