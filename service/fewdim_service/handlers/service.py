"""The handlers, put together with the parts that they share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fewdim_service.handlers import offloaded
from fewdim_service.handlers.datasets import Datasets
from fewdim_service.handlers.exports import Exports
from fewdim_service.handlers.health import Health
from fewdim_service.handlers.jobs import Jobs
from fewdim_service.handlers.log_upkeep import LogUpkeep
from fewdim_service.handlers.models import Models
from fewdim_service.handlers.plots import Plots
from fewdim_service.handlers.prediction_logs import PredictionLogs
from fewdim_service.handlers.questions import Questions
from fewdim_service.handlers.refits import Refits
from fewdim_service.handlers.reviewer_reports import ReviewerReports
from fewdim_service.jobs.queue import Queue
from fewdim_service.processes import Pool
from fewdim_service.serving.cache import ModelCache
from fewdim_service.serving.predictions import Predictions
from fewdim_service.serving.recorder import Recorder
from fewdim_service.settings import Settings
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files

_SPOOL_SECONDS = 10


class Service:
    def __init__(self, settings: Settings) -> None:
        database, files = Database(settings), Files(settings)
        self.settings = settings
        self._spool = files.spool
        # Whatever needs pandas or scikit-learn, or would hold the GIL for long, runs aside.
        # Predictions have processes of their own, so that no upload keeps them waiting.
        self.offload = Pool(2, niceness=5, memory=settings.job_memory, preload=offloaded.PRELOAD)
        self._bulk = Pool(2, niceness=0, memory=settings.job_memory)
        self._log_writer = Pool(1, niceness=5, memory=settings.job_memory)
        self._recorder = Recorder(database, files, self._log_writer, settings.log_buffer_bytes)
        self.cache = ModelCache(database, files, settings.model_cache_bytes)

        self.datasets = Datasets(settings, database, files, self.offload)
        self.jobs = Jobs(settings, database, files, self.offload, Queue(database), self.cache)
        self.models = Models(database, files, self.offload, self.cache)
        self.plots = Plots(database, files, self.offload)
        self.questions = Questions(database, files, self.offload)
        self.reviewer_reports = ReviewerReports(database, files, self.offload)
        self.exports = Exports(database, files, self.offload)
        self.predictions = Predictions(files, self._bulk, self.cache, self._recorder)
        self.logs = PredictionLogs(database, files, self.offload, self.cache, self._recorder)
        self.refits = Refits(settings, database, files, self.offload, self.jobs, self.logs)
        self._log_upkeep = LogUpkeep(database, files, self.offload, self.logs)
        self.health = Health(settings, database, files)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        self.offload.start(1)
        loops = (self.cache.watch, self._clear_spool, self._recorder.run, self._log_upkeep.run)
        chores = [asyncio.create_task(loop()) for loop in loops]
        try:
            yield
        finally:
            await self._recorder.finish()
            for chore in chores:
                chore.cancel()
            self.offload.close()
            self._bulk.close()
            self._log_writer.close()

    async def _clear_spool(self) -> None:
        """This machine may have no worker to do it."""
        while True:
            await asyncio.to_thread(self._spool.clear)
            await asyncio.sleep(_SPOOL_SECONDS)
