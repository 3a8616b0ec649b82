"""Jobs: check and submit, watch, cancel, fetch the result."""

import asyncio
import time
from dataclasses import asdict
from typing import Any, BinaryIO, Literal

import sqlalchemy as sa

from fewdim.errors import InputError
from fewdim_service.errors import BusyError, ConflictError
from fewdim_service.handlers import offloaded
from fewdim_service.jobs.payload import JobPayload
from fewdim_service.jobs.queue import Queue
from fewdim_service.processes import Pool
from fewdim_service.schemas import (
    FitRequest,
    Job,
    JobKind,
    JobPage,
    JobStatus,
    Paging,
    ScoringRequest,
    SweepRequest,
)
from fewdim_service.serving.cache import ModelCache, Version
from fewdim_service.settings import Settings
from fewdim_service.store import clearing, datasets, jobs, models
from fewdim_service.store.database import Database, Record
from fewdim_service.store.files import Files
from fewdim_service.store.tables import new_id

Request = FitRequest | SweepRequest | ScoringRequest


class Jobs:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        files: Files,
        pool: Pool,
        queue: Queue,
        cache: ModelCache,
    ) -> None:
        self._settings = settings
        self._database = database
        self._files = files
        self._pool = pool
        self._queue = queue
        self._cache = cache

    async def submit(self, request: Request, idempotency_key: str | None = None) -> Job:
        """A request that cannot work is refused here, before anything is queued."""
        if earlier := await self._database.fetch(
            self.admit, request.kind, request.as_given(), idempotency_key
        ):
            return Job.model_validate(earlier)
        job = await self._check(request)
        record = await self._database.commit(self._add, job, request, idempotency_key)
        return Job.model_validate(record)

    async def get(self, id: str, wait: float = 0) -> Job:
        start = time.monotonic()
        while (waited := time.monotonic() - start) < wait:
            if not await self._database.fetch(jobs.is_unfinished, id):
                break
            # Prompt for a short job, and sparing for a long one.
            await asyncio.sleep(min(0.01 + waited / 50, 0.25, wait - waited))
        job = Job.model_validate(await self._database.fetch(jobs.get, id))
        if job.status == "succeeded":  # Whoever hears of a new version must get it from now on.
            await self._cache.refresh()
        return job

    async def page(
        self, paging: Paging, status: JobStatus | None = None, kind: JobKind | None = None
    ) -> JobPage:
        found, total = await self._database.fetch(
            jobs.newest, paging.offset, paging.limit, status=status, kind=kind
        )
        listed = [Job.model_validate(job) for job in found]
        return JobPage(jobs=listed, total=total, offset=paging.offset, limit=paging.limit)

    async def cancel(self, id: str) -> Job:
        """A job that has already ended stays as it is; the reply's status says which it was."""
        await asyncio.to_thread(self._queue.stop, id, "cancelled")
        return await self.get(id)

    async def delete(self, id: str) -> None:
        if (await self._database.fetch(jobs.get, id)).ended:
            await asyncio.to_thread(self._queue.forget, id)
        await clearing.delete(self._database, self._files, jobs.delete, id)

    async def succeeded(self, id: str) -> Job:
        return Job.model_validate(await self._database.fetch(jobs.get_succeeded, id))

    async def export(self, id: str, format: Literal["csv", "parquet"]) -> BinaryIO:
        """A sweep's cells or a scoring's rows, as an open file."""
        job = await self._database.fetch(jobs.get_succeeded, id)
        if job.kind == "fit":
            raise InputError(f"A fit's result is no table. Its model is at /models/{job.model}.")
        if job.kind == "scoring" and format == "parquet":
            return await asyncio.to_thread(self._files.open, job.file)
        with self._files.spool.temporary() as path:
            if job.kind == "scoring":
                await self._pool.run(offloaded.export_scores, self._files, job.file, path)
            else:
                await self._pool.run(offloaded.export_cells, job.result["cells"], path, format)
            return path.open("rb")  # It stays readable after its name has gone.

    async def _check(self, request: Request) -> JobPayload:
        dataset = await self._database.fetch(datasets.get, request.dataset)
        if isinstance(request, ScoringRequest):
            version = Version.of(await self._database.fetch(models.get, request.model))
            model, model_file = version.ref, version.file
            await self._pool.run(
                offloaded.check_scoring, self._files, dataset.file, version, request.keep
            )
        else:
            model, model_file = request.name, ""
            await self._pool.run(offloaded.check_plan, self._files, dataset.file, request)
        return JobPayload(
            id=new_id(),
            kind=request.kind,
            dataset=dataset.id,
            dataset_file=dataset.file,
            seconds=self.seconds(request.time_limit),
            spec=request.for_library(),
            model=model,
            model_file=model_file,
        )

    def seconds(self, time_limit: float | None) -> float:
        return min(time_limit or self._settings.job_seconds, self._settings.job_seconds)

    def admit(
        self, db: sa.Connection, kind: JobKind, given: dict[str, Any], key: str | None
    ) -> Record | None:
        """The job that this request has already made, if any; otherwise there must be room."""
        if key and (earlier := jobs.with_idempotency_key(db, key)):
            # A refit's record also shows the data set and the name that it settled on.
            settled = {"dataset", "name"} - given.keys() if "refit" in given else set()
            asked = {name: value for name, value in earlier.request.items() if name not in settled}
            if (earlier.kind, asked) != (kind, given):
                raise ConflictError(
                    f"This Idempotency-Key made job {earlier.id} from a different request. "
                    "Use a new key for a new request."
                )
            return earlier
        if jobs.count(db, "queued") >= (limit := self._settings.max_queued_jobs):
            raise BusyError(
                f"The queue is at its limit of {limit:,} waiting jobs. "
                "Try again when some have started, or cancel some."
            )
        return None

    def _add(self, db: sa.Connection, job: JobPayload, request: Request, key: str | None) -> Record:
        # Anything may have happened while the request was being checked.
        if earlier := self.admit(db, request.kind, request.as_given(), key):
            return earlier
        datasets.get(db, job.dataset)
        scorer = models.ref_of(models.get(db, job.model)) if job.kind == "scoring" else None
        return self.enqueue(db, job, request.as_given(), key, scorer)

    def enqueue(
        self,
        db: sa.Connection,
        job: JobPayload,
        request: dict[str, Any],
        key: str | None,
        needs: str | None,
    ) -> Record:
        """The version that it `needs` cannot be deleted until it ends."""
        self._queue.add(db, job)
        return jobs.add(
            db,
            id=job.id,
            kind=job.kind,
            dataset=job.dataset,
            model=needs,
            request=request,
            idempotency_key=key,
            payload=asdict(job),
        )
