"""Files by key, in a folder or in anything that fsspec reaches. No user's text is in a key."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, cast

import fsspec
from fsspec.implementations.local import LocalFileSystem

from fewdim_service.settings import Settings
from fewdim_service.store.schema import new_id

_DAY = 24 * 3600


def new_key(folder: str, suffix: str = "") -> str:
    return f"{folder}/{new_id()}{suffix}"


class Files:
    def __init__(self, settings: Settings) -> None:
        url = settings.storage_url or str(settings.folder("files"))
        # Other machines write here too, so no listing may be remembered.
        self._fs, self._root = fsspec.url_to_fs(url, use_listings_cache=False)
        self._is_local = isinstance(self._fs, LocalFileSystem)
        self._spool = settings.folder("spool")

    def read(self, key: str) -> bytes:
        return cast(bytes, self._fs.cat_file(self._path(key)))

    def open(self, key: str) -> BinaryIO:
        return cast(BinaryIO, self._fs.open(self._path(key)))

    def write(self, key: str, content: bytes) -> None:
        with self.creating(key) as path:
            path.write_bytes(content)

    @contextmanager
    def reading(self, key: str) -> Iterator[Path]:
        """The file as a path on this machine."""
        if self._is_local:
            yield Path(self._path(key))
        else:
            with self.temporary() as path:
                self._fs.get_file(self._path(key), str(path))
                yield path

    @contextmanager
    def creating(self, key: str) -> Iterator[Path]:
        """A path to write to. The file is safely stored when the block ends, or not at all."""
        with self.temporary() as path:
            yield path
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

    def move(self, source: str, key: str) -> None:
        if self._is_local:
            self._move_on_disk(Path(self._path(source)), key)
        else:
            self._fs.mv(self._path(source), self._path(key))

    def delete(self, key: str) -> None:
        """A file, or a folder with all that is in it."""
        with suppress(FileNotFoundError):
            self._fs.rm(self._path(key), recursive=True)

    def names(self, folder: str) -> list[str]:
        try:
            paths = self._fs.ls(self._path(folder), detail=False)
        except FileNotFoundError:
            return []
        return [path.rpartition("/")[2] for path in paths]

    def check(self) -> None:
        """Raises unless a file can be stored."""
        key = new_key("checks")
        self.write(key, b"ready")
        self.delete(key)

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
