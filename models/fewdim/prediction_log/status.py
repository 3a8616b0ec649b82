"""How a model is doing in production: error, coverage, unusual rows and drift, by period."""

from typing import cast

import numpy as np
import pandas as pd
import pyarrow as pa

from fewdim.arrays import LARGEST, Floats, Ints
from fewdim.evaluation.drift import drift
from fewdim.evaluation.metrics import score
from fewdim.evaluation.scored import Scored
from fewdim.prediction_log.log import PredictionLog, read_columns
from fewdim.prediction_log.parts import ACTUAL, INPUT, task_of
from fewdim.reports.logs import NoScores, Period, PeriodStatus, Status
from fewdim.reports.scores import ColumnDrift, HeadlineScores
from fewdim.runtime.model import Model
from fewdim.schema.columns import Column

_FREQUENCIES: dict[Period, str] = {"hour": "h", "day": "D", "week": "W", "month": "M"}
# By default the period is the shortest that needs no more than the first of these.
USUAL_PERIODS, MAX_PERIODS = 60, 400
# Drift is measured on evenly spaced rows: so many cells in all, but no fewer rows than this.
DRIFT_CELLS, FEWEST_DRIFT_ROWS, MOST_DRIFT_ROWS = 5_000_000, 100, 5000


def status(
    log: PredictionLog, rows: pd.DataFrame, model: Model, ref: str, period: Period | None = None
) -> Status:
    """Of `rows`, which are some of `log.answered`. Drift is from the training rows of `model`."""
    period = period or _shortest_period(rows["moment"])
    starts = rows["moment"].dt.to_period(_FREQUENCIES[period])
    periods = list(rows.groupby(starts))[-MAX_PERIODS:]
    drifts = _drifts(log, [rows, *(each for _, each in periods)], model) if periods else [[]]
    scored, labelled = _scored(log, rows.index.intersection(log.actual.index).to_numpy(), model)
    of_label = starts[labelled]

    def headline(start: pd.Period) -> HeadlineScores:
        places = np.flatnonzero(of_label == start)
        scores = score(model, scored.take(places)) if scored and len(places) else {"rows": 0}
        shown = HeadlineScores.__annotations__
        return cast(HeadlineScores, {name: v for name, v in scores.items() if name in shown})

    return Status(
        rows=len(rows),
        first=_iso(rows["moment"].iloc[0]) if periods else None,
        last=_iso(rows["moment"].iloc[-1]) if periods else None,
        versions={str(version): int(n) for version, n in rows["version"].value_counts().items()},
        reference=ref,
        unusual_rate=float(rows["unusual"].mean()) if periods else None,
        drift=drifts[0],
        labelled=score(model, scored) if scored else NoScores(rows=0),
        unmatched_labels=int((log.labels["row"] < 0).sum()),
        rows_with_key=int(rows["key"].count()),
        period=period,
        periods=[
            PeriodStatus(
                start=_iso(start.start_time),
                rows=len(each),
                unusual_rate=float(each["unusual"].mean()),
                drifted=[one["column"] for one in found if one["drifted"]],
                labelled=headline(start),
            )
            for (start, each), found in zip(periods, drifts[1:], strict=True)
        ],
    )


def _shortest_period(moments: pd.Series) -> Period:
    hours = pd.Series(moments.dt.floor("h").unique())
    counts = ((name, hours.dt.to_period(each).nunique()) for name, each in _FREQUENCIES.items())
    return next((name for name, count in counts if count <= USUAL_PERIODS), "month")


def _drifts(log: PredictionLog, runs: list[pd.DataFrame], model: Model) -> list[list[ColumnDrift]]:
    """A target whose past is an input is unknown in the row that is answered, so it is left out."""
    if not model.drift_reference:
        return [[] for _ in runs]
    most = np.clip(
        DRIFT_CELLS // len(model.inputs) // len(runs), FEWEST_DRIFT_ROWS, MOST_DRIFT_ROWS
    )
    samples = [run.index[:: (len(run) - 1) // most + 1].to_numpy() for run in runs]
    values = read_columns(log.take(np.concatenate(samples)), INPUT, model.inputs)
    pieces = np.split(values, np.cumsum(list(map(len, samples)))[:-1])
    targets = {target.name for target in model.targets}
    found = (
        drift(model.drift_reference, piece, model.inputs, len(run))
        for piece, run in zip(pieces, runs, strict=True)
    )
    return [[column for column in each if column["column"] not in targets] for each in found]


def _scored(log: PredictionLog, rows: Ints, model: Model) -> tuple[Scored | None, Ints]:
    """The answers as they were given, for those of `rows` that have a label of this model's."""
    if not (len(rows) and model.targets):
        return None, rows[:0]
    answers = log.take(rows)
    actual = read_columns(log.labels_of(rows), ACTUAL, model.targets).clip(-LARGEST, LARGEST)
    task = task_of("classification" if model.classes else "regression", model.targets)
    usable = (answers["task"].to_numpy() == task) & ~np.isnan(actual).all(axis=1)
    if not usable.any():
        return None, rows[:0]
    answers, actual = answers.filter(usable), actual[usable]
    if classes := model.classes:
        index = classes.index(actual[:, 0])
        chosen = classes.index(_as_target(answers["prediction"], model.targets[0]))
        width = max(index.max() + 1, chosen.max() + 1, len(classes.labels))
        chances = np.zeros((len(index), width))
        named = _numbers(answers, [f"probability_{label}" for label in classes.labels])
        chances[:, : len(classes.labels)] = np.nan_to_num(named)
        return Scored(np.eye(width)[index], chances, chosen), rows[usable]
    ends = [f"_{target.name}" for target in model.targets] if len(model.targets) > 1 else [""]
    outputs, low, high = (
        _numbers(answers, [part + end for end in ends]) for part in ("prediction", "low", "high")
    )
    return Scored(actual, outputs, intervals=np.stack([low, high], axis=-1)), rows[usable]


def _as_target(labels: pa.ChunkedArray, target: Column) -> Floats:
    return read_columns(pa.table({target.name: labels}), "", [target])[:, 0]


def _numbers(table: pa.Table, names: list[str]) -> Floats:
    return read_columns(table, "", [Column(name, "number") for name in names])


def _iso(moment: pd.Timestamp) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%S}Z"
