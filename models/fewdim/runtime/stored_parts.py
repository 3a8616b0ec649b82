"""Turns the parts of a model into built-in types and back.

A part is stored as the pair (tag, values by stored name). The tags and stored names in `PARTS` are
the file format, so classes and attributes can be renamed freely. A name that an older file lacks
takes the attribute's default, which must therefore give that file's answers.
"""

import io
import json
import pickle
import pickletools
import zlib
from functools import cache
from typing import Any, NamedTuple, NoReturn

import numpy as np

from fewdim.runtime import operations
from fewdim.runtime.background import Background
from fewdim.runtime.classes import Classes
from fewdim.runtime.drift_reference import DriftReference, TrainingWindows
from fewdim.runtime.encoder import Encoder
from fewdim.runtime.ensemble import Member
from fewdim.runtime.imputer import Imputer, MissingVariance
from fewdim.runtime.intervals import Intervals
from fewdim.runtime.lags import LagFeatures
from fewdim.runtime.model import Model
from fewdim.runtime.monitor import ComponentRanges, Dynamics, Monitor
from fewdim.runtime.training_rows import TrainingRows
from fewdim.schema.columns import Column
from fewdim.schema.time_column import TimeColumn

# Longer text, such as the description of thousands of columns, is stored compressed.
LONG_TEXT = 10_000


class Part(NamedTuple):
    kind: type
    attributes: dict[str, str]  # by stored name


def _part(kind: type, same: str, **renamed: str) -> Part:
    """`same` lists the stored names that are also the attribute's; `renamed` maps the others."""
    return Part(kind, {name: name for name in same.split()} | renamed)


PARTS = {
    "model": _part(
        Model,
        "inputs targets encoder members reducer classes intervals monitor description metrics",
        window="lag_features",
        gaps="missing_variance",
        reference="drift_reference",
        clock="time_column",
        tested="test_sample",
        background="background",
        training_rows="training_rows",
    ),
    "window": _part(LagFeatures, "sources lags"),
    "clock": _part(TimeColumn, "column steps"),
    "encoder": _part(Encoder, "numbers medians coded codes flagged imputer"),
    "imputer": _part(Imputer, "scale axes predictable"),
    "member": _part(Member, "weight operations"),
    "classes": _part(Classes, "labels cells sharpness positive threshold odds"),
    "intervals": _part(Intervals, "level knots spreads scores floor offset widening_from"),
    "gaps": _part(MissingVariance, "coded each together imputer slopes"),
    "background": _part(Background, "mean deviations"),
    "training_rows": _part(
        TrainingRows, "fingerprints known_share test_rows test_fingerprints test_outputs test_folds"
    ),
    "monitor": _part(
        Monitor,
        "scale axes variances limits most_missing treatment "
        "false_alarms novelty_by_rate dynamics ranges",
    ),
    "dynamics": _part(Dynamics, "coefficients whitening smoothing usual"),
    "ranges": _part(ComponentRanges, "reducer bounds"),
    "reference": _part(DriftReference, "edges shares rows windows"),
    "windows": _part(TrainingWindows, "centre spread lengths limits"),
    "activation": _part(operations.Activation, "name"),
    "affine": _part(operations.Affine, "weight bias"),
    "scale": _part(operations.Scale, "weight bias"),
    "select": _part(operations.Select, "columns"),
    "embedding": _part(operations.Embedding, "knots"),
    "mixture": _part(operations.Mixture, "offset linear quadratic full slopes levels"),
    "kernel": _part(operations.KernelSum, "centres coefficients gaussian"),
    "row_scale": _part(operations.RowScale, "columns"),
    "scatter": _part(operations.ScatterCorrection, "columns reference"),
    "baseline": _part(operations.Baseline, "columns curves"),
    "filter": _part(operations.Filter, "columns neighbours taps"),
}
_TAGS = {part.kind: tag for tag, part in PARTS.items()}


def to_plain(whole: Any) -> Any:
    # Members often share a step. Equal arrays become one object, which a pickle holds once.
    written: dict[bytes, bytes] = {}

    def convert(value: Any) -> Any:
        if tag := _TAGS.get(type(value)):
            names = PARTS[tag].attributes.items()
            return tag, {name: convert(getattr(value, attribute)) for name, attribute in names}
        match value:
            case np.ndarray():
                file = io.BytesIO()
                np.save(file, value, allow_pickle=False)
                data = file.getvalue()
                return written.setdefault(data, data)
            case np.generic():
                return value.item()
            case Column():
                return "column", json.dumps(value.to_plain())
            case [Column(), *_]:  # joblib is slow over many small objects.
                return "columns", convert(json.dumps(list(map(Column.to_plain, value))))
            case str() if len(value) > LONG_TEXT:
                return "text", zlib.compress(value.encode(), 1)
            case list() | tuple():
                return list(map(convert, value))
            case dict():
                return {key: convert(item) for key, item in value.items()}
        return value

    return convert(whole)


def from_plain(whole: Any) -> Any:
    array = cache(lambda data: np.load(io.BytesIO(data), allow_pickle=False))

    def convert(value: Any) -> Any:
        match value:
            case bytes():
                return array(value)
            case tuple(("column", text)):
                return Column.from_plain(json.loads(text))
            case tuple(("columns", text)):
                return list(map(Column.from_plain, json.loads(convert(text))))
            case tuple(("text", data)):
                return zlib.decompress(data).decode()
            case tuple((tag, stored)):
                kind, attributes = PARTS[tag]
                return kind(**{attributes[name]: convert(item) for name, item in stored.items()})
            case list():
                return list(map(convert, value))
            case dict():
                return {key: convert(item) for key, item in value.items()}
        return value

    return convert(whole)


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"the file asks for {module}.{name}")


def unpickle(data: bytes) -> Any:
    """Reads built-in types, and refuses anything that could run code."""
    # These make the unpickler reserve as much memory as their argument says. We never write one.
    if any(code.name.endswith("PUT") for code, _, _ in pickletools.genops(data)):
        raise pickle.UnpicklingError("the file numbers its own objects")
    return _DataOnly(io.BytesIO(data)).load()
