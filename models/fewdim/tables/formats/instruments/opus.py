"""Bruker OPUS, by way of `brukeropus`. A file holds the result beside the scans that gave it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fewdim.errors import InputError
from fewdim.schema.cell import listed
from fewdim.tables.formats.instruments.spectrum import (
    InstrumentFormat,
    Spectrum,
    needs_extra,
    quantity_in,
    unit_in,
)
from fewdim.tables.grid import ReadRequest

# The library's keys of the blocks that are read unasked, in order of preference: absorbance and
# its kin, transmittance, reflectance, Raman, emission, and last the sample's single channel.
_PREFERRED = ("a", "atr", "logr", "km", "pas", "t", "r", "ra", "e", "sm")
_MOST_BLOCKS = 1000


def read(data: bytes, request: ReadRequest) -> Iterator[Spectrum]:
    block = _chosen(_data_blocks(data), request.options.sheet)
    unit, quantity = unit_in(block.params.dxu), quantity_in(block.label)
    for values in np.atleast_2d(block.y):
        yield Spectrum(block.x, values.astype(float), "", unit, quantity)


def _data_blocks(data: bytes) -> list[Any]:
    """The newest first. Reports, logs and the instrument's settings are not parsed."""
    with needs_extra(OPUS.title):
        from brukeropus.file.block import FileBlock, pair_data_and_status_blocks
        from brukeropus.file.data import Data, DataSeries
        from brukeropus.file.parse import parse_directory, parse_header

    _, start, room, _ = parse_header(data)
    entries = parse_directory(data[start : start + 12 * min(room, _MOST_BLOCKS)])
    sizes = [size for _, size, _ in entries]
    if any(not 0 <= size <= len(data) - at for _, size, at in entries) or sum(sizes) > 2 * len(
        data
    ):
        raise ValueError("its directory lists more than it holds")
    blocks = [FileBlock(data, *entry) for entry in entries]
    blocks = [b for b in blocks if b.is_data() or b.is_data_series() or b.is_data_status()]
    for block in blocks:
        block.bytes = _Finite(block.bytes)
        block.parse()
        if block.parse_error:
            raise ValueError(block.parse_error)
    return [
        (Data if block.is_data() else DataSeries)(block, status, block.get_data_key(), vel=0)
        for block, status in pair_data_and_status_blocks(blocks)
    ]


def _chosen(blocks: list[Any], sheet: str | None) -> Any:
    if sheet:
        found = (block for block in blocks if block.label.lower() == sheet.strip().lower())
    else:
        found = (b for key in _PREFERRED for b in blocks if b.key.removesuffix("_c") == key)
    if (block := next(found, None)) is None:
        labels = listed(dict.fromkeys(block.label for block in blocks), 10) or "none"
        raise InputError(
            f"The OPUS file has no {repr(sheet) if sheet else 'spectrum'}. "
            f"The option 'sheet' can name one of its blocks: {labels}."
        )
    return block


class _Finite(bytes):
    """The library steps through a block by the sizes in it; a negative one leads in a circle."""

    _reads = 0

    def __getitem__(self, index: Any) -> Any:
        self._reads += 1
        if self._reads > len(self):
            raise ValueError("a block never ends")
        return memoryview(self)[index] if index.stop is None else super().__getitem__(index)


OPUS = InstrumentFormat("opus", "Bruker OPUS", rb"\n\n\xfe\xfe", read)
