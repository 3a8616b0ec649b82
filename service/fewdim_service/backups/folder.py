"""A backup on disk. It holds what SHA256SUMS lists, and that file is replaced in one step."""

import hashlib
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import filelock

from fewdim_service.errors import BackupError
from fewdim_service.store.files import flush_to_disk

FILES = "files/"
RECORDS = "records/"
KEY_FILE = "api-key"

_MANIFEST = "SHA256SUMS"
_MARKER = "README.txt"
_MARKER_TEXT = "A backup of fewdim. `fewdim restore` reads it, and `fewdim backup` updates it.\n"
_ENTRY = re.compile(r"([0-9a-f]{64})  (\w[\w.-]*(?:/\w[\w.-]*)*)")


class Summary(NamedTuple):
    datasets: int
    models: int
    jobs: int
    # The keys of the files that records name, and that were lost or damaged before the backup.
    lacking: list[str]


class BackupFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def updating(self) -> Iterator[None]:
        """Make the folder or take it over, closed to other users and to a second backup."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        marker = self.path / _MARKER
        if not (marker.exists() and marker.read_bytes() == _MARKER_TEXT.encode()):
            if any(path.name != "lost+found" for path in self.path.iterdir()):
                raise BackupError(f"{self.path} holds other files. Name a new or an empty folder.")
            marker.touch(0o600)
            marker.write_bytes(_MARKER_TEXT.encode())
        self.path.chmod(0o700)
        with filelock.FileLock(self.path / "lock", mode=0o600):
            yield

    def manifest(self) -> dict[str, str]:
        """The SHA-256 of each file, by name. It is empty before the first backup has finished."""
        path = self.path / _MANIFEST
        lines = path.read_text(errors="replace").splitlines() if path.exists() else []
        entries = list(map(_ENTRY.fullmatch, lines))
        if not all(entries):
            raise BackupError(f"{path} is damaged. Use another backup, or another folder.")
        return {entry[2]: entry[1] for entry in entries if entry}

    def is_whole(self, name: str, digest: str | None) -> bool:
        path = self.path / name
        return path.is_file() and sha256_of(path) == digest

    def new_file(self, name: str) -> Path:
        """An empty one that only its owner can read."""
        for folder in reversed(Path(name).parents):
            (self.path / folder).mkdir(mode=0o700, exist_ok=True)
        path = self.path / name
        path.unlink(missing_ok=True)
        path.touch(0o600)
        return path

    def add(self, name: str, source: Path) -> str:
        """Copy a file in, read it back, and return its digest."""
        digest, copy = sha256_of(source), self.new_file(f"{RECORDS}partial")
        shutil.copyfile(source, copy)
        if sha256_of(copy) != digest:
            raise BackupError(f"{self.path / name} does not read back as written. Check the disk.")
        flush_to_disk(copy.replace(self.new_file(name)))
        return digest

    def commit(self, manifest: Mapping[str, str]) -> None:
        """From here on the backup is the new one. What only the old one needed is removed."""
        listing = self.new_file(f"{RECORDS}partial")
        listing.write_text("".join(f"{manifest[name]}  {name}\n" for name in sorted(manifest)))
        flush_to_disk(listing)
        flush_to_disk(listing.replace(self.path / _MANIFEST))
        for path in [*(self.path / FILES).rglob("*"), *(self.path / RECORDS).iterdir()]:
            if path.is_file() and path.relative_to(self.path).as_posix() not in manifest:
                path.unlink()


def records_in(manifest: Mapping[str, str]) -> str | None:
    """The name of the SQLite file that holds the records."""
    return next((name for name in manifest if name.startswith(RECORDS)), None)


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
