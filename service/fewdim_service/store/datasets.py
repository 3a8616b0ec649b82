"""Records of data sets."""

import time
from pathlib import PurePosixPath
from typing import Any

import sqlalchemy as sa

from fewdim_service.errors import ConflictError, NotFoundError
from fewdim_service.store import jobs, pending_files
from fewdim_service.store.database import Record, page
from fewdim_service.store.tables import datasets, has_id

_BRIEF = [column for column in datasets.c if column.name != "description"]


def add(db: sa.Connection, name: str | None, file: str, description: dict[str, Any]) -> Record:
    pending_files.claim(db, file)
    insert = datasets.insert().values(
        id=PurePosixPath(file).stem,  # So a message about the file names the data set.
        created=time.time(),
        name=name,
        rows=description["rows"],
        column_count=len(description["columns"]),
        file=file,
        description=description,
    )
    return db.execute(insert.returning(datasets)).one()


def find(db: sa.Connection, id: str, *, described: bool = False) -> Record | None:
    query = sa.select(datasets) if described else sa.select(*_BRIEF)
    return db.execute(query.where(has_id(datasets, id))).first()


def get(db: sa.Connection, id: str, *, described: bool = False) -> Record:
    if dataset := find(db, id, described=described):
        return dataset
    raise NotFoundError(f"There is no data set with the id {id!r}. GET /datasets lists them.")


def newest(db: sa.Connection, offset: int, limit: int) -> tuple[list[Record], int]:
    return page(db, sa.select(*_BRIEF).order_by(datasets.c.created.desc()), offset, limit)


def delete_if_spent(db: sa.Connection, job_id: str) -> None:
    """The data set of a job that has just ended, if it asked for that and no other job needs it."""
    job = jobs.get(db, job_id)
    if job.request.get("delete_dataset") and not jobs.first_unfinished(db, dataset=job.dataset):
        delete(db, job.dataset)


def delete(db: sa.Connection, id: str) -> None:
    dataset = get(db, id)
    if job := jobs.first_unfinished(db, dataset=id):
        raise ConflictError(f"Job {job} needs this data set. Wait for it to end, or cancel it.")
    db.execute(datasets.delete().where(datasets.c.id == id))
    pending_files.release(db, dataset.file)
