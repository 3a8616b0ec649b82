"""Spectra that were exported as a table: positions in one column and values beside them."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from fewdim.arrays import Floats
from fewdim.errors import CellError, InputError
from fewdim.schema.arrow import read_array, sample
from fewdim.schema.cell import kind_of
from fewdim.schema.columns import Column
from fewdim.schema.names import names_an_identifier
from fewdim.schema.spectra import LOWEST_UNNAMED_AXIS, is_axis, position_of
from fewdim.tables.formats.instruments.spectrum import Spectrum, quantity_in, unit_in
from fewdim.tables.grid import Grid
from fewdim.tables.layout.shapes import names_an_axis
from fewdim.tables.options import ReadOptions
from fewdim.tables.typing.notation import Notation

# An instrument's settings stand above its data, and take no more lines than this.
_LONGEST_PREAMBLE = 400


def spectra_in_columns(grid: Grid, options: ReadOptions) -> list[Spectrum]:
    """A spectrum for each column of numbers beside an axis, or none if the table has no axis."""
    place = next((p for p, name in enumerate(grid.names[:2]) if names_an_axis(name)), 0)
    if names_an_identifier(name := grid.names[place]):
        return []
    notation = Notation(grid, options)
    try:
        positions = _numbers(grid, place, notation)
    except CellError:
        return []
    if not is_axis(positions[filled := ~np.isnan(positions)]):
        return []
    beside = [p for p, array in enumerate(grid.arrays) if p != place and _holds_numbers(array)]
    if place and 0 in beside and (np.diff(_numbers(grid, 0, notation)) == 1).all():
        beside.remove(0)  # It counts the rows.
    is_plain = len(beside) == 1 or names_an_axis(name)
    is_plain |= float(np.nanmin(positions)) >= LOWEST_UNNAMED_AXIS and not _positions_in(grid.names)
    spectra = []
    for each in beside if is_plain else ():
        values, title = _numbers(grid, each, notation), grid.names[each]
        if len(lost := np.flatnonzero(~filled & ~np.isnan(values))):
            raise InputError(f"Row {lost[0]} of the spectrum has a value but no position.")
        units = unit_in(name), quantity_in(title)
        spectra.append(Spectrum(positions[filled], values[filled], title, *units))
    return spectra


def _holds_numbers(array: pa.ChunkedArray) -> bool:
    """Unlike a column of remarks, or the empty one that a separator at each line's end makes."""
    kinds = [kind_of(str(cell)) for cell in sample(array.drop_null())]
    return kinds.count("number") > kinds.count("word")


def spectra_in_rows(grid: Grid, options: ReadOptions) -> list[Spectrum]:
    """A spectrum for each row below an axis, or none if the table has no such header."""
    if not (axis := _positions_in(grid.names)):
        return []
    notation, positions = Notation(grid, options), np.array(list(axis.values()))
    rows = np.column_stack([_numbers(grid, place, notation) for place in axis])
    return [Spectrum(positions, values) for values in rows]


def _positions_in(names: list[str]) -> dict[int, float]:
    """By place, if the names hold an axis."""
    found = {p: at for p, name in enumerate(names) if (at := position_of(name)) is not None}
    return found if is_axis(np.array(list(found.values()))) else {}


def _numbers(grid: Grid, place: int, notation: Notation) -> Floats:
    array, name = grid.arrays[place], grid.names[place] or f"column_{place + 1}"
    return read_array(array, notation.settle(Column(name, "number"), array))


@dataclass(frozen=True)
class Template:
    """Where a text export has its spectrum.

    Finding a file's layout takes far longer than reading its numbers, and an instrument writes all
    its files alike.
    """

    spectrum: Spectrum
    lines: int
    start: int
    # The line above the values, which may name their unit.
    heading: list[bytes]
    split: Callable[[bytes], list[bytes]]

    @classmethod
    def of(cls, data: bytes, grid: Grid, spectrum: Spectrum) -> Template | None:
        """None unless it reads this file just as the table reader did."""
        separator = (grid.read.get("separator") or " ").encode()

        def split(text: bytes) -> list[bytes]:
            return text.replace(separator, b" ").replace(b",", b".").split()

        lines = data.splitlines()
        for start, line in enumerate(lines[:_LONGEST_PREAMBLE]):
            with suppress(ValueError, IndexError):
                if float(split(line)[0]) == spectrum.positions[0]:
                    heading = lines[start - 1 : start] if spectrum.unit or spectrum.quantity else []
                    template = cls(spectrum, len(lines), start, heading, split)
                    again = template.read(data)
                    if again and np.array_equal(again.values, spectrum.values):
                        return template
        return None

    def read(self, data: bytes) -> Spectrum | None:
        """None unless the file has nearly the same positions on the same lines."""
        lines, positions = data.splitlines(), self.spectrum.positions
        above = lines[self.start - len(self.heading) : self.start]
        if len(lines) != self.lines or above != self.heading:
            return None
        with suppress(ValueError):
            cells = self.split(b" ".join(lines[self.start : self.start + len(positions)]))
            numbers = np.array(list(map(float, cells)))
            if len(numbers) == 2 * len(positions):
                # A spectrometer's calibration moves its grid a little from day to day.
                own, values = numbers.reshape(-1, 2).T.copy()
                if np.abs(own - positions).max() < np.abs(np.diff(positions)).min() / 2:
                    return replace(self.spectrum, positions=own, values=values)
        return None
