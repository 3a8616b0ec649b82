"""Copying records between databases. The tables are read as they are, in whichever format."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from fewdim_service.store import tables

# These describe the running deployment, and not its data. Workflows are not copied either.
_LEFT_OUT = ("alembic_version", "workers", "pending_files", "loose_files")
_ROWS_AT_ONCE = 100


@contextmanager
def open_file(path: Path) -> Iterator[sa.Connection]:
    """A transaction on a SQLite file."""
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(path)), hide_parameters=True)
    try:
        with engine.begin() as connection:
            yield connection
    finally:
        engine.dispose()


def tables_of(db: sa.Connection) -> list[sa.Table]:
    """Each comes after those that it refers to."""
    metadata = sa.MetaData()
    metadata.reflect(db, only=lambda name, _: name not in _LEFT_OUT)
    return metadata.sorted_tables


def copy(source: sa.Connection, target: sa.Connection, which: list[sa.Table]) -> None:
    for table in which:
        target.execute(table.delete())
        rows = source.execute(table.select(), execution_options={"yield_per": _ROWS_AT_ONCE})
        for part in rows.mappings().partitions():
            target.execute(table.insert(), list(map(dict, part)))


def named_files(db: sa.Connection) -> set[str]:
    present = {str(column) for table in tables_of(db) for column in table.c}
    columns = (column for column in tables.file_columns() if str(column) in present)
    return {key for column in columns for key in db.scalars(sa.select(column)) if key}


def counts(db: sa.Connection) -> tuple[int, int, int]:
    """Of data sets, models and jobs."""
    datasets, models, jobs = (
        db.execute(sa.select(sa.func.count()).select_from(table)).scalar_one()
        for table in (tables.datasets, tables.models, tables.jobs)
    )
    return datasets, models, jobs


def deployment(db: sa.Connection) -> str | None:
    """Format 1 does not say."""
    return db.execute(sa.text("SELECT * FROM catalog")).mappings().one().get("deployment")
