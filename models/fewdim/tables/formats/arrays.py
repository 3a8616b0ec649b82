"""MATLAB and NumPy files, which hold arrays by name. Nothing in them is unpickled."""

import io
import math
import zlib
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from fewdim.errors import InputError
from fewdim.findings import finding
from fewdim.schema.arrow import simplify
from fewdim.schema.cell import listed
from fewdim.schema.spectra import is_axis
from fewdim.tables.formats.base import FileFormat
from fewdim.tables.formats.packing import CHUNK, UNPACKED, File, damage_named
from fewdim.tables.grid import Grid, ReadRequest
from fewdim.tables.layout.transposition import SAMPLE
from fewdim.tables.options import Limits

Arrays = dict[str, NDArray[Any]]

# Where a MATLAB variable's type and its content begin, once SciPy has given it a file of its own.
_TYPE, _CONTENT = slice(128, 132), 136
_COMPRESSED = (b"\x0f\0\0\0", b"\0\0\0\x0f")


def parse_matlab(data: bytes, request: ReadRequest) -> Grid:
    from scipy.io import matlab

    with damage_named("MATLAB"):
        declared = sum(math.prod(shape) for _, shape, _ in matlab.whosmat(io.BytesIO(data)))
        request.limits.check_bytes(8 * declared, UNPACKED)
        size = 0
        for _, variable in matlab.varmats_from_mat(io.BytesIO(data)):
            for count in _unpacked_sizes(variable.getvalue()):
                request.limits.check_bytes(size := size + count, UNPACKED)
        variables = matlab.loadmat(io.BytesIO(data))
        arrays = {k: v for name, value in variables.items() for k, v in _fields(name, value)}
        return _grid(arrays, request)


def _unpacked_sizes(variable: bytes) -> Iterator[int]:
    stream, rest = zlib.decompressobj(), variable[_CONTENT:]
    while variable[_TYPE] in _COMPRESSED and (chunk := stream.decompress(rest, CHUNK)):
        yield len(chunk)
        rest = stream.unconsumed_tail


def _fields(name: str, value: Any) -> Iterator[tuple[str, NDArray[Any]]]:
    """The arrays of numbers and of text in a variable, by MATLAB's names: data.X."""
    if not isinstance(value, np.ndarray) or not value.size or name.startswith("__"):
        return
    if value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _fields(f"{name}.{field}", value[field].flat[0])
    elif value.dtype.kind == "O":
        if all(cell.dtype.kind == "U" and cell.size < 2 for cell in value.flat):
            texts = np.array(["".join(cell.flat) for cell in value.flat])
            yield name, texts.reshape(value.shape)
        else:
            for number, cell in enumerate(value.T.flat, 1):
                yield from _fields(f"{name}{{{number}}}", cell)
    elif value.dtype.kind in "biufU":
        yield name, np.asarray(value)


def parse_numpy(data: bytes, request: ReadRequest) -> Grid:
    array = _load(data, request.limits)
    if array.dtype.names:
        return Grid(list(array.dtype.names), [_column(array[f]) for f in array.dtype.names])
    # To a model with several inputs, a lone vector is one row.
    return _grid(
        {"": array[None] if array.ndim == 1 and len(request.expected) > 1 else array}, request
    )


def holds_arrays(files: Sequence[File]) -> bool:
    """Whether an archive is an .npz file, and no set of two-column spectra."""
    if len(files) < 2 or not all(NUMPY.recognises(file.data) for file in files):
        return False
    return any(_header(file.data)[0][1:] != (2,) for file in files)


def parse_arrays(files: Sequence[File], request: ReadRequest) -> Grid:
    grid = _grid(
        {PurePosixPath(f.name).stem: _load(f.data, request.limits) for f in files}, request
    )
    grid.read["format"] = NUMPY.name
    return grid


def _header(data: bytes) -> tuple[tuple[int, ...], np.dtype[Any]]:
    with damage_named("NumPy"):
        file, format = io.BytesIO(data), np.lib.format
        is_first = format.read_magic(file) == (1, 0)
        shape, _, kind = (
            format.read_array_header_1_0 if is_first else format.read_array_header_2_0
        )(file)
    return shape, kind


def _load(data: bytes, limits: Limits) -> NDArray[Any]:
    shape, kind = _header(data)
    if kind.hasobject:
        raise InputError(
            "The NumPy file holds pickled Python objects, which could run code, so fewdim does "
            "not read it. Save an array of numbers, or the table as Parquet."
        )
    limits.check_bytes(math.prod(shape) * max(kind.itemsize, 8), UNPACKED)
    with damage_named("NumPy"):
        if math.prod(shape) * kind.itemsize > len(data):
            raise ValueError(f"it is too short for its shape {shape}")
        return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)


