"""Whether the service can do its work, and how much of it there is."""

import asyncio
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor

import sqlalchemy as sa

from fewdim_service import telemetry
from fewdim_service.errors import DATABASE_DOWN, StorageRefusedError, UnavailableError
from fewdim_service.schemas import Readiness
from fewdim_service.settings import Settings
from fewdim_service.store import jobs, pending_files, prediction_logs, workers
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files

_PROBE_SECONDS = 4


class Health:
    def __init__(self, settings: Settings, database: Database, files: Files) -> None:
        self._lost_seconds = settings.worker_lost_seconds
        self._database = database
        self._files = files
        # Probes of a storage that hangs must not use up the threads that predictions need.
        self._checker = ThreadPoolExecutor(1, "readiness")

    async def ready(self) -> Readiness:
        alive = await _promptly(
            "database", self._database.fetch(workers.count_alive, self._lost_seconds)
        )
        loop = asyncio.get_running_loop()
        await _promptly(
            "file storage", loop.run_in_executor(self._checker, self._files.check_writing)
        )
        return Readiness(status="ready", workers=alive)

    async def metrics(self) -> bytes:
        """In Prometheus's text format. While the database is down, its figures are left out."""
        try:
            figures = await self._database.fetch(self._figures)
        except DATABASE_DOWN:
            return await asyncio.to_thread(telemetry.render)
        return await asyncio.to_thread(telemetry.render, figures)

    def _figures(self, db: sa.Connection) -> telemetry.DeploymentFigures:
        return telemetry.DeploymentFigures(
            counts=jobs.counts(db),
            totals=jobs.totals(db),
            workers=workers.count_alive(db, self._lost_seconds),
            undeleted_files=pending_files.count_undeleted(db),
            live={log.name: log.figures or {} for log in prediction_logs.every(db)},
        )


async def _promptly[T](part: str, check: Awaitable[T]) -> T:
    try:
        return await asyncio.wait_for(check, _PROBE_SECONDS)
    except TimeoutError:
        raise UnavailableError(f"The {part} does not answer. Try again shortly.") from None
    except StorageRefusedError as refusal:
        raise UnavailableError(str(refusal)) from None
