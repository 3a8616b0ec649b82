"""Get at a file's content: undo its compression and its text encoding."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import chardet

from fewdim.errors import InputError
from fewdim.tables.formats.unreadable import unknown_binary
from fewdim.tables.options import Limits

UNPACKED = "The file, once unpacked,"
CHUNK = 2**22
_DOCUMENT_PARTS = {"[Content_Types].xml", "mimetype", "Index/Document.iwa", "OOISignatures.xml"}
# Folders, and what operating systems leave in them.
_CLUTTER = re.compile(r"(?i)[/\\]$|__MACOSX|(^|/)(\.DS_Store|\._[^/]*|Thumbs\.db|desktop\.ini)$")
_PACKED_ENDING = re.compile(r"(?i)\.(gz|bz2|xz)$")
_NAMED_IN_UTF8 = 0x800
_SAMPLE_BYTES = 2**16
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252", "cp1251", "cp932", "gb18030"]


@contextmanager
def damage_named(format: str) -> Iterator[None]:
    """A parser raises errors of many kinds on a damaged file; to the user they are one."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        raise InputError(f"The {format} file is damaged, cut short or locked: {error}") from error


@dataclass(frozen=True)
class File:
    # With its folders, if it came in an archive. Blank if unknown.
    name: str
    data: bytes = field(repr=False)


_OPENERS: dict[str, tuple[bytes, Callable[[io.BytesIO], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d1AY&SY", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
}


def unpack(file: File, limits: Limits) -> tuple[list[File], dict[str, Any]]:
    """The files that it holds, or else itself, and what to report of its compression."""
    with damage_named("zip"):
        if file.data.startswith(b"PK\x03\x04") and (members := _members(file.data, limits)):
            return members, {"compression": "zip"}
    for name, (start, opener) in _OPENERS.items():
        with damage_named(name):
            if re.match(start, file.data):
                # Measured before it is kept, so that a bomb takes no memory.
                stream, size = opener(io.BytesIO(file.data)), 0
                while chunk := stream.read(CHUNK):
                    limits.check_bytes(size := size + len(chunk), UNPACKED)
                content = opener(io.BytesIO(file.data)).read(size)
                return [File(_PACKED_ENDING.sub("", file.name), content)], {"compression": name}
    return [file], {}


def _members(data: bytes, limits: Limits) -> list[File] | None:
    """None for a workbook or a document, which is an archive too."""
    archive = zipfile.ZipFile(io.BytesIO(data))
    if _DOCUMENT_PARTS.intersection(archive.namelist()):
        return None
    members = [each for each in archive.infolist() if not _CLUTTER.search(each.filename)]
    if not members:
        raise InputError("The archive holds no file.")
    limits.check_shape(len(members), 1)
    limits.check_bytes(sum(member.file_size for member in members), UNPACKED)
    # Python unpacks the other methods with no bound, whatever size the archive declares.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise InputError("The zip archive has an unusual compression. Pack it with Deflate.")
    return [File(_name_of(m), archive.open(m).read(m.file_size + 1)) for m in members]


def _name_of(member: zipfile.ZipInfo) -> str:
    """macOS writes names as UTF-8 without saying so, and with their accents apart."""
    name = member.filename
    if not member.flag_bits & _NAMED_IN_UTF8:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return unicodedata.normalize("NFC", name)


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
