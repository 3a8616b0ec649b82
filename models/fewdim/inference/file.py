"""The model file: a joblib dump of built-in types alone, with arrays as .npy bytes.

It names no class, so it outlives refactors, and it is read by an unpickler that refuses every
global, so it cannot run code. A part is a pair (tag, fields); the tags below are the format.
"""

import io
import pickle
from dataclasses import fields
from typing import Any, NoReturn

import numpy as np

from fewdim.errors import ModelFileError
from fewdim.inference import blocks, operations
from fewdim.inference.ensemble import Member
from fewdim.inference.model import Model, Reference
from fewdim.tables.encoding import Encoder, Window
from fewdim.tables.schema import Column

FORMAT = 1

PARTS: dict[str, Any] = {
    "model": Model,
    "column": Column,
    "window": Window,
    "encoder": Encoder,
    "member": Member,
    "classes": blocks.Classes,
    "intervals": blocks.Intervals,
    "monitor": blocks.Monitor,
    "reference": Reference,
    "activation": operations.Activation,
    "affine": operations.Affine,
    "scale": operations.Scale,
    "embedding": operations.Embedding,
    "mixture": operations.Mixture,
    "row_scale": operations.RowScale,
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


def to_plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        file = io.BytesIO()
        np.save(file, value, allow_pickle=False)
        return file.getvalue()
    if type(value) in _TAGS:
        parts = {field.name: to_plain(getattr(value, field.name)) for field in fields(value)}
        return _TAGS[type(value)], parts
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    return value.item() if isinstance(value, np.generic) else value


def from_plain(value: Any) -> Any:
    if isinstance(value, bytes):
        return np.load(io.BytesIO(value), allow_pickle=False)
    if isinstance(value, tuple):
        tag, parts = value
        return Column.from_plain(parts) if tag == "column" else PARTS[tag](**from_plain(parts))
    if isinstance(value, list):
        return [from_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: from_plain(item) for key, item in value.items()}
    return value


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"the file asks for {module}.{name}")


def unpickle(data: bytes) -> Any:
    return _DataOnly(io.BytesIO(data)).load()
