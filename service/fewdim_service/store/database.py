"""The connection to SQLite or PostgreSQL, which our tables share with DBOS's."""

import asyncio
import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, Concatenate

import filelock
import sqlalchemy as sa

from fewdim_service.settings import Settings
from fewdim_service.store.tables import catalog

Record = sa.Row[*tuple[Any, ...]]

_MIGRATION_LOCK = 0x66657764696D  # Any number will do, if every replica uses it.
# Left to itself, TCP takes from minutes to hours to notice that the database's machine has gone.
_POSTGRESQL_TIMEOUTS = {"connect_timeout": 5, "keepalives_idle": 5, "tcp_user_timeout": 15_000}
_BUSY_SECONDS = 30
_LOG_WAIT_MILLISECONDS = 250


class Database:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.engine = create_engine(settings)
        # Its own threads, so that calls stuck on a database that is down hold up nothing else.
        self._threads = ThreadPoolExecutor(16, "database")

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self.engine.connect() as connection:
            yield connection

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """A `read` that sees the tables as they were at one moment, and holds up no writer."""
        with self.read() as connection:
            if self.engine.name == "sqlite":
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
                connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            yield connection

    @contextmanager
    def closing(self) -> Iterator[None]:
        """For a short-lived use: its connections end with the block."""
        try:
            yield
        finally:
            self.engine.dispose()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that has the tables to itself: what it checks stays true until it ends.

        Writes are few and short, so taking turns costs little and rules out every race.
        """
        with self.engine.begin() as connection:
            connection.execute(catalog.update().values(revision=catalog.c.revision))
            yield connection

    async def fetch[T, **P](
        self, query: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`read`, for the event loop."""

        def run() -> T:
            with self.read() as connection:
                return query(connection, *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._threads, run)

    async def commit[T, **P](
        self, change: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`write`, for the event loop."""

        def run() -> T:
            with self.write() as connection:
                return change(connection, *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._threads, run)

    def migrate(self) -> None:
        """Bring the schema up to date. Processes that start together take turns."""
        from dbos import DBOS

        from fewdim_service.store import migrations

        is_sqlite = self.engine.name == "sqlite"
        lock = filelock.FileLock(self._settings.folder("locks") / "migration")
        with lock, self.engine.connect() as connection:
            if is_sqlite:
                connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            DBOS.migrate(self.engine.url.render_as_string(hide_password=False))
            if is_sqlite:  # Its driver would commit each CREATE TABLE by itself.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            earlier = migrations.format_of(connection)
            migrations.upgrade(connection)
            connection.commit()
            if is_sqlite and earlier == "1":  # Its free pages may still hold what was deleted.
                connection.exec_driver_sql("VACUUM")

    def empty_log(self) -> None:
        """SQLite's write-ahead log holds old copies of rows, also of deleted ones.

        A long read, such as a backup, puts this off until a later call.
        """
        if self.engine.name == "sqlite":
            with self.read() as connection:
                connection.exec_driver_sql(f"PRAGMA busy_timeout = {_LOG_WAIT_MILLISECONDS}")
                try:
                    connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").close()
                finally:
                    connection.exec_driver_sql(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")


def create_engine(settings: Settings, *, durable: bool = True) -> sa.Engine:
    """Without `durable`, SQLite commits faster, and a power cut may undo the last few."""
    if settings.database_url:
        url = sa.make_url(settings.database_url.get_secret_value())
    else:
        settings.folder(settings.database_file.parent.name)
        url = sa.URL.create("sqlite", database=str(settings.database_file))
    create = partial(
        sa.create_engine,
        max_overflow=20,
        hide_parameters=True,  # They hold users' data, and errors are logged.
        json_serializer=partial(json.dumps, allow_nan=False, separators=(",", ":")),
    )
    if url.get_backend_name() != "sqlite":
        timeouts = {k: str(v) for k, v in _POSTGRESQL_TIMEOUTS.items() if k not in url.query}
        url = url.set(drivername="postgresql+psycopg").update_query_dict(timeouts)
        engine = create(url, pool_pre_ping=True)
        # A process that freezes in a transaction must not keep all others from writing.
        set_up = ["SET idle_in_transaction_session_timeout = '10s'"]
    else:
        engine = create(
            url, connect_args={"timeout": _BUSY_SECONDS, "isolation_level": "IMMEDIATE"}
        )
        set_up = [
            "PRAGMA foreign_keys = ON",
            "PRAGMA secure_delete = ON",  # What is deleted is overwritten with zeros.
            f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}",
        ]

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        for statement in set_up:
            connection.execute(statement)
        connection.commit()

    return engine


def page(
    connection: sa.Connection, query: sa.Select[*tuple[Any, ...]], offset: int, limit: int
) -> tuple[list[Record], int]:
    """One page of a query's records, and how many there are in all."""
    count = query.with_only_columns(sa.func.count(), maintain_column_froms=True).order_by(None)
    records = list(connection.execute(query.offset(offset).limit(limit)))
    return records, connection.execute(count).scalar_one()
