"""The model file: a joblib dump of built-in types alone, with arrays as .npy bytes.

It names no class, so it outlives refactors, and it is read by an unpickler that refuses every
global, so it cannot run code. A part is a pair (tag, fields); the tags below are the format.
A column is ("column", its fields as JSON).
"""

import io
import json
import pickle
from dataclasses import fields
from functools import cache
from typing import Any, NoReturn

import numpy as np

from fewdim.errors import ModelFileError
from fewdim.runtime import operations
from fewdim.runtime.classes import Classes
from fewdim.runtime.encoder import Encoder
from fewdim.runtime.ensemble import Member
from fewdim.runtime.imputer import Imputer, MissingVariance
from fewdim.runtime.intervals import Intervals
from fewdim.runtime.lags import LagFeatures
from fewdim.runtime.model import DriftReference, Model
from fewdim.runtime.monitor import Monitor
from fewdim.schema.columns import Column
from fewdim.schema.time_column import TimeColumn

FORMAT = 1

PARTS: dict[str, Any] = {
    "model": Model,
    "window": LagFeatures,
    "clock": TimeColumn,
    "encoder": Encoder,
    "imputer": Imputer,
    "member": Member,
    "classes": Classes,
    "intervals": Intervals,
    "gaps": MissingVariance,
    "monitor": Monitor,
    "reference": DriftReference,
    "activation": operations.Activation,
    "affine": operations.Affine,
    "scale": operations.Scale,
    "embedding": operations.Embedding,
    "mixture": operations.Mixture,
    "row_scale": operations.RowScale,
    "baseline": operations.Baseline,
    "filter": operations.Filter,
}
_TAGS = {kind: tag for tag, kind in PARTS.items()}


def write_model(model: Model) -> bytes:
    import joblib  # Serving only reads, and stays lighter without it.

    file = io.BytesIO()
    joblib.dump({"format": FORMAT, "model": to_plain(model)}, file, protocol=4)
    return file.getvalue()


def read_model(data: bytes) -> Model:
    try:
        plain = unpickle(data)
        number = plain["format"]
        model = from_plain(plain["model"]) if number == FORMAT else None
    except Exception as error:  # A damaged pickle can fail in any way at all.
        raise ModelFileError("This is not a whole fewdim model file. Download it again.") from error
    if not isinstance(model, Model):
        raise ModelFileError(f"The model file has format {number!r}. Upgrade fewdim to read it.")
    return model


def to_plain(whole: Any) -> Any:
    # Members often share a reducer. Equal arrays become one object, which a pickle holds once.
    written: dict[bytes, bytes] = {}

    def convert(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            file = io.BytesIO()
            np.save(file, value, allow_pickle=False)
            data = file.getvalue()
            return written.setdefault(data, data)
        if isinstance(value, Column):
            return "column", json.dumps(vars(value))  # joblib is slow over many small objects.
        if type(value) in _TAGS:
            return _TAGS[type(value)], {
                f.name: convert(getattr(value, f.name)) for f in fields(value)
            }
        if isinstance(value, list | tuple):
            return list(map(convert, value))
        if isinstance(value, dict):
            return {key: convert(item) for key, item in value.items()}
        return value.item() if isinstance(value, np.generic) else value

    return convert(whole)


def from_plain(whole: Any) -> Any:
    array = cache(lambda data: np.load(io.BytesIO(data), allow_pickle=False))

    def convert(value: Any) -> Any:
        match value:
            case bytes():
                return array(value)
            case tuple(("column", text)):
                return Column.from_plain(json.loads(text))
            case tuple((tag, parts)):
                return PARTS[tag](**convert(parts))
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
    return _DataOnly(io.BytesIO(data)).load()
