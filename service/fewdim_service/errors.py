"""What the service adds to the library's errors, and how any failure is put to the user.

FewdimError
    UnauthorizedError    no key, or a wrong one
    ForbiddenError       the key, host or origin may not do this
    NotFoundError
        MissingFileError
    ConflictError        it cannot be done in the present state
    BusyError            too many jobs are waiting
    UnavailableError     a part of the service is down for now
        StorageDownError
    StorageFullError
    StorageRefusedError  the storage is up, and denies us
    DamagedFileError     a stored file is not what was written
    BackupError
    StartupError         the service cannot start as it is set up
"""

import errno

from sqlalchemy import exc

from fewdim.errors import FewdimError, LimitError


class UnauthorizedError(FewdimError):
    pass


class ForbiddenError(FewdimError):
    pass


class NotFoundError(FewdimError):
    pass


class MissingFileError(NotFoundError):
    pass


class ConflictError(FewdimError):
    pass


class BusyError(FewdimError):
    pass


class UnavailableError(FewdimError):
    pass


class StorageDownError(UnavailableError):
    pass


class StorageFullError(FewdimError):
    pass


class StorageRefusedError(FewdimError):
    pass


class DamagedFileError(FewdimError):
    pass


class BackupError(FewdimError):
    pass


class StartupError(FewdimError):
    pass


# InternalError is what PostgreSQL gives for a session that it ended, and on a read-only standby.
DATABASE_DOWN = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
OUTAGES = (*DATABASE_DOWN, StorageDownError)
# The last is PostgreSQL's.
_DISK_FULL = {errno.ENOSPC, errno.EDQUOT, "SQLITE_FULL", "SQLITE_IOERR_SHMSIZE", "53100"}


def is_disk_full(error: BaseException) -> bool:
    cause = getattr(error, "orig", error)
    codes = (getattr(cause, name, None) for name in ("errno", "sqlite_errorname", "sqlstate"))
    return not _DISK_FULL.isdisjoint(codes)


def explain(error: BaseException) -> FewdimError | None:
    """The failure in words fit for a user, or None if it is a fault of ours."""
    if isinstance(error, FewdimError):
        return error
    if is_disk_full(error):
        return StorageFullError("The server's disk is full. Free some space, then try again.")
    if isinstance(error, DATABASE_DOWN):
        return UnavailableError("The database cannot be reached. Try again shortly.")
    if isinstance(error, MemoryError):
        return LimitError("The server ran out of memory. Use fewer rows or columns.")
    return None
