"""Keeping the files in step with the list of pending ones."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager, suppress

import sqlalchemy as sa

from fewdim_service.errors import OUTAGES, StorageRefusedError
from fewdim_service.store import pending_files
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files, new_key


async def delete(
    database: Database, files: Files, removal: Callable[..., None], *args: object
) -> None:
    """Commit the removal of some records, then erase the files that they named."""

    def remove(db: sa.Connection) -> set[str]:
        earlier = set(pending_files.expired(db))
        removal(db, *args)
        return set(pending_files.expired(db)) - earlier

    await asyncio.to_thread(_erase, database, files, await database.commit(remove))


def clear(database: Database, files: Files) -> None:
    """Erase all that is due: what a kill, an outage or a refusal has left."""
    with database.write() as db:
        expired = pending_files.expired(db)
    _erase(database, files, expired)


def _erase(database: Database, files: Files, keys: Iterable[str]) -> None:
    """What cannot be deleted now stays listed for a later `clear`."""
    refused = []
    with suppress(*OUTAGES):
        files.spool.clear()
        database.empty_log()
        for key in keys:
            try:
                files.delete(key)
            except StorageRefusedError:
                refused.append(key)
                continue
            with database.write() as db:
                pending_files.forget(db, key)
    if refused:
        raise StorageRefusedError(
            f"The record is deleted, but the file storage refuses to delete {refused[0]}, so the "
            "data is still there. Allow fewdim to delete; a worker will then remove it."
        )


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
