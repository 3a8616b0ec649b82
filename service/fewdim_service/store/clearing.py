"""Keeping the files in step with the list of pending ones."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from fewdim_service.errors import OUTAGES
from fewdim_service.store import pending_files
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files, new_key


def clear(database: Database, files: Files) -> None:
    """What an outage keeps from being deleted stays listed for the next call."""
    with suppress(*OUTAGES):
        with database.write() as db:
            expired = pending_files.expired(db)
        for file in expired:
            files.delete(file)
            with database.write() as db:
                pending_files.forget(db, file)


@asynccontextmanager
async def reserved_key(database: Database, folder: str, suffix: str) -> AsyncIterator[str]:
    """A key for the block to store a file under, and to name in a record."""
    key = new_key(folder, suffix)
    await database.commit(pending_files.reserve, key)
    try:
        yield key
    except Exception:
        with suppress(*OUTAGES):
            await database.commit(pending_files.abandon, key)
        raise
