"""The worker process: it takes jobs from the queues and computes in its slots."""

import asyncio
import itertools
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import filelock
import sqlalchemy as sa
from dbos import DBOS

from fewdim_service.errors import DATABASE_DOWN, is_disk_full
from fewdim_service.jobs import tasks
from fewdim_service.jobs.build import build_id
from fewdim_service.jobs.payload import BATCHES, FITS, TASKS
from fewdim_service.jobs.queue import APPLICATION, Queue
from fewdim_service.jobs.sharing import SPARE_SLOTS, SharedSlots
from fewdim_service.jobs.upkeep import BEATS_UNTIL_LOST, Upkeep
from fewdim_service.jobs.workflows import Workflows
from fewdim_service.logs import log
from fewdim_service.processes import Pool, WhenIdle
from fewdim_service.settings import Settings
from fewdim_service.store.database import Database, create_engine
from fewdim_service.store.files import Files
from fewdim_service.store.tables import new_id

_NICENESS = 19  # Predictions come first. At 10, one in a hundred still waits out a time slice.
_TIDY_SECONDS = 5
# An idle slot keeps its tables this long, since their job may be waiting for another slot's task.
_PLAN_SECONDS = 60


def run(settings: Settings) -> None:
    """Work until SIGTERM or Ctrl-C. Unfinished jobs resume here or on another worker."""
    with _identity(settings) as worker:
        asyncio.run(_work(settings, worker))


async def _work(settings: Settings, worker: str) -> None:
    stop, loop = asyncio.Event(), asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop.set))

    database, files = Database(settings), Files(settings)
    queue = Queue(database)
    upkeep = Upkeep(settings, worker, database, files, queue)
    pool = Pool(
        settings.slots + SPARE_SLOTS,
        niceness=_NICENESS,
        memory=settings.job_memory,
        preload=tasks.PRELOAD,
        when_idle=WhenIdle(tasks.forget_plans, _PLAN_SECONDS),
    )
    pool.start(settings.slots)
    slots = SharedSlots(pool, settings.slots)
    Workflows(settings, database, files, queue, slots)
    # Before DBOS resumes our jobs, or another worker might take them for abandoned.
    await asyncio.to_thread(upkeep.sign_on)
    _launch(settings, worker)
    log.info("Worker %s is taking jobs in %d slots", worker, settings.slots)

    beat_seconds = settings.worker_lost_seconds / BEATS_UNTIL_LOST
    chores = [
        asyncio.create_task(_warm_up(slots)),
        asyncio.create_task(_repeat(upkeep.beat, beat_seconds)),
        asyncio.create_task(_repeat(upkeep.tidy, _TIDY_SECONDS)),
    ]
    await stop.wait()
    for chore in chores:
        chore.cancel()
    pool.close()
    await asyncio.to_thread(DBOS.destroy)
    with suppress(*DATABASE_DOWN):
        upkeep.sign_off()


@contextmanager
def _identity(settings: Settings) -> Iterator[str]:
    """An id that no running worker has, and that a worker restarted here gets again."""
    folder = settings.folder("locks")
    for number in itertools.count(1):
        lock = filelock.FileLock(folder / f"worker-{number}", blocking=False)
        with suppress(filelock.Timeout):
            lock.acquire()
            break
    try:
        path = folder / f"worker-{number}.id"
        if not (path.exists() and path.read_text()):
            path.write_text(new_id())
        yield path.read_text()
    finally:
        lock.release()


def _launch(settings: Settings, worker: str) -> None:
    """Called on the event loop, which DBOS then runs the workflows on."""
    # A checkpoint lost in a power cut only means that a step runs again.
    engine = create_engine(settings, durable=False)
    sa.event.listen(engine, "handle_error", _wait_for_space)
    dbos = DBOS(
        config={
            "name": APPLICATION,
            "application_version": build_id(),
            "executor_id": worker,
            "system_database_url": engine.url.render_as_string(hide_password=False),
            "system_database_engine": engine,
            "run_migrations": False,
            "log_level": "CRITICAL",  # It would print a traceback for each fit that fails.
        }
    )
    # `DBOS.register_queue` keeps one limit in the database for all workers, large or small.
    register = dbos._registry._register_internal_queue
    register(FITS, worker_concurrency=max(4, settings.slots // 2), polling_interval_sec=0.05)
    register(BATCHES, worker_concurrency=2, polling_interval_sec=0.2)
    # Only other workers' tasks wait for a poll.
    register(TASKS, partition_worker_concurrency=settings.slots, polling_interval_sec=0.2)
    DBOS.launch()


def _wait_for_space(context: sa.engine.ExceptionContext) -> None:
    """DBOS retries after a time-out. On SQLite's full disk it would drop the workflow."""
    if is_disk_full(context.original_exception):
        raise sa.exc.TimeoutError("The database's disk is full.")


async def _warm_up(slots: SharedSlots) -> None:
    try:
        await slots.warm_up(tasks.warm_up)
    except Exception:
        log.exception("Could not compile ahead of the first job")


async def _repeat(chore: Callable[[], None], seconds: float) -> None:
    while True:
        try:
            await asyncio.to_thread(chore)
        except Exception as error:
            log.warning("The worker's %s failed: %s", chore.__name__, error)
        await asyncio.sleep(seconds)
