"""Galactic SPC, as GRAMS and many spectrometers write it, by way of `spc-io`."""

import io
import logging
from collections.abc import Iterator

import numpy as np

from fewdim.errors import InputError
from fewdim.tables.formats.instruments.spectrum import (
    InstrumentFormat,
    Spectrum,
    is_peak_list,
    needs_extra,
    quantity_in,
    unit_in,
)
from fewdim.tables.grid import ReadRequest

# The exponent that marks values as floats.
_FLOATS = -0x80

# It warns of the log at a file's end, which is left unread on purpose.
logging.getLogger("spc_io").setLevel(logging.ERROR)


def read(data: bytes, request: ReadRequest) -> Iterator[Spectrum]:
    with needs_extra(SPC.title):
        from spc_io.low_level import SpcRaw
        from spc_io.low_level.headers.spchdr import SpcHdr

    file = bytearray(data)
    header = SpcHdr.from_buffer(file)
    if not header.fversn.LSB_format:
        raise InputError(
            "The file is SPC in the old or the big-endian form, which fewdim does not read. "
            "Save it again in the current form, or as JCAMP-DX."
        )
    flags = header.ftflgs
    # Makers' logs, directories and orders of time trip the library, and hold no spectrum.
    header.flogoff, flags.TRANDM = 0, 0
    header.fnpts = 0 if flags.TXYXYS else header.fnpts
    header.fnsub = header.fnsub if flags.TMULTI else max(header.fnsub, 1)
    request.limits.check_shape(header.fnsub, header.fnpts)
    parsed = SpcRaw.from_bytes_io(io.BytesIO(file))
    shared = parsed.xarray
    if shared is None:
        shared = np.linspace(header.ffirst, header.flast, header.fnpts)
    unit, quantity = unit_in(str(header.fxtype)), quantity_in(str(header.fytype))
    for part in parsed.subs:
        if not flags.TMULTI and header.fexp != _FLOATS:
            part.header.subexp = header.fexp  # A lone spectrum's own exponent is often left at 0.
        positions = np.asarray(part.xarray if flags.TXYXYS else shared, float)
        is_peaks = bool(flags.TXYXYS) and is_peak_list(positions)
        yield Spectrum(positions, np.asarray(part.yarray, float), "", unit, quantity, is_peaks)


# The version, a technique, and a count of points whose top byte is zero. A zip begins alike.
_SIGNATURE = rb"(?s)(?!PK\x03\x04).(K[\x00-\x0e].{4}\x00|[LM][\x00-\x08\x0b\x0e])"
SPC = InstrumentFormat("spc", "SPC", _SIGNATURE, read)
