"""One module for each file format. To add one, write its `FileFormat` and list it here."""

from fewdim.findings import finding
from fewdim.tables.formats.arff import ARFF
from fewdim.tables.formats.arrays import MATLAB, NUMPY, holds_arrays, parse_arrays
from fewdim.tables.formats.base import FileFormat
from fewdim.tables.formats.columnar import ARROW, PARQUET
from fewdim.tables.formats.delimited import CSV
from fewdim.tables.formats.instruments.files import instrument_format, parse_files, turned_for_model
from fewdim.tables.formats.packing import File, to_utf8, unpack
from fewdim.tables.formats.records import JSON
from fewdim.tables.formats.unreadable import refuse_if_known
from fewdim.tables.formats.workbook import EXCEL
from fewdim.tables.grid import Grid, ReadRequest
from fewdim.tables.layout.transposition import as_it_stands, transposed

# The first to recognise a file reads it.
FORMATS = (ARROW, EXCEL, PARQUET, MATLAB, NUMPY, ARFF, JSON, CSV)

_UNICODE = ("ascii", "utf")


def parse(data: bytes, request: ReadRequest, name: str = "") -> Grid:
    """The cells of a file in any format, found from its content. `name` is the file's own."""
    files, read = unpack(File(name, data), request.limits)
    if holds_arrays(files):
        grid = parse_arrays(files, request)
    elif len(files) > 1 or instrument_format(files[0], request):
        grid = parse_files(files, request, _parse_table)
    else:
        grid = turned_for_model(_parse_table(files[0], request), files[0], request)
    grid.read = {"format": grid.read["format"]} | read | grid.read
    request.limits.check_shape(len(grid), len(grid.names))
    return grid


def _parse_table(file: File, request: ReadRequest) -> Grid:
    data, read = file.data, {}
    if not request.options.format:
        refuse_if_known(data, file.name)
    format = _format_of(data, request)
    if format.is_text:
        data, read["encoding"] = to_utf8(data, request.options.encoding)
        if not request.options.format:
            refuse_if_known(data)  # Markup shows only now if it was UTF-16.
        format = _format_of(data, request)
    if request.options.transpose and not format.transposes:
        grid = transposed(format.parse(data, as_it_stands(request)), request)
    else:
        grid = format.parse(data, request)
    grid.read = {"format": format.name} | read | grid.read
    if not request.options.encoding and not read.get("encoding", "utf").startswith(_UNICODE):
        message = f"The text is read as {read['encoding']}. If letters look wrong, set 'encoding'."
        grid.findings.append(finding("encoding_guessed", message))
    return grid


def _format_of(data: bytes, request: ReadRequest) -> FileFormat:
    name = request.options.format
    return next(each for each in FORMATS if (each.name == name if name else each.recognises(data)))
