"""Get at a file's content: undo its compression and its text encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import chardet

from fewdim.errors import InputError
from fewdim.tables.formats.unreadable import unknown_binary
from fewdim.tables.options import Limits

UNPACKED = "The file, once unpacked,"
CHUNK = 2**22
_SAMPLE_BYTES = 2**16
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "cp932", "gb18030"]


@contextmanager
def damage_named(format: str) -> Iterator[None]:
    """A parser raises errors of many kinds on a damaged file; to the user they are one."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"The {format} file is damaged, cut short or locked: {error}") from error


def _open_zip(file: io.BytesIO) -> Any:
    """The one file in an archive, or None for a workbook or a document, which is an archive too."""
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not re.search(r"/$|__MACOSX|\.DS_Store", name)]
    if {"[Content_Types].xml", "mimetype", "Index/Document.iwa"}.intersection(names):
        return None
    if len(names) != 1:
        raise InputError(f"The archive holds {len(names)} files. Send the table alone.")
    return archive.open(names[0])


_OPENERS: dict[str, tuple[bytes, Callable[[io.BytesIO], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d1AY&SY", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
    "zip": (rb"PK\x03\x04", _open_zip),
}


def unpack(data: bytes, limits: Limits) -> tuple[bytes, dict[str, Any]]:
    """The content, and what to report of its compression."""
    for name, (start, opener) in _OPENERS.items():
        with damage_named(name):
            if re.match(start, data) and (stream := opener(io.BytesIO(data))):
                # Measured before it is kept, so that a bomb takes no memory.
                size = 0
                while chunk := stream.read(CHUNK):
                    limits.check_bytes(size := size + len(chunk), UNPACKED)
                return opener(io.BytesIO(data)).read(size), {"compression": name}
    return data, {}


def to_utf8(data: bytes, encoding: str | None) -> tuple[bytes, str]:
    """The text as UTF-8 with no byte-order mark, and the encoding that it had."""
    encoding = (
        encoding or chardet.detect(_telling_lines(data), include_encodings=_ENCODINGS)["encoding"]
    )
    if encoding is None:
        raise unknown_binary(data)
    encoding = codecs.lookup(encoding).name
    try:
        text = data if encoding == "ascii" and data.isascii() else data.decode(encoding).encode()
    except UnicodeError as error:
        raise InputError(
            f"The file is not {encoding}; set the option 'encoding'. {error}"
        ) from None
    return text.removeprefix(codecs.BOM_UTF8), encoding


def _telling_lines(data: bytes) -> bytes:
    """The lines that are not ASCII. Among many others, a few accents are too little to go by."""
    if data.isascii():
        return data[:_SAMPLE_BYTES]
    return b"".join(line for line in data.splitlines(keepends=True) if not line.isascii())
