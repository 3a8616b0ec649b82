"""From one input for each column to the encoded row, as `fewdim.tables` does it."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from fewdim.arrays import LARGEST, Floats
from fewdim.export.graph import Graph, Tensor, side_by_side
from fewdim.runtime.encoder import Encoder
from fewdim.runtime.imputer import STEPS, TINY, Imputer
from fewdim.runtime.lags import LagFeatures
from fewdim.schema.cell import BLANKS, BOOLEANS, cell_reader, to_text
from fewdim.schema.columns import UNSEEN, Column


def read_cells(graph: Graph, columns: Sequence[Column]) -> Tensor:
    inputs = []
    for column in columns:
        cells = graph.input(column.name, str if column.coded else float, ["rows", 1])
        inputs.append(_codes(cells, column) if column.coded else cells)
    values = side_by_side(inputs)
    missing = values("Abs") > np.finfo(float).max
    for k in range(max(len(column.sentinels) for column in columns)):
        sentinels = [c.sentinels[k] if k < len(c.sentinels) else np.nan for c in columns]
        missing |= values("Equal", np.array(sentinels, float))
    return missing("Where", np.nan, values)


def _codes(cells: Tensor, column: Column) -> Tensor:
    """ONNX cannot fold text as the reader does, so it gets the reader's code for each spelling."""
    words = {*map(to_text, column.categories), *BLANKS, *column.markers, *BOOLEANS, "0", "1"}
    spellings = sorted({s for w in words for s in (w, w.lower(), w.upper(), w.title())})
    return cells(
        "LabelEncoder",
        domain="ai.onnx.ml",
        keys_strings=spellings,
        values_floats=list(map(cell_reader(column), spellings)),
        default_float=UNSEEN,
    ).cast(float)


def look_back(window: LagFeatures, values: Tensor) -> Tensor:
    if not window.history:
        return values
    count, reach = values("Shape")("Gather", 0), window.history
    every, rows = (
        values.graph.apply("Range", first, count, 1)("Unsqueeze", [1]) for first in (0, reach)
    )
    # ONNX has no running maximum, but pooling over the history finds the latest reading too.
    filled = values("IsNaN")("Where", -1.0, every.cast(float))("Transpose")("Unsqueeze", [0])
    # It is padded by one more than it needs, as pooling refuses to give no rows.
    pooled = filled("Pad", [0, 0, reach + 1, 0, 0, 0], -1.0)("MaxPool", kernel_shape=[reach + 1])
    latest = pooled("Squeeze", [0])("Transpose").cast(np.int64).take(window.sources)
    held = latest("GatherElements", rows - window.lags + 1, axis=0)("Max", rows - reach)
    read = values.graph.apply("Where", window.lagged, held, rows - window.lags)
    return values.take(window.sources)("GatherElements", read, axis=0)


def encode(encoder: Encoder, features: Tensor) -> Tensor:
    parts = []
    if len(encoder.numbers):
        numbers = features.take(encoder.numbers)
        gaps = numbers("IsNaN")
        filled = gaps("Where", encoder.medians, numbers)("Clip", -LARGEST, LARGEST)
        if encoder.imputer:
            impute = partial(_impute, encoder.imputer, filled, gaps.cast(float))
            filled = features.graph.if_any(gaps, impute, filled)
        parts.append(filled)
    if len(encoder.coded):
        parts.append(features.take(encoder.coded)("Equal", encoder.codes).cast(float))
    if len(encoder.flagged):
        parts.append(features.take(encoder.flagged)("IsNaN").cast(float))
    return side_by_side(parts)


def _impute(imputer: Imputer, filled: Tensor, gaps: Tensor) -> Tensor:
    scale = imputer.scale
    moved = _solve(imputer, _precision(imputer, filled * scale.weight + scale.bias)("Neg"), gaps)
    estimated = filled + moved / scale.weight * imputer.predictable.astype(float)
    return estimated("Clip", -LARGEST, LARGEST)


def shared_doubt(imputer: Imputer, slopes: Floats, gaps: Tensor) -> Tensor:
    beyond = _solve(imputer, gaps * slopes, gaps) - slopes / imputer.diagonal
    return (gaps * slopes * beyond).sum(1, keepdims=True)("Max", 0.0)


def _precision(imputer: Imputer, x: Tensor) -> Tensor:
    return x - x @ imputer.axes @ imputer.axes.T


def _solve(imputer: Imputer, right: Tensor, gaps: Tensor) -> Tensor:
    residual = right * gaps
    direction, moved = residual / imputer.diagonal, gaps * 0.0
    size = (residual * direction).sum(1, keepdims=True)
    enough = size * imputer.tolerance
    for _ in range(STEPS):
        is_open, pull = (size > enough).cast(float), _precision(imputer, direction) * gaps
        length = size / ((direction * pull).sum(1, keepdims=True) + TINY) * is_open
        moved += length * direction
        residual -= length * pull
        descent, before = residual / imputer.diagonal, size
        size = (residual * descent).sum(1, keepdims=True)
        direction = descent + direction * (size / (before + TINY) * is_open)
    return moved
