"""Records of jobs. A job's row is the truth about it; DBOS only sees that the work gets done."""

import time
from typing import Any

import sqlalchemy as sa

from fewdim_service.errors import ConflictError, NotFoundError
from fewdim_service.schemas import JobStatus
from fewdim_service.store import pending_files
from fewdim_service.store.database import Record, page
from fewdim_service.store.tables import has_id, job_totals, jobs

_UNFINISHED = jobs.c.status.in_(["queued", "running"])


def add(db: sa.Connection, **values: object) -> Record:
    insert = jobs.insert().values(status="queued", progress=0, created=time.time(), **values)
    return db.execute(insert.returning(jobs)).one()


def get(db: sa.Connection, id: str) -> Record:
    if job := db.execute(jobs.select().where(has_id(jobs, id))).first():
        return job
    raise NotFoundError(f"There is no job with the id {id!r}. GET /jobs lists them.")


def get_succeeded(db: sa.Connection, id: str) -> Record:
    job = get(db, id)
    if job.status != "succeeded":
        raise ConflictError(f"Job {id} has no result: its status is {job.status!r}.")
    return job


def with_idempotency_key(db: sa.Connection, key: str) -> Record | None:
    return db.execute(jobs.select().where(jobs.c.idempotency_key == key)).first()


def newest(
    db: sa.Connection, /, offset: int, limit: int, **equal_to: str | None
) -> tuple[list[Record], int]:
    filters = {name: value for name, value in equal_to.items() if value}
    query = jobs.select().filter_by(**filters).order_by(jobs.c.created.desc())
    return page(db, query, offset, limit)


def unfinished(db: sa.Connection) -> list[str]:
    return list(db.scalars(sa.select(jobs.c.id).where(_UNFINISHED).order_by(jobs.c.created)))


def is_unfinished(db: sa.Connection, id: str) -> bool:
    return db.scalar(sa.select(jobs.c.id).where(has_id(jobs, id), _UNFINISHED)) is not None


def first_unfinished(db: sa.Connection, **equal_to: str) -> str | None:
    query = sa.select(jobs.c.id).where(_UNFINISHED).filter_by(**equal_to)
    return db.scalars(query.limit(1)).first()


def count(db: sa.Connection, status: JobStatus) -> int:
    return db.execute(sa.select(sa.func.count()).where(jobs.c.status == status)).scalar_one()


def counts(db: sa.Connection) -> list[Record]:
    """For each kind and status, how many jobs are on record."""
    query = sa.select(jobs.c.kind, jobs.c.status, sa.func.count())
    return list(db.execute(query.group_by(jobs.c.kind, jobs.c.status)))


def totals(db: sa.Connection) -> list[Record]:
    """For each kind and status: how many jobs ever ended so, and the seconds that they ran."""
    return list(db.execute(job_totals.select()))


def start(db: sa.Connection, id: str) -> bool:
    started = sa.func.coalesce(jobs.c.started, time.time())
    return _update(db, id, status="running", started=started)


def report(db: sa.Connection, id: str, progress: float, **values: Any) -> bool:
    """Progress never falls, though a job that is resumed passes its earlier marks again."""
    highest = sa.case((jobs.c.progress > progress, jobs.c.progress), else_=progress)
    return _update(db, id, progress=highest, **values)


def end(db: sa.Connection, id: str, status: JobStatus, **values: Any) -> bool:
    """Give the job its one outcome. Success, failure and a cancel compete; the first one wins."""
    if not _update(db, id, status=status, ended=time.time(), **values):
        return False
    job = db.execute(sa.select(jobs.c.kind, jobs.c.started, jobs.c.ended).filter_by(id=id)).one()
    key, seconds = {"kind": job.kind, "status": status}, job.ended - (job.started or job.ended)
    more = {"jobs": job_totals.c.jobs + 1, "seconds": job_totals.c.seconds + seconds}
    if not db.execute(job_totals.update().filter_by(**key).values(more)).rowcount:
        db.execute(job_totals.insert().values(**key, jobs=1, seconds=seconds))
    return True


def delete(db: sa.Connection, id: str) -> None:
    job = get(db, id)
    if job.ended is None:
        raise ConflictError(f"Job {id} is {job.status}. Cancel it first.")
    db.execute(jobs.delete().where(jobs.c.id == id))
    if job.file:
        pending_files.release(db, job.file)


def _update(db: sa.Connection, id: str, **values: Any) -> bool:
    """False if the job has ended, after which nothing about it changes."""
    return (
        db.execute(jobs.update().where(has_id(jobs, id), _UNFINISHED).values(values)).rowcount > 0
    )
