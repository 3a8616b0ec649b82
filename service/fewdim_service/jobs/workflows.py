"""A job as DBOS workflows: one for the job, and one for each task, which any worker may take.

A step that has finished is not run again after a crash. Steps pass on only file keys and small
plain data.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from typing import Any

from dbos import DBOS, SetEnqueueOptions
from dbos import error as dbos_error

from fewdim_service.errors import OUTAGES, explain
from fewdim_service.jobs import publishing, tasks
from fewdim_service.jobs.payload import TASKS, JobPayload
from fewdim_service.jobs.queue import Queue
from fewdim_service.jobs.sharing import SharedSlots
from fewdim_service.logs import fields, log
from fewdim_service.settings import Settings
from fewdim_service.store import jobs
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files

_POLL_SECONDS = (0.02, 0.1)


class Workflows:
    def __init__(
        self, settings: Settings, database: Database, files: Files, queue: Queue, slots: SharedSlots
    ) -> None:
        self._settings = settings
        self._database = database
        self._files = files
        self._queue = queue
        self._slots = slots

        # DBOS registers plain functions only, not bound methods.
        @DBOS.workflow(name="job")
        async def job_workflow(job: dict[str, Any]) -> None:
            await self._run_job(JobPayload(**job))

        @DBOS.workflow(name="task")
        async def task_workflow(job: dict[str, Any], task: dict[str, Any]) -> str:
            _take_next_when_done(TASKS)
            return await self._step(self._run_task, JobPayload(**job), task)

        self._task_workflow = task_workflow

    async def _run_job(self, job: JobPayload) -> None:
        _take_next_when_done(job.queue)
        try:
            if job.kind == "scoring":
                await self._step(self._score, job)
            else:
                await self._run_plan(job)
        except Exception as error:
            await self._fail(job, error)

    async def _run_plan(self, job: JobPayload) -> None:
        results: list[str] = []
        while round := await self._step(self._advance, job, results):
            results = results + await self._run_round(job, round)

    async def _run_round(self, job: JobPayload, round: tasks.Tasks) -> list[str]:
        if len(round["tasks"]) == 1:  # There is nothing to share out, so skip the queue.
            return [await self._step(self._run_task, job, round["tasks"][0])]
        handles = []
        for position, task in enumerate(round["tasks"], 1):
            # Each job has a partition of the queue, so that none can fill it.
            with SetEnqueueOptions(priority=position, queue_partition_key=job.id):
                handle = await DBOS.enqueue_workflow_async(
                    TASKS, self._task_workflow, asdict(job), task
                )
            handles.append(handle)
            DBOS.wake_queue(TASKS)
        results = []
        for done, (task, handle) in enumerate(zip(round["tasks"], handles, strict=True), 1):
            # The long tasks come first, and nothing but the progress waits for news of them.
            poll = min(max(task["cost"] / 5, _POLL_SECONDS[0]), _POLL_SECONDS[1])
            results.append(await handle.get_result(polling_interval_sec=poll))
            if done < len(handles):
                share = (round["end"] - round["start"]) * done / len(handles)
                await self._write(jobs.report, job.id, round["start"] + share)
        return results

    async def _advance(self, job: JobPayload, results: list[str]) -> tasks.Tasks | None:
        step = await self._compute(job, tasks.advance, self._files, job, results)
        if isinstance(step, tasks.Finished):
            await self._publish(job, step)
            return None
        round, summary = step
        goes_on = await self._write(jobs.report, job.id, round["start"], result=summary or None)
        return round if goes_on else None

    async def _run_task(self, job: JobPayload, task: dict[str, Any]) -> str:
        return await self._compute(job, tasks.run, self._files, job, task)

    async def _score(self, job: JobPayload) -> None:
        await self._publish(
            job, await self._compute(job, tasks.score, self._settings, self._files, job)
        )

    async def _publish(self, job: JobPayload, finished: tasks.Finished) -> None:
        file = await _persist(publishing.keep_file, self._database, self._files, job, finished)
        await _persist(publishing.publish, self._database, job, finished, file)
        log.info("Job %s is done", job.id, extra=fields(job=job.id, kind=job.kind))

    async def _fail(self, job: JobPayload, error: Exception) -> None:
        if self._slots.closed:  # The worker is stopping, which is no failure of the job.
            raise asyncio.CancelledError
        known = explain(error)
        reason = str(known or "The job met a fault. The worker's log has more, under the job's id.")
        if await _persist(self._queue.stop, job.id, "failed", reason):
            # A known error may quote the user's data, which has no place in a log.
            facts = fields(job=job.id, kind=job.kind)
            log.warning("Job %s failed", job.id, exc_info=None if known else error, extra=facts)

    async def _compute[T](self, job: JobPayload, function: Callable[..., T], *args: object) -> T:
        """The job counts as running from its first slot, and only computing uses up its time."""
        seconds = job.seconds or self._settings.job_seconds
        start = partial(self._database.commit, jobs.start, job.id)
        run = partial(self._slots.run, job.id, seconds, start, function, *args)
        return await _despite_outage(run)

    async def _write[T](self, change: Callable[..., T], *args: object, **kwargs: object) -> T:
        return await _despite_outage(partial(self._database.commit, change, *args, **kwargs))

    @staticmethod
    async def _step[T](function: Callable[..., Coroutine[Any, Any, T]], *args: object) -> T:
        """A cancel interrupts the step, which kills its slot."""
        name = function.__name__.lstrip("_")
        return await DBOS.run_step_async({"name": name, "preemptible": True}, function, *args)


async def _persist[T](function: Callable[..., T], *args: object) -> T:
    """Call in a thread, outside the workflow's context, which would forbid a cancel of itself."""
    loop = asyncio.get_running_loop()
    return await _despite_outage(partial(loop.run_in_executor, None, function, *args))


async def _despite_outage[T](attempt: Callable[[], Awaitable[T]]) -> T:
    """Wait for the database or the storage to come back. A cancel ends the wait."""
    while True:
        try:
            return await attempt()
        except OUTAGES:
            await asyncio.sleep(1)


def _take_next_when_done(queue: str) -> None:
    """Otherwise the freed place would stand empty until the queue's next poll."""

    def wake(_: object) -> None:
        with suppress(dbos_error.DBOSException):  # It may have shut down.
            DBOS.wake_queue(queue)

    if task := asyncio.current_task():
        task.add_done_callback(wake)
