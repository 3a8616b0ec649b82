"""Records of prediction logs, and of the Parquet files that they are made of."""

import time
from collections.abc import Sequence
from typing import Any, Literal

import sqlalchemy as sa

from fewdim_service.errors import NotFoundError
from fewdim_service.store import pending_files
from fewdim_service.store.database import Record
from fewdim_service.store.tables import log_parts, new_id, prediction_logs

PartKind = Literal["rows", "labels"]

DAY_SECONDS = 86_400


def find(db: sa.Connection, name: str) -> Record | None:
    return db.execute(prediction_logs.select().filter_by(name=name)).first()


def get(db: sa.Connection, name: str) -> Record:
    if log := find(db, name):
        return log
    raise NotFoundError(f"The model {name!r} keeps no log. PUT /models/{name}/log starts one.")


def every(db: sa.Connection) -> list[Record]:
    return list(db.execute(prediction_logs.select()))


def put(db: sa.Connection, name: str, **settings: object) -> None:
    """Start the log, or change its settings and keep what it has."""
    change = prediction_logs.update().filter_by(name=name).values(**settings, is_stale=True, due=0)
    if not db.execute(change).rowcount:
        new = {"id": new_id(), "name": name, "started": time.time(), "is_stale": False}
        db.execute(
            prediction_logs.insert().values(**new, **settings, dropped=0, due=0, status_due=0)
        )


def delete(db: sa.Connection, log: Record) -> None:
    remove_parts(db, [part.file for part in parts(db, log.id)])
    db.execute(prediction_logs.delete().filter_by(id=log.id))


def update(db: sa.Connection, /, id: str, **values: Any) -> bool:
    """False if the log has been deleted."""
    return db.execute(prediction_logs.update().filter_by(id=id).values(values)).rowcount > 0


def count_dropped(db: sa.Connection, id: str, rows: int) -> None:
    update(db, id, dropped=prediction_logs.c.dropped + rows)


def claim_upkeep(db: sa.Connection, id: str, seconds: float) -> bool:
    """True for one process, and then for none until the time has passed."""
    now = time.time()
    due = prediction_logs.update().filter_by(id=id).where(prediction_logs.c.due <= now)
    return db.execute(due.values(due=now + seconds)).rowcount > 0


def parts(db: sa.Connection, log: str) -> list[Record]:
    """Oldest first."""
    return list(db.execute(log_parts.select().filter_by(log=log).order_by(log_parts.c.last)))


def add_part(db: sa.Connection, /, log: str, file: str, **facts: object) -> None:
    """Its file is dropped if the log has been deleted meanwhile."""
    if not update(db, log, is_stale=True):
        return pending_files.abandon(db, file)
    pending_files.claim(db, file)
    db.execute(log_parts.insert().values(log=log, file=file, **facts))
    return None


def merge_parts(db: sa.Connection, merged: Sequence[Record], file: str) -> None:
    """One file takes the place of several, unless any of them has gone meanwhile."""
    files, last = [part.file for part in merged], max(merged, key=lambda part: part.last)
    present = db.scalar(sa.select(sa.func.count()).where(log_parts.c.file.in_(files)))
    if present != len(files):
        return pending_files.abandon(db, file)
    remove_parts(db, files)
    pending_files.claim(db, file)
    sizes = {name: sum(getattr(part, name) for part in merged) for name in ("rows", "cells")}
    db.execute(log_parts.insert().values(last._asdict() | sizes | {"file": file}))
    return None


def expire(db: sa.Connection, log: Record) -> None:
    oldest = time.time() - log.keep_days * DAY_SECONDS
    if expired := [part.file for part in parts(db, log.id) if part.last < oldest]:
        remove_parts(db, expired)
        update(db, log.id, is_stale=True)


def remove_parts(db: sa.Connection, files: Sequence[str]) -> None:
    for file in files:
        db.execute(log_parts.delete().filter_by(file=file))
        pending_files.release(db, file)
