"""A stored file's checksum: a CRC-32 of each block, so that a part can be checked on its own."""

import io
import zlib
from collections.abc import Callable
from typing import IO, Any, NoReturn

BLOCK_BYTES = 2**20
_CRC_BYTES = 4


def checksum_of(file: IO[bytes]) -> bytes:
    return b"".join(map(_crc, iter(lambda: file.read(BLOCK_BYTES), b"")))


def _crc(block: bytes) -> bytes:
    return zlib.crc32(block).to_bytes(_CRC_BYTES)


class CheckedReader(io.RawIOBase):
    """Reads any part of a file, and calls `refuse` if a block differs from its checksum."""

    def __init__(self, file: IO[bytes], checksum: bytes, refuse: Callable[[], NoReturn]) -> None:
        self._file, self._checksum, self._refuse = file, checksum, refuse
        self._size, self._position = file.seek(0, io.SEEK_END), 0
        self._block_number, self._block = -1, memoryview(b"")
        if len(range(0, self._size, BLOCK_BYTES)) * _CRC_BYTES != len(checksum):
            refuse()

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        """Stops at the end of a block, as a raw stream may."""
        if self._position >= self._size:
            return 0
        number, start = divmod(self._position, BLOCK_BYTES)
        if number != self._block_number:
            self._file.seek(number * BLOCK_BYTES)
            block = self._file.read(BLOCK_BYTES)
            if not self._checksum.startswith(_crc(block), number * _CRC_BYTES):
                self._refuse()
            self._block_number, self._block = number, memoryview(block)
        part = self._block[start : start + len(buffer)]
        buffer[: len(part)] = part
        self._position += len(part)
        return len(part)
