"""Files of spectra as a table with a row for each spectrum."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa

from fewdim.errors import InputError, LimitError
from fewdim.findings import Finding, finding
from fewdim.schema.cell import listed
from fewdim.schema.columns import row_warning
from fewdim.schema.names import normalise_name
from fewdim.schema.spectra import axis_of, describe_axis
from fewdim.tables.formats.instruments.alignment import on_commonest_grid, on_grid_of_model
from fewdim.tables.formats.instruments.exports import Template, spectra_in_columns, spectra_in_rows
from fewdim.tables.formats.instruments.jcamp import JCAMP
from fewdim.tables.formats.instruments.opus import OPUS
from fewdim.tables.formats.instruments.spc import SPC
from fewdim.tables.formats.instruments.spectrum import InstrumentFormat, Spectrum
from fewdim.tables.formats.packing import File, damage_named
from fewdim.tables.grid import Grid, ReadRequest
from fewdim.tables.layout.transposition import SAMPLE

# To add one, write its `InstrumentFormat` and list it here.
INSTRUMENT_FORMATS = (JCAMP, OPUS, SPC)

ParseTable = Callable[[File, ReadRequest], Grid]
# An archive that begins with this many other files is no set of spectra, and is not read on.
_MOST_OTHER_FILES = 50


def instrument_format(file: File, request: ReadRequest) -> InstrumentFormat | None:
    name = request.options.format
    matches = (
        f for f in INSTRUMENT_FORMATS if (f.name == name if name else f.recognises(file.data))
    )
    return next(matches, None)


def parse_files(files: Sequence[File], request: ReadRequest, parse_table: ParseTable) -> Grid:
    """Of several files, those that hold no spectrum are left out, such as a lab sheet."""
    reader = _Reader(request, parse_table)
    found: list[tuple[str, Spectrum]] = []
    others: dict[str, str] = {}
    for file in files:
        try:
            found += [(file.name, spectrum) for spectrum in reader.spectra_of(file)]
        except _NoSpectrumError as error:
            others[file.name] = str(error)
            if len(others) > _MOST_OTHER_FILES + len(found):
                break
        except InputError as error:
            raise type(error)(f"{file.name!r}: {error}" if len(files) > 1 else error) from None
    first = "{!r}: {}".format(*next(iter(others.items()))) if others else ""
    if not found or len(others) > _MOST_OTHER_FILES + len(found):
        raise InputError(f"These {len(files):,} files are not a set of spectra. {first}")
    grid = grid_of(found, request)
    grid.read["format"] = reader.formats.most_common(1)[0][0]
    if others:
        message = f"Left out files that hold no spectrum: {listed(others)}. {first}"
        if not request.can_warn:
            raise InputError(f"Send files of spectra alone. {first}")
        grid.findings.append(finding("files_left_out", message))
        grid.warnings.append(row_warning("files_left_out", 0, "", message))
    return grid


def turned_for_model(grid: Grid, file: File, request: ReadRequest) -> Grid:
    """A model of spectra takes them in columns too, which is how instruments export them."""
    axis, names = axis_of(request.expected), set(map(normalise_name, grid.names))
    by_position = not any(names) and len(grid.names) == len(request.expected)
    if not axis or not len(grid) or by_position or names.issuperset(map(normalise_name, axis)):
        return grid
    if not (spectra := spectra_in_columns(grid, request.options)):
        return grid
    turned = grid_of([(file.name, spectrum) for spectrum in spectra], request)
    turned.read = {"format": grid.read["format"]}
    if len(spectra) > 1:
        message = f"Each of the {len(spectra):,} columns beside the axis is read as a spectrum."
        turned.warnings.append(row_warning("samples_in_columns", 0, "", message))
    return turned


def grid_of(found: Sequence[tuple[str, Spectrum]], request: ReadRequest) -> Grid:
    """`found` has each spectrum after the name of its file."""
    files, spectra = [file for file, _ in found], [spectrum for _, spectrum in found]
    names = _names(files, spectra)
    labels = files if len(set(files)) > 1 else names[SAMPLE]
    findings = _on_units(spectra, labels)
    if axis := axis_of(request.expected):
        aligned = on_grid_of_model(spectra, labels, axis, request.limits)
    else:
        aligned = on_commonest_grid(spectra, labels, request.limits)
    if "folder" in names:
        message = (
            "'folder' says where each file lay. To use it in a fit, set types=folder:category."
        )
        findings.append(finding("folder_column", message, columns=["folder"]))
    arrays = [pa.array(cells, pa.string()) for cells in names.values()]
    arrays += [pa.array(column, from_pandas=True) for column in aligned.values.T]
    return Grid(
        [*names, *aligned.names],
        [pa.chunked_array([array]) for array in arrays],
        findings=findings + aligned.findings,
        warnings=aligned.warnings,
        # As text they are no inputs of a fit, which could then not predict for a new file.
        declared=dict.fromkeys(range(len(names)), "text"),
    )


class _NoSpectrumError(Exception):
    pass


@dataclass
class _Reader:
    request: ReadRequest
    parse_table: ParseTable

    def __post_init__(self) -> None:
        self.formats = Counter[str]()
        self._template: Template | None = None
        self._rows = self._widest = 0

    def spectra_of(self, file: File) -> list[Spectrum]:
        if format := instrument_format(file, self.request):
            self.formats[format.name] += 1
            with damage_named(format.title), np.errstate(all="ignore"):
                return self._checked(format.read(file.data, self.request))
        if self._template and (spectrum := self._template.read(file.data)):
            return self._checked([spectrum])
        return self._checked(self._exported(file))

    def _exported(self, file: File) -> list[Spectrum]:
        # The options on columns are meant for the table of all spectra.
        options = self.request.options.model_copy(update={"types": [], "transpose": False})
        try:
            grid = self.parse_table(file, replace(self.request, options=options, expected=()))
            spectra = spectra_in_columns(grid, options) if len(grid) else []
            if len(spectra) == 1:
                self._template = Template.of(file.data, grid, spectra[0])
            spectra = spectra or spectra_in_rows(grid, options)
        except LimitError:
            raise
        except InputError as error:
            raise _NoSpectrumError(error) from None
        if not spectra:
            raise _NoSpectrumError(
                "It has no axis with values beside it. Upload a table alone, to append or join it."
            )
        self.formats[grid.read["format"]] += 1
        return spectra

    def _checked(self, spectra: Iterable[Spectrum]) -> list[Spectrum]:
        """Limits hold while the files are read, since a few bytes can stand for many values."""
        kept = []
        for spectrum in spectra:
            positions = spectrum.positions
            self._rows, self._widest = self._rows + 1, max(self._widest, len(positions))
            self.request.limits.check_shape(self._rows, self._widest)
            if not np.isfinite(positions).all() or len(positions) != len(spectrum.values):
                raise InputError("The spectrum is damaged: its axis does not fit its values.")
            if not spectrum.is_peaks and not 1 < len(np.unique(positions)) == len(positions):
                raise InputError("A spectrum needs two points or more, at different positions.")
            kept.append(spectrum)
        return kept


def _names(files: list[str], spectra: list[Spectrum]) -> dict[str, list[str]]:
    """The columns that say which spectrum a row is."""
    paths = [PurePosixPath(file.replace("\\", "/")) for file in files]
    counts, titles = Counter[str](), []
    for file, spectrum in zip(files, spectra, strict=True):
        counts[file] += 1
        titles.append(spectrum.title or str(counts[file]))
    if len(counts) == 1 and (len(files) > 1 or not files[0]):
        return {SAMPLE: titles}
    names = {SAMPLE: [path.stem for path in paths]}
    if len(counts) < len(files):
        names["spectrum"] = titles
    if len({path.parent for path in paths}) > 1:
        shared = 0
        while len({path.parent.parts[: shared + 1] for path in paths}) == 1:
            shared += 1
        names["folder"] = ["/".join(path.parent.parts[shared:]) for path in paths]
    return names


def _on_units(spectra: list[Spectrum], labels: list[str]) -> list[Finding]:
    """Absorbance and transmittance in one column would spoil a model without a sign."""
    for kinds in ([s.unit for s in spectra], [s.quantity for s in spectra]):
        examples = {kind: label for kind, label in zip(kinds, labels, strict=True) if kind}
        if len(examples) > 1:
            both = " and ".join(f"{label!r} is in {kind}" for kind, label in examples.items())
            raise InputError(f"The spectra cannot be compared: {both}. Export them alike.")
    first = spectra[0]
    if first.is_peaks:
        return []
    axis = f"{describe_axis(first.positions)} {first.unit}".strip()
    message = (
        f"Each row is a spectrum. The first has {axis}, in {first.quantity or 'its own units'}."
    )
    return [finding("spectra_read", message)] if first.unit or first.quantity else []
