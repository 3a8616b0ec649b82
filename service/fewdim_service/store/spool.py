"""Files in transit, on the data disk: the system's temporary folder is often held in memory."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import filelock

from fewdim_service.store.tables import new_id


class Spool:
    """A process holds a lock for each file that it uses, so what a killed one left can be told."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def temporary(self) -> AbstractContextManager[Path]:
        """A path to write to. The file is deleted when the block ends."""
        return self._holding(new_id(), wait=True)

    def clear(self) -> None:
        """Remove what killed processes left behind."""
        for name in {path.stem for path in self._folder.iterdir()}:
            with suppress(OSError), self._holding(name, wait=False):
                pass

    @contextmanager
    def _holding(self, name: str, *, wait: bool) -> Iterator[Path]:
        path, lock = self._folder / name, self._folder / f"{name}.lock"
        with filelock.FileLock(lock, blocking=wait):
            try:
                yield path
            finally:
                path.unlink(missing_ok=True)
                with suppress(OSError):  # On Windows, the lock's release removes it.
                    lock.unlink()
