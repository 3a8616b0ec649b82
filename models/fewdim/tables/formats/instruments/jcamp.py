"""JCAMP-DX, a text format with labelled records and compressed lines of values.

The `jcamp` package is not used: version 1.3.2 fails on files of the format's own test set, and
gives wrong values without a word where a line mixes differences with whole values.
"""

import re
from collections.abc import Iterator

import numpy as np

from fewdim.arrays import Floats
from fewdim.errors import InputError
from fewdim.tables.formats.instruments.spectrum import (
    InstrumentFormat,
    Spectrum,
    is_peak_list,
    quantity_in,
    unit_in,
)
from fewdim.tables.formats.packing import to_utf8
from fewdim.tables.grid import ReadRequest
from fewdim.tables.options import Limits

Block = dict[str, str]

_LABEL = re.compile(r"^[ \t]*##([^=\n]*)=", re.MULTILINE)
_COMMENT = re.compile(r"\$\$.*")
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|\?"
_PLAIN = re.compile(_NUMBER)
_PLAIN_POSITION = re.compile(rf"^[ \t]*(?:{_NUMBER})", re.MULTILINE)
_NOT_PLAIN = re.compile(r"[^-+.,;?eE\d\s]")
# In the compressed forms a letter stands for a number's sign and first digit.
_COMPRESSED = re.compile(r"([^\d.\s,;]|(?=[\d.]))([\d.]*)")
_VALUES = {"@": "0", "+": "", "-": "-", "": "", "?": "nan"}
_VALUES |= {letter: str(n) for n, letter in enumerate("ABCDEFGHI", 1)}
_VALUES |= {letter: str(-n) for n, letter in enumerate("abcdefghi", 1)}
_DIFFERENCES = {letter: str(n) for n, letter in enumerate("%JKLMNOPQR")}
_DIFFERENCES |= {letter: str(-n) for n, letter in enumerate("jklmnopqr", 1)}
_REPEATS = {letter: str(n) for n, letter in enumerate("STUVWXYZs", 1)}


def read(data: bytes, request: ReadRequest) -> Iterator[Spectrum]:
    text = data if data.isascii() else to_utf8(data, request.options.encoding)[0]
    blocks = _blocks(text.decode().replace("\r", "\n"))
    # A table of peaks beside a spectrum only describes it.
    for labels in (("XYDATA", "XYPOINTS"), ("PEAKTABLE",)):
        if found := [(block, label) for block in blocks for label in labels if label in block]:
            return (_spectrum(block, label, request.limits) for block, label in found)
    if any("NTUPLES" in block for block in blocks):
        raise InputError(
            "The file is JCAMP-DX in the NTUPLES form, which fewdim does not read. "
            "Export the spectrum as XYDATA, or as two columns of text."
        )
    raise InputError("The JCAMP-DX file holds no XYDATA, XYPOINTS or PEAK TABLE.")


def _blocks(text: str) -> list[Block]:
    blocks: list[Block] = [{}]
    parts = _LABEL.split(_COMMENT.sub("", text))
    for written, value in zip(parts[1::2], parts[2::2], strict=True):
        label = re.sub(r"[\s/_-]", "", written).upper()
        if label == "TITLE" and label in blocks[-1]:
            blocks.append({})
        blocks[-1][label] = value.strip()
    return blocks


def _spectrum(block: Block, label: str, limits: Limits) -> Spectrum:
    form, _, body = block[label].partition("\n")
    if "END" not in block:
        raise ValueError("it has no ##END")
    if "++" in form:
        limits.check_shape(1, count := int(_number(block, "NPOINTS")))
        positions = np.linspace(_number(block, "FIRSTX"), _number(block, "LASTX"), count)
        values = _values(body, count)
    else:
        if _NOT_PLAIN.search(body):
            raise ValueError("its pairs hold something other than numbers")
        width = len(form.partition("..")[0].strip("( "))  # 2 for (XY..XY)
        positions, values = _numbers(body).reshape(-1, width).T[:2]
        positions = positions * _number(block, "XFACTOR", 1)
        count = int(_number(block, "NPOINTS", len(values)))
    if len(values) != count:
        raise ValueError(f"it declares {count:,} points and holds {len(values):,}")
    return Spectrum(
        positions,
        values * _number(block, "YFACTOR", 1),
        block.get("TITLE", "").partition("\n")[0].strip(),
        unit_in(block.get("XUNITS", "")),
        quantity_in(block.get("YUNITS", "")),
        is_peaks=label == "PEAKTABLE" and is_peak_list(positions),
    )


def _number(block: Block, label: str, default: float | None = None) -> float:
    if block.get(label):
        return float(block[label].split()[0].replace(",", "."))
    if default is None:
        raise ValueError(f"it has no ##{label}")
    return default


def _numbers(text: str) -> Floats:
    return np.array([each if each != "?" else "nan" for each in _PLAIN.findall(text)], float)


def _values(body: str, count: int) -> Floats:
    """The values of lines that each begin with a position."""
    # E is both an exponent and a compressed 5. Only one reading gives the declared count.
    if (
        not _NOT_PLAIN.search(body)
        and len(plain := _numbers(_PLAIN_POSITION.sub("", body))) == count
    ):
        return plain
    values: list[float] = []
    step = None
    lines = [tokens for line in body.splitlines() if (tokens := _COMPRESSED.findall(line)[1:])]
    for tokens in lines:
        # After a difference, the next line repeats the last value as a check.
        check, start = (None if step is None else values.pop()), len(values)
        for letter, digits in tokens:
            if letter in _VALUES:
                step = None
                values.append(float(_VALUES[letter] + digits))
            elif letter in _DIFFERENCES:
                step = float(_DIFFERENCES[letter] + digits)
                values.append(values[-1] + step)
            elif letter not in _REPEATS:
                raise ValueError(f"it has {letter!r} among its values")
            elif len(values) + (times := int(_REPEATS[letter] + digits) - 1) > count:
                raise ValueError(f"it declares {count:,} points and holds more")
            else:
                last = values[-1]
                values += [last + (step or 0) * (n + 1) for n in range(times)]
        if check is not None and abs(values[start] - check) > 0.5:
            raise ValueError(f"the check of point {start + 1:,} fails")
    return np.array(values)


JCAMP = InstrumentFormat(
    "jcamp", "JCAMP-DX", rb"(?i)(\xef\xbb\xbf)?(\s|\$\$.*+)*+## ?(TITLE|JCAMP.?DX) *=", read
)
