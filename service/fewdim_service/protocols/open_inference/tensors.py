"""The Open Inference Protocol's tensors, as JSON or as bytes after the JSON."""

import math
from collections.abc import Sequence
from contextlib import suppress
from io import BytesIO
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from fewdim.errors import InputError
from fewdim.schema.columns import Label

_DTYPES: dict[str, np.dtype[Any]] = {
    "BOOL": np.dtype(bool),
    **{f"UINT{8 * size}": np.dtype(f"<u{size}") for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": np.dtype(f"<i{size}") for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": np.dtype(f"<f{size}") for size in (2, 4, 8)},
    "BYTES": np.dtype(object),
}
_LENGTH_BYTES = 4

Size = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class InputParameters(msgspec.Struct, frozen=True):
    binary_data_size: Size | None = None
    content_type: str | None = None


class Input(msgspec.Struct):
    name: str
    shape: Annotated[list[Size], msgspec.Meta(min_length=1, max_length=2)]
    datatype: str
    parameters: InputParameters | None = None
    data: list[Any] | None = None


def decode(tensor: Input, binary: BytesIO) -> NDArray[Any]:
    """A binary tensor takes its bytes from `binary`."""
    parameters, count = tensor.parameters or InputParameters(), math.prod(tensor.shape)
    try:
        if tensor.datatype not in _DTYPES:
            raise ValueError(f"its datatype must be one of {', '.join(_DTYPES)}")
        if parameters.binary_data_size is None:
            values = _from_json(tensor)
        else:
            values = _from_bytes(binary, parameters.binary_data_size, tensor.datatype, count)
        if values.size != count:
            raise ValueError(f"it has {values.size:,} values and its shape is {tensor.shape}")
        if parameters.content_type == "pd_json":  # MLServer's form for a column of mixed types.
            values = np.fromiter(map(msgspec.json.decode, values.flat), object)
    except (ValueError, TypeError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f"The input {tensor.name!r} cannot be read: {error}.") from None
    return values.reshape(tensor.shape)


def encode(values: NDArray[Any], datatype: str, *, as_bytes: bool) -> bytes | list[Any]:
    if datatype != "BYTES":
        numbers = values.astype(_DTYPES[datatype], copy=False)
        return numbers.tobytes() if as_bytes else list(numbers.ravel().tolist())
    texts = ["" if label is None else str(label) for label in values.flat]
    if not as_bytes:
        return texts
    encoded = (text.encode() for text in texts)
    return b"".join(len(text).to_bytes(_LENGTH_BYTES, "little") + text for text in encoded)


def datatype_of(labels: Sequence[Label]) -> str:
    kinds = set(map(type, labels))
    if str in kinds:
        return "BYTES"
    return "BOOL" if kinds == {bool} else "INT64" if kinds == {int} else "FP64"


def _from_json(tensor: Input) -> NDArray[Any]:
    if tensor.data is None:
        raise ValueError("it has neither data nor parameters.binary_data_size")
    if tensor.datatype.startswith("FP"):
        # On a bad cell the row reader goes on to name its row and column.
        with suppress(ValueError, TypeError, OverflowError):
            return np.asarray(tensor.data, np.float64)
    return np.array(tensor.data, object)


def _from_bytes(binary: BytesIO, size: int, datatype: str, count: int) -> NDArray[Any]:
    content = _take(binary, size)
    if datatype != "BYTES":
        return np.frombuffer(content, _DTYPES[datatype])
    stream = BytesIO(content)
    lengths = (int.from_bytes(_take(stream, _LENGTH_BYTES), "little") for _ in range(count))
    texts = [_take(stream, length).decode() for length in lengths]
    if stream.tell() < size:
        raise ValueError("it has more values than its shape")
    return np.array(texts, object)


def _take(stream: BytesIO, size: int) -> bytes:
    if len(content := stream.read(size)) < size:
        raise ValueError("its bytes end too soon")
    return content
