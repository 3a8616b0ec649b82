"""Files by key, in a folder or in anything that fsspec reaches. No user's text is in a key."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

import fsspec
from fsspec.implementations.local import LocalFileSystem

from fewdim.errors import FewdimError
from fewdim_service.errors import MissingFileError, StorageDownError, is_disk_full
from fewdim_service.logs import log
from fewdim_service.settings import Settings
from fewdim_service.store.tables import new_id

_DAY = 24 * 3600
_BLOCK_BYTES = 2**22


def new_key(folder: str, suffix: str = "") -> str:
    return f"{folder}/{new_id()}{suffix}"


@contextmanager
def _reaching_storage() -> Iterator[None]:
    """Each kind of storage has errors of its own for being down."""
    try:
        yield
    except Exception as error:
        if isinstance(error, FewdimError) or is_disk_full(error):
            raise
        log.warning("File storage failed: %r", error)
        raise StorageDownError("The file storage cannot be reached. Try again shortly.") from error


@contextmanager
def _expecting_file() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise MissingFileError("The stored file is gone. It may just have been deleted.") from error


class Files:
    def __init__(self, settings: Settings) -> None:
        url = settings.storage_url or str(settings.folder("files"))
        # Other machines write here too, so no listing may be remembered.
        self._fs, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        self._is_local = isinstance(self._fs, LocalFileSystem)
        self._spool = settings.folder("spool")

    def read(self, key: str) -> bytes:
        with _reaching_storage(), _expecting_file():
            return cast(bytes, self._fs.cat_file(self._path(key)))

    def open(self, key: str) -> BinaryIO:
        with _reaching_storage(), _expecting_file():
            return cast(BinaryIO, self._fs.open(self._path(key), block_size=_BLOCK_BYTES))

    def write(self, key: str, content: bytes) -> None:
        with self.creating(key) as path:
            path.write_bytes(content)

    @contextmanager
    def reading(self, key: str) -> Iterator[Path]:
        """The whole file, as a path on this machine."""
        if self._is_local:
            with _expecting_file():
                yield Path(self._path(key))
        else:
            with self.temporary() as path:
                with _reaching_storage(), _expecting_file():
                    self._fs.get_file(self._path(key), str(path))
                yield path

    @contextmanager
    def reading_parts(self, key: str) -> Iterator[BinaryIO]:
        """Only what the block reads is fetched."""
        with _reaching_storage(), self.open(key) as file:
            yield file

    @contextmanager
    def creating(self, key: str) -> Iterator[Path]:
        """A path to write to. The file is safely stored when the block ends, or not at all."""
        with self.temporary() as path:
            yield path
            with _reaching_storage():
                if self._is_local:
                    self._move_on_disk(path, key)
                else:
                    self._fs.put_file(str(path), self._path(key))

    @contextmanager
    def temporary(self) -> Iterator[Path]:
        """A path on the data disk; the system's temporary folder is often held in memory."""
        path = self._spool / new_id()
        try:
            yield path
        finally:
            path.unlink(missing_ok=True)

    def keep(self, scratch: str, key: str) -> None:
        """Store a scratch file under a lasting key. It may or may not stay where it was, too."""
        with _reaching_storage(), _expecting_file():
            if self._is_local:
                self._move_on_disk(Path(self._path(scratch)), key)
            else:
                self._fs.cp_file(self._path(scratch), self._path(key))

    def delete(self, key: str) -> None:
        """A file, or a folder with all that is in it."""
        with _reaching_storage(), suppress(FileNotFoundError):
            self._fs.rm(self._path(key), recursive=True)

    def names(self, folder: str) -> list[str]:
        with _reaching_storage(), suppress(FileNotFoundError):
            paths = self._fs.ls(self._path(folder), detail=False)
            return [path.rpartition("/")[2] for path in paths]
        return []

    def check(self) -> None:
        """Raises unless a file can be stored."""
        self.write("ready", b"ready")

    def clear_spool(self) -> None:
        """Remove what killed processes left behind."""
        for path in self._spool.iterdir():
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _DAY:
                    path.unlink()

    def _path(self, key: str) -> str:
        return f"{self._root}/{key}"

    def _move_on_disk(self, source: Path, key: str) -> None:
        target = Path(self._path(key))
        target.parent.mkdir(parents=True, exist_ok=True)
        self._fs.mv(str(source), str(target))
        # A record is about to name the file, and must not outlive it in a power cut.
        for path in (target, target.parent) if os.name == "posix" else ():
            descriptor = os.open(path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
