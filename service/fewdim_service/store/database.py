"""The connection to SQLite or PostgreSQL, which our tables share with DBOS's."""

import asyncio
import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import filelock
import sqlalchemy as sa

from fewdim_service.errors import StartupError
from fewdim_service.settings import Settings
from fewdim_service.store.tables import catalog

P = ParamSpec("P")
T = TypeVar("T")
Record = sa.Row[*tuple[Any, ...]]

_MIGRATION_LOCK = 0x66657764696D  # Any number will do, if every replica uses it.
# Left to itself, TCP takes from minutes to hours to notice that the database's machine has gone.
_POSTGRESQL_TIMEOUTS = {"connect_timeout": 5, "keepalives_idle": 5, "tcp_user_timeout": 15_000}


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
    def write(self) -> Iterator[sa.Connection]:
        """A transaction that has the tables to itself: what it checks stays true until it ends.

        Writes are few and short, so taking turns costs little and rules out every race.
        """
        with self.engine.begin() as connection:
            connection.execute(catalog.update().values(revision=catalog.c.revision))
            yield connection

    async def fetch(
        self, query: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`read`, for the event loop."""

        def run() -> T:
            with self.read() as connection:
                return query(connection, *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._threads, run)

    async def commit(
        self, change: Callable[Concatenate[sa.Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """`write`, for the event loop."""

        def run() -> T:
            with self.write() as connection:
                return change(connection, *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._threads, run)

    def migrate(self) -> None:
        """Bring the schema up to date. Processes that start together take turns."""
        from alembic import command, config, util
        from dbos import DBOS

        alembic = config.Config()
        scripts = str(Path(__file__).with_name("migrations"))
        alembic.set_main_option("script_location", scripts.replace("%", "%%"))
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
            alembic.attributes["connection"] = connection
            try:
                command.upgrade(alembic, "head")
            except util.CommandError as error:
                raise StartupError(
                    f"The database was written by a newer fewdim ({error}). Upgrade fewdim."
                ) from error
            connection.commit()


def create_engine(settings: Settings, *, durable: bool = True) -> sa.Engine:
    """Without `durable`, SQLite commits faster, and a power cut may undo the last few."""
    if settings.database_url:
        url = sa.make_url(settings.database_url.get_secret_value())
    else:
        url = sa.URL.create("sqlite", database=str(settings.folder("database") / "fewdim.sqlite"))
    create = partial(
        sa.create_engine,
        max_overflow=20,
        hide_parameters=True,  # They hold users' data, and errors are logged.
        json_serializer=partial(json.dumps, allow_nan=False, separators=(",", ":")),
    )
    if url.get_backend_name() != "sqlite":
        url = url.set(drivername="postgresql+psycopg")
        engine = create(url, pool_pre_ping=True, connect_args=_POSTGRESQL_TIMEOUTS)
        # A process that freezes in a transaction must not keep all others from writing.
        set_up = ["SET idle_in_transaction_session_timeout = '10s'"]
    else:
        engine = create(url, connect_args={"timeout": 30, "isolation_level": "IMMEDIATE"})
        set_up = [
            "PRAGMA foreign_keys = ON",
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
