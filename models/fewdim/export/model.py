"""The members' sum and the answer made of it, as `fewdim.runtime` computes them."""

from functools import reduce
from operator import add

import numpy as np

from fewdim.errors import InputError
from fewdim.export.encoding import encode, look_back, read_cells, shared_doubt
from fewdim.export.graph import Graph, Tensor, side_by_side
from fewdim.export.operations import translate
from fewdim.runtime.classes import Classes
from fewdim.runtime.imputer import MissingVariance
from fewdim.runtime.intervals import MOST_WIDENING, Intervals
from fewdim.runtime.monitor import Monitor
from fewdim.runtime.predictor import Predictor


def translate_model(predictor: Predictor) -> bytes:
    model, description = predictor.model, predictor.description
    graph = Graph([column.name for column in model.inputs])
    features = look_back(model.lag_features, read_cells(graph, model.inputs))
    encoded, width = encode(model.encoder, features), len(model.encoder.features)
    rows = "answered_rows" if predictor.history else "rows"
    novelty = _novelty(model.monitor, encoded, width) if model.monitor else None
    if model.members:
        parts = (translate(m.operations, encoded, width) * [m.weight] for m in model.members)
        raw = reduce(add, parts)
        if model.classes:
            _classify(model.classes, raw, rows)
        if model.intervals:
            added = _added(model.missing_variance, features) if model.missing_variance else None
            _regress(model.intervals, raw, novelty, added, rows)
    if model.monitor and novelty:
        missing = features("IsNaN").cast(float)("ReduceMean", [1], keepdims=0)
        unusual = (novelty > 1.0) | (missing > model.monitor.most_missing)
        graph.output("unusual", unusual, bool, [rows])
    if count := description["reducer"].get("components"):
        graph.output("components", translate(model.reducer, encoded, width), float, [rows, count])
    return graph.file(
        {
            "classes": model.classes and model.classes.labels,
            "targets": description["targets"],
            "level": model.intervals and model.intervals.level,
            "history": predictor.history,
        }
    )


def _classify(classes: Classes, raw: Tensor, rows: str) -> None:
    graph, labels = raw.graph, np.array(classes.labels)
    powers = (raw + 1e-15)("Pow", classes.sharpness)
    if classes.odds is not None:
        powers = powers * classes.odds
    ranked = probabilities = powers / powers.sum(1, keepdims=True)
    if classes.threshold is not None:
        # The positive class moves above every other, or below.
        push = np.where(np.arange(len(labels)) == classes.positive, 2.0, 0.0)
        reached = probabilities.take([classes.positive]) >= classes.threshold
        ranked += reached("Where", push, -push)
    chosen = graph.constant(labels)("Gather", ranked("ArgMax", axis=1, keepdims=0))
    graph.output("predictions", chosen, labels.dtype, [rows])
    graph.output("probabilities", probabilities, float, [rows, len(labels)])


def _regress(
    intervals: Intervals, raw: Tensor, novelty: Tensor | None, added: Tensor | None, rows: str
) -> None:
    predictions, count = (raw + intervals.offset)("Max", intervals.floor), len(intervals.offset)
    spread = _spread(intervals, predictions)
    if novelty:
        widening = (novelty / intervals.widening_from)("Max", 1.0)("Sqrt")
        spread *= widening("Min", MOST_WIDENING).rows_of(1)
    if added:
        spread = (spread * spread + added)("Sqrt")
    half = spread * intervals.quantile(intervals.level)
    low = (predictions - half)("Max", intervals.floor)
    ends = side_by_side([end.rows_of(count, 1) for end in (low, predictions + half)], axis=2)
    shape = [count] if count > 1 else []
    raw.graph.output("predictions", predictions.rows_of(*shape), float, [rows, *shape])
    raw.graph.output("intervals", ends.rows_of(*shape, 2), float, [rows, *shape, 2])


def _spread(intervals: Intervals, predictions: Tensor) -> Tensor:
    """Linear interpolation as a sum of ramps, each of which ends at its knot."""
    knots = intervals.knots
    spans = np.diff(knots, axis=0, prepend=knots[:1])
    rises = np.diff(intervals.spreads, axis=0, prepend=intervals.spreads[:1])
    beyond = predictions.rows_of(1, knots.shape[1]) - knots
    # Where knots coincide the ramp is a step.
    ramps = (beyond / np.maximum(spans, 1e-300) + 1.0)("Clip", 0.0, 1.0)
    return (ramps * rises).sum(1) + intervals.spreads[:1]


def _added(gaps: MissingVariance, features: Tensor) -> Tensor:
    unknown = (features >= gaps.lowest)("Not").cast(float)
    together = features.graph.constant(gaps.together)("Gather", unknown.sum(1).cast(np.int64))
    added = unknown @ gaps.each + together
    imputer, slopes = gaps.imputer, gaps.slopes
    if imputer is None or slopes is None:
        return added
    numbers = unknown.take(np.flatnonzero(~gaps.coded))
    return features.graph.if_any(
        numbers,
        lambda: added + side_by_side([shared_doubt(imputer, one, numbers) for one in slopes]),
        added,
    )


def _novelty(monitor: Monitor, encoded: Tensor, width: int) -> Tensor:
    if monitor.dynamics:
        raise InputError(
            "A monitor that watches the dynamics cannot be exported. Fit it without `lags`."
        )
    x = encoded.take(np.arange(monitor.width))
    if monitor.treatment:
        x = side_by_side([x, translate(monitor.treatment, x, monitor.width)])
    x = translate([monitor.scale], x, len(monitor.axes))
    components = x @ monitor.axes
    squares = components * components
    inside, outside = (squares / monitor.variances).sum(1), (x * x).sum(1) - squares.sum(1)
    t2_limit, q_limit, *ica_limit = monitor.limits.tolist()
    novelty: Tensor = (inside / t2_limit)("Max", outside / q_limit)
    if monitor.ranges:
        low, median, high = monitor.ranges.bounds
        apart = translate(monitor.ranges.reducer, encoded, width) - median
        reach = (apart / (high - median))("Max", apart / (low - median))
        novelty = novelty("Max", (reach * reach)("ReduceMax", [1], keepdims=0) / ica_limit[0])
    return novelty