def _grid(arrays: Arrays, request: ReadRequest) -> Grid:
    """One matrix. Vectors that fit its rows are columns, and one that fits its width names it."""
    options = request.options
    vectors = {k: a.ravel() for k, a in arrays.items() if a.size > 1 and a.size in a.shape}
    chosen = _chosen(arrays, options.sheet)
    if arrays[chosen].ndim == 1 or (len(arrays) > 1 and chosen in vectors):
        return _of_vectors(vectors or arrays, arrays[chosen].size, request)
    matrix = arrays[chosen].T if options.transpose else arrays[chosen]
    rows, width = matrix.shape
    request.limits.check_shape(rows, width)
    axis = next((k for k, v in vectors.items() if len(v) == width and _are_names(v, rows)), None)
    beside = [k for k, v in vectors.items() if len(v) == rows and k not in (axis, chosen)]
    columns = {_shared_name(name, chosen, vectors): vectors[name] for name in beside}
    # A narrow matrix with the same rows holds the reference values.
    for name, other in arrays.items():
        is_narrow = other.ndim == 2 and len(other) == rows and 2 * other.shape[1] < width
        if is_narrow and rows > 1 and name not in vectors:
            columns |= {f"{name}_{number}": each for number, each in enumerate(other.T, 1)}
            beside.append(name)
    names = [""] * width if axis is None else list(map(_as_name, vectors[axis].tolist()))
    grid = Grid([*columns, *names], list(map(_column, [*columns.values(), *matrix.T])))
    grid.read = {"transpose": True} if options.transpose else {}
    if len(arrays) > 1:
        grid.read["sheet"] = chosen
        message = f"The table is the array {chosen!r}"
        message += f", with the names in {axis!r}" if axis else ""
        message += f", after the columns {listed(columns)}." if columns else "."
        if unused := {k: a for k, a in arrays.items() if k not in (chosen, axis, *beside)}:
            message += f" The option 'sheet' can name another: {_described(unused)}."
        grid.findings.append(finding("arrays_combined", message))
    return grid


def _chosen(arrays: Arrays, sheet: str | None) -> str:
    """The array that `sheet` names, or else the largest one of numbers."""
    usable = {k: a for k, a in arrays.items() if a.ndim in (1, 2) and a.dtype.kind in "biufUSM"}
    usable = {name: array for name, array in usable.items() if array.size}
    if not usable:
        raise InputError(
            f"The file has no real array of one or two dimensions: {_described(arrays) or 'none'}. "
            "Save a matrix with a row for each sample. In MATLAB, table2array makes one."
        )
    if sheet is None:
        return max(usable, key=lambda k: (usable[k].dtype.kind in "biuf", usable[k].size))
    if sheet not in usable:
        raise InputError(f"The file has no matrix {sheet!r}, only {_described(usable)}.")
    return sheet


def _of_vectors(vectors: Arrays, length: int, request: ReadRequest) -> Grid:
    """A column for each vector of that length, or if transposed a row."""
    kept = {name: vector for name, vector in vectors.items() if vector.size == length}
    if request.options.transpose:
        request.limits.check_shape(len(kept), length)
        columns = [np.array(list(kept)), *np.column_stack(list(kept.values()))]
        grid = Grid([SAMPLE, *[""] * length], list(map(_column, columns)), {"transpose": True})
        grid.declared = {0: "text"}
    else:
        grid = Grid(list(kept), list(map(_column, kept.values())))
    if others := {name: vector for name, vector in vectors.items() if name not in kept}:
        message = f"Left out arrays of other lengths: {_described(others)}. 'sheet' can name one."
        grid.findings.append(finding("arrays_combined", message))
    return grid


def _are_names(vector: NDArray[Any], rows: int) -> bool:
    """Beside a square matrix, only an axis is plainly meant for the columns."""
    if vector.dtype.kind in "iuf":
        return is_axis(vector.astype(float)) and (len(vector) != rows or vector.min() > 1)
    return len(np.unique(vector)) == len(vector) != rows


def _shared_name(name: str, matrix: str, vectors: Arrays) -> str:
    """Y for both Calibration_Y and Validation_Y, so that a model of the one can score the other."""
    start, end = _common_start(name, matrix), _common_start(name[::-1], matrix[::-1])[::-1]
    others = [other for other, v in vectors.items() if len(v) != len(vectors[name])]
    for core, is_twin in (
        (name.removeprefix(start), str.endswith),
        (name.removesuffix(end), str.startswith),
    ):
        if core not in ("", name) and core not in vectors and any(is_twin(o, core) for o in others):
            return core
    return name


def _common_start(first: str, second: str) -> str:
    return "".join(
        a for a, _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))
    )


def _as_name(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.7g}"
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def _column(values: NDArray[Any]) -> pa.ChunkedArray:
    if values.ndim != 1 or values.dtype.kind not in "biufUSM":
        raise InputError(
            f"A column cannot hold values of the type {values.dtype}{values.shape[1:]}."
        )
    if values.dtype.kind in "US":
        return pa.chunked_array([[_as_name(cell).strip() for cell in values.tolist()]], pa.string())
    kind = {"f": np.dtype(float), "M": np.dtype("datetime64[us]")}.get(values.dtype.kind)
    native = values.astype(kind or values.dtype.newbyteorder("="))
    return simplify(pa.chunked_array([pa.array(native, from_pandas=True)]))


def _described(arrays: Arrays) -> str:
    shown = [f"{name!r} ({' x '.join(map(str, array.shape))})" for name, array in arrays.items()]
    return ", ".join(shown[:10]) + (", and more" if len(shown) > 10 else "")


MATLAB = FileFormat("matlab", rb"MATLAB 5\.0 MAT-file", parse_matlab, transposes=True)
NUMPY = FileFormat("numpy", rb"\x93NUMPY", parse_numpy, transposes=True)
