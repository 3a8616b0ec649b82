"""What a caller may give as a table, and how it is sent."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pyarrow as pa
from pydantic import ValidationError

from fewdim.errors import InputError
from fewdim.schema.arrow import from_series
from fewdim.tables.options import ReadOptions
from fewdim_service.schemas import Dataset

if TYPE_CHECKING:
    from pandas import DataFrame

# A frame, a file's path or a file's content. Data may also be on the server already.
Rows: TypeAlias = "DataFrame | str | PathLike[str] | bytes"
Data: TypeAlias = "Rows | Dataset"
Read: TypeAlias = Mapping[str, Any] | None

_ARROW = {"content-type": "application/vnd.apache.arrow.stream"}


def source_of(rows: Rows) -> Path | bytes | pa.Table:
    if isinstance(rows, bytes | pa.Table):
        return rows
    if isinstance(rows, str | PathLike):
        path = Path(rows)
        return path if path.is_file() else path.read_bytes()  # A pipe can be read only once.
    if not hasattr(rows, "iloc") or rows.ndim != 2:
        raise InputError(f"Give a DataFrame, a file's path or bytes, not {type(rows).__name__}.")
    arrays = [
        from_series(series).dictionary_encode()
        if series.dtype == "category"
        else from_series(series)
        for _, series in rows.items()
    ]
    return pa.table(arrays, names=list(map(str, rows.columns)))


def body_of(source: Path | bytes | pa.Table) -> dict[str, Any]:
    """As arguments for a request."""
    if isinstance(source, Path | bytes):
        return {"content": source}
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, source.schema) as writer:
        writer.write_table(source)
    return {"content": bytes(sink.getvalue()), "headers": _ARROW}


def read_options(read: Read) -> ReadOptions:
    try:
        return ReadOptions(**read or {})
    except ValidationError as error:
        mistake = error.errors()[0]
        name, cause = mistake["loc"][0], mistake["msg"].removeprefix("Value error, ")
        if name not in ReadOptions.model_fields:
            cause = f"the options are {', '.join(ReadOptions.model_fields)}"
        raise InputError(f"The read option {name!r} is wrong: {cause}.") from None


def query_of(read: Read, **more: Any) -> dict[str, Any]:
    given = {name: value for name, value in more.items() if value is not None}
    return read_options(read).model_dump(exclude_defaults=True) | given
