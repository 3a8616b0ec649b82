"""Files that no record names: those about to be stored, and those that are no longer needed.

Each is listed here first, so that it is cleared away even if its process is killed half way. Only
listed files are ever cleared: a server that is given the wrong database destroys nothing.
"""

import time

import sqlalchemy as sa

from fewdim_service.errors import UnavailableError
from fewdim_service.store.tables import pending_files

# Far longer than it takes to read the largest upload.
_RESERVED_SECONDS = 24 * 3600
_RELEASED = 0.0


def reserve(db: sa.Connection, file: str) -> None:
    """Before the file is stored."""
    db.execute(pending_files.insert().values(file=file, expires=time.time() + _RESERVED_SECONDS))


def claim(db: sa.Connection, file: str) -> None:
    """With the record that names the file."""
    reservation = (
        pending_files.delete().filter_by(file=file).where(pending_files.c.expires > _RELEASED)
    )
    if not db.execute(reservation).rowcount:
        raise UnavailableError("Storing the result took too long, and it was dropped. Try again.")


def abandon(db: sa.Connection, file: str) -> None:
    """End the reservation. It does nothing to a file that was claimed after all."""
    db.execute(pending_files.update().filter_by(file=file).values(expires=_RELEASED))


def release(db: sa.Connection, file: str) -> None:
    """With the removal of the record that named the file."""
    db.execute(pending_files.insert().values(file=file, expires=_RELEASED))


def expired(db: sa.Connection) -> list[str]:
    """The files that may be deleted. None of them can be claimed after this."""
    update = pending_files.update().where(pending_files.c.expires < time.time())
    return list(db.scalars(update.values(expires=_RELEASED).returning(pending_files.c.file)))


def forget(db: sa.Connection, file: str) -> None:
    db.execute(pending_files.delete().filter_by(file=file))


def count_undeleted(db: sa.Connection) -> int:
    query = sa.select(sa.func.count()).where(pending_files.c.expires == _RELEASED)
    return db.execute(query).scalar_one()
