"""What every worker does between times: show that it lives, and see to what others left."""

import time
from collections import Counter

from dbos import DBOS

from fewdim_service.jobs.build import build_id
from fewdim_service.jobs.payload import SCRATCH
from fewdim_service.jobs.queue import Queue
from fewdim_service.logs import log
from fewdim_service.settings import Settings
from fewdim_service.store import clearing, jobs, workers
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files

BEATS_UNTIL_LOST = 10


class Upkeep:
    def __init__(
        self, settings: Settings, worker: str, database: Database, files: Files, queue: Queue
    ) -> None:
        self._lost_seconds = settings.worker_lost_seconds
        self._worker = worker
        self._database = database
        self._files = files
        self._queue = queue
        self._times_seen: Counter[tuple[str, float]] = Counter()

    def sign_on(self) -> None:
        with self._database.write() as db:
            workers.beat(db, self._worker, build_id(), time.time())

    def beat(self) -> None:
        """A worker is lost once its heartbeat has stood still for many of ours.

        Counting beats needs no agreement between clocks, and no beat counts while the database
        is down, when every worker would look dead.
        """
        self.sign_on()
        with self._database.read() as db:
            heartbeats = workers.heartbeats(db).items()
        self._times_seen = Counter({beat: self._times_seen[beat] + 1 for beat in heartbeats})
        for (worker, heartbeat), times in self._times_seen.items():
            if heartbeat == workers.STOPPED or times > BEATS_UNTIL_LOST:
                if DBOS.recover_workflows([worker]):
                    log.warning("Took over the jobs of worker %s", worker)
                with self._database.write() as db:
                    workers.forget(db, worker, heartbeat)

    def sign_off(self) -> None:
        """Let the others take over at once."""
        with self._database.write() as db:
            workers.beat(db, self._worker, build_id(), workers.STOPPED)

    def tidy(self) -> None:
        self._queue.reconcile(self._lost_seconds)
        # Listed first: a job that begins after this has no folder in the list.
        folders = self._files.names(SCRATCH)
        with self._database.read() as db:
            unfinished = jobs.unfinished(db)
        try:
            for id in folders.difference(unfinished):
                self._files.delete(f"{SCRATCH}/{id}")
        finally:
            clearing.clear(self._database, self._files)
