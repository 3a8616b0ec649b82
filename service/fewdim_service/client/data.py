"""What a caller may give as a table, and how it is sent."""

import io
import os
import zipfile
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pydantic import ValidationError

from fewdim.errors import InputError
from fewdim.schema.arrow import from_series
from fewdim.tables.options import ReadOptions
from fewdim_service.schemas import Dataset

if TYPE_CHECKING:
    from pandas import DataFrame

# A frame, a file's path or content, or a folder or a list of files of spectra. Data may also be on
# the server already.
type Rows = DataFrame | str | PathLike[str] | bytes | Sequence[str | PathLike[str]]
type Data = Rows | Dataset
type Read = Mapping[str, Any] | None

_ARROW = {"content-type": "application/vnd.apache.arrow.stream"}


def source_of(rows: Rows) -> Path | bytes | pa.Table:
    if isinstance(rows, bytes | pa.Table):
        return rows
    if isinstance(rows, str | PathLike):
        path = Path(rows)
        if path.is_dir():
            return _zipped([path])
        return path if path.is_file() else path.read_bytes()  # A pipe can be read only once.
    if isinstance(rows, list | tuple) and rows and all(isinstance(r, str | PathLike) for r in rows):
        return _zipped(list(map(Path, rows))) if len(rows) > 1 else source_of(rows[0])
    if isinstance(rows, Sequence) or not hasattr(rows, "iloc") or rows.ndim != 2:
        raise InputError(f"Give a DataFrame, a file's path or bytes, not {type(rows).__name__}.")
    arrays = [
        from_series(series).dictionary_encode()
        if series.dtype == "category"
        else from_series(series)
        for _, series in rows.items()
    ]
    return pa.table(arrays, names=list(map(str, rows.columns)))


def _zipped(paths: list[Path]) -> bytes:
    """The files in the order given, with a folder's own by name and without its hidden ones."""
    files = []
    for path in (
        each.resolve() if each.is_dir() else each.parent.resolve() / each.name for each in paths
    ):
        inside = (each for each in sorted(path.rglob("*")) if each.is_file())
        shown = [f for f in inside if not any(p[0] == "." for p in f.relative_to(path).parts)]
        files += shown if path.is_dir() else [path]
    if not files:
        raise InputError(f"The folder {paths[0]} holds no file.")
    root = os.path.commonpath([file.parent for file in files])
    packing: dict[str, Any] = {"compresslevel": 1, "strict_timestamps": False}
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, **packing) as archive:
        for file in files:
            archive.write(file, file.relative_to(root))
    return content.getvalue()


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
