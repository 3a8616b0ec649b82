"""What every instrument's format gives, and what the reader needs to know about the format."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from fewdim.arrays import Floats
from fewdim.errors import InputError
from fewdim.schema.spectra import is_axis
from fewdim.tables.grid import ReadRequest
from fewdim.tables.options import Format

# How makers write units and quantities, by the name that fewdim gives them.
_UNITS = {
    "cm-1": r"1/cm|cm\W*1|^wn$|wave ?n|^xwaven|^xramans",
    "nm": r"nanomet|\bnm\b|^xnmetr",
    "µm": r"micromet|\b[uµμ]m\b|^mi$|^xumetr",
}
_QUANTITIES = {
    "absorbance": r"absorb|^yabsrb|log\W*1/r|^ylogdr",
    "transmittance": r"transmi|^ytrans",
    "reflectance": r"reflec",
    "Kubelka-Munk units": r"kubelka|^ykmonk",
}


@dataclass(frozen=True)
class Spectrum:
    positions: Floats
    values: Floats
    # What its file calls it.
    title: str = ""
    # Of the positions and of the values. Blank if the file does not say.
    unit: str = ""
    quantity: str = ""
    # A list of peaks has nothing between its points, so it cannot be interpolated.
    is_peaks: bool = False


@dataclass(frozen=True)
class InstrumentFormat:
    # What the option `format` calls it, and what people do.
    name: Format
    title: str
    # A regular expression for how its files begin.
    signature: bytes
    read: Callable[[bytes, ReadRequest], Iterable[Spectrum]]

    def recognises(self, data: bytes) -> bool:
        return re.match(self.signature, data) is not None


def is_peak_list(positions: Floats) -> bool:
    """For pairs that may be either: some programs store a whole spectrum as a table of peaks."""
    steps = np.abs(np.diff(positions))
    return not is_axis(positions) or bool(steps.max() > 1.9 * np.median(steps))


def unit_in(text: str) -> str:
    return _named_in(text, _UNITS)


def quantity_in(text: str) -> str:
    return _named_in(text, _QUANTITIES)


def _named_in(text: str, names: dict[str, str]) -> str:
    return next((name for name, written in names.items() if re.search(written, text, re.I)), "")


@contextmanager
def needs_extra(title: str) -> Iterator[None]:
    try:
        yield
    except ImportError:
        raise InputError(
            f"Reading {title} files needs an extra: pip install 'fewdim[instruments]'."
        ) from None
