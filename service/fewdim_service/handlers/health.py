"""Whether the service can do its work, and how much of it there is."""

import asyncio

from fewdim_service import telemetry
from fewdim_service.errors import DATABASE_DOWN, UnavailableError, explain
from fewdim_service.handlers.shapes import Readiness
from fewdim_service.logs import log
from fewdim_service.settings import Settings
from fewdim_service.store import jobs, workers
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files


class Health:
    def __init__(self, settings: Settings, database: Database, files: Files) -> None:
        self._lost_seconds = settings.worker_lost_seconds
        self._database = database
        self._files = files

    async def ready(self) -> Readiness:
        alive = await self._database.fetch(workers.count_alive, self._lost_seconds)
        try:
            await asyncio.to_thread(self._files.check)
        except Exception as error:  # Each kind of storage has errors of its own.
            log.warning("File storage failed its check: %s", error)
            raise explain(error) or UnavailableError("File storage cannot be written.") from error
        return Readiness(workers=alive)

    async def metrics(self) -> bytes:
        """In Prometheus's text format. While the database is down, its figures are left out."""
        try:
            totals = await self._database.fetch(jobs.totals)
            alive = await self._database.fetch(workers.count_alive, self._lost_seconds)
        except DATABASE_DOWN:
            return await asyncio.to_thread(telemetry.render)
        return await asyncio.to_thread(telemetry.render, telemetry.JobFigures(totals, alive))
