"""Files by key, in a folder or in anything that fsspec reaches. No user's text is in a key.

Each file's checksum is stored under `checksums/KEY`, and every read is checked against it. Files
of format 1 have none.
"""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NoReturn, cast

import fsspec
from fsspec.implementations.local import LocalFileSystem

from fewdim.errors import FewdimError
from fewdim_service.errors import (
    DamagedFileError,
    MissingFileError,
    StorageDownError,
    StorageRefusedError,
    is_disk_full,
)
from fewdim_service.logs import log
from fewdim_service.settings import Settings
from fewdim_service.store.checksums import BLOCK_BYTES, CheckedReader, checksum_of
from fewdim_service.store.spool import Spool
from fewdim_service.store.tables import new_id

_CHECKSUMS = "checksums"
_PARQUET_END = b"PAR1"


def new_key(folder: str, suffix: str = "") -> str:
    return f"{folder}/{new_id()}{suffix}"


class Files:
    def __init__(self, settings: Settings) -> None:
        url = settings.storage_url or str(settings.folder("files"))
        # Other machines write here too, so no listing may be remembered.
        self._fs, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        self._is_local = isinstance(self._fs, LocalFileSystem)
        self.spool = Spool(settings.folder("spool"))

    def read(self, key: str) -> bytes:
        checksum = self._checksum(key)
        with _asking_storage("read"), _expecting_file():
            content = cast(bytes, self._fs.cat_file(self._path(key)))
        _verify(key, io.BytesIO(content), checksum)
        return content

    def open(self, key: str) -> BinaryIO:
        """The whole file, checked. It stays readable even if it is deleted meanwhile."""
        with self.reading(key) as path:
            return path.open("rb")

    def write(self, key: str, content: bytes) -> None:
        with self.creating(key) as path:
            path.write_bytes(content)

    @contextmanager
    def reading(self, key: str) -> Iterator[Path]:
        """The whole file, as a path on this machine."""
        checksum = self._checksum(key)
        with _expecting_file(), self._on_this_machine(key) as path:
            with _asking_storage("read"), _expecting_file(), path.open("rb") as file:
                _verify(key, file, checksum)
            yield path

    @contextmanager
    def reading_parts(self, key: str) -> Iterator[BinaryIO]:
        """Only what the block reads is fetched and checked."""
        checksum = self._checksum(key)
        with (
            _asking_storage("read"),
            _expecting_file(),
            self._fs.open(self._path(key), block_size=BLOCK_BYTES) as file,
        ):
            if checksum is None:
                _verify(key, file, None)
                yield file
            else:
                yield io.BufferedReader(CheckedReader(file, checksum, partial(_refuse, key)))

    @contextmanager
    def creating(self, key: str) -> Iterator[Path]:
        """A path to write to. The file is safely stored when the block ends, or not at all."""
        with self.spool.temporary() as path:
            yield path
            with path.open("rb") as file:
                self._put_bytes(checksum_of(file), _checksum_key(key))
            self._put(path, key)

    def keep(self, scratch: str, key: str) -> None:
        """Store a scratch file under a lasting key. It may or may not stay where it was, too."""
        if (checksum := self._checksum(scratch)) is not None:
            self._put_bytes(checksum, _checksum_key(key))
        with _asking_storage("write"), _expecting_file():
            if self._is_local:
                self._move_on_disk(Path(self._path(scratch)), key)
            else:
                self._fs.cp_file(self._path(scratch), self._path(key))

    def delete(self, key: str) -> None:
        """A file, or a folder with all that is in it."""
        with _asking_storage("delete"):
            for path in (self._path(key), self._path(_checksum_key(key))):
                with suppress(FileNotFoundError):
                    # s3fs's `rm` passes over a refusal in silence, and its `rm_file` does not.
                    for file in self._fs.find(path):
                        self._fs.rm_file(file)
                    self._fs.rm(path, recursive=True)  # Empty folders.

    def names(self, folder: str) -> set[str]:
        """What is in the folder, or has left a checksum there."""
        paths = []
        for each in (folder, _checksum_key(folder)):
            with _asking_storage("list"), suppress(FileNotFoundError):
                paths += self._fs.ls(self._path(each), detail=False)
        return {path.rpartition("/")[2] for path in paths}

    def check_writing(self) -> None:
        """Raises unless a file can be stored."""
        self._put_bytes(b"ready", "ready")

    def check_permissions(self) -> None:
        """Raises unless a file can be stored, read, listed and deleted."""
        key = new_key("probes")
        self.write(key, b"probe")
        self.read(key)
        self.names("probes")
        self.delete(key)

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"

    def _checksum(self, key: str) -> bytes | None:
        with _asking_storage("read"), suppress(FileNotFoundError):
            return cast(bytes, self._fs.cat_file(self._path(_checksum_key(key))))
        return None

    @contextmanager
    def _on_this_machine(self, key: str) -> Iterator[Path]:
        if self._is_local:
            yield Path(self._path(key))
            return
        with self.spool.temporary() as path:
            with _asking_storage("read"), _expecting_file():
                self._fs.get_file(self._path(key), str(path))
            yield path

    def _put_bytes(self, content: bytes, key: str) -> None:
        with self.spool.temporary() as path:
            path.write_bytes(content)
            self._put(path, key)

    def _put(self, source: Path, key: str) -> None:
        with _asking_storage("write"):
            if self._is_local:
                self._move_on_disk(source, key)
            else:
                self._fs.put_file(str(source), self._path(key))

    def _move_on_disk(self, source: Path, key: str) -> None:
        target = Path(self._path(key))
        target.parent.mkdir(parents=True, exist_ok=True)
        self._fs.mv(str(source), str(target))
        # A record is about to name the file, and must not outlive it in a power cut.
        flush_to_disk(target)


def flush_to_disk(file: Path) -> None:
    """Its content and its name."""
    for path in (file, file.parent) if os.name == "posix" else ():
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _checksum_key(key: str) -> str:
    return f"{_CHECKSUMS}/{key}"


def _verify(key: str, file: BinaryIO, checksum: bytes | None) -> None:
    """Without a checksum, a table can at least be seen to be cut short."""
    if checksum is not None:
        if checksum_of(file) != checksum:
            _refuse(key)
    elif key.endswith(".parquet"):
        file.seek(max(0, file.seek(0, io.SEEK_END) - len(_PARQUET_END)))
        if file.read() != _PARQUET_END:
            _refuse(key)


def _refuse(key: str) -> NoReturn:
    log.error("The stored file %s is damaged", key)
    raise DamagedFileError(
        f"The stored file {key} is damaged: it is not what was written. "
        "Copy it back from a backup, or delete what it belongs to and make that again."
    )


@contextmanager
def _asking_storage(action: str) -> Iterator[None]:
    """Each kind of storage has errors of its own for being down."""
    try:
        yield
    except Exception as error:
        if isinstance(error, FewdimError) or is_disk_full(error):
            raise
        log.warning("File storage failed to %s: %r", action, error)
        if isinstance(error, PermissionError):
            raise StorageRefusedError(
                f"The file storage refuses to {action}. Check fewdim's credentials, and that "
                "they may read, write, list and delete there."
            ) from error
        raise StorageDownError("The file storage cannot be reached. Try again shortly.") from error


@contextmanager
def _expecting_file() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise MissingFileError("The stored file is gone. It may just have been deleted.") from error
