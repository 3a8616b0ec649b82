"""What a log needs between times: old files erased, small ones merged, Prometheus's figures fresh.

Any API process may do it. One at a time claims each log.
"""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from fewdim_service.errors import OUTAGES, NotFoundError
from fewdim_service.handlers import log_files
from fewdim_service.handlers.prediction_logs import PredictionLogs
from fewdim_service.logs import log as logger
from fewdim_service.processes import Pool
from fewdim_service.serving.recorder import FLUSH_SECONDS, FOLDER
from fewdim_service.store import clearing, prediction_logs
from fewdim_service.store.database import Database, Record
from fewdim_service.store.files import Files

_UPKEEP_SECONDS = 10
# Files are merged only within one of this many equal spans of `keep_days`, and expire whole.
_SPANS = 50
# So many files of about one size become one, which is how often a row is rewritten at the most.
_MERGED_AT_ONCE = 8
_MOST_CELLS = 8_000_000
# Prometheus's figures wait this many times as long as they took, so they cost little of a core.
_STATUS_PAUSE = 30


class LogUpkeep:
    def __init__(self, database: Database, files: Files, pool: Pool, logs: PredictionLogs) -> None:
        self._database = database
        self._files = files
        self._pool = pool
        self._logs = logs

    async def run(self) -> None:
        while True:
            await asyncio.sleep(FLUSH_SECONDS)
            with suppress(*OUTAGES):
                for log in await self._database.fetch(prediction_logs.every):
                    await self._tend(log)

    async def _tend(self, log: Record) -> None:
        claim = prediction_logs.claim_upkeep
        try:
            if log.due <= time.time() and await self._database.commit(
                claim, log.id, _UPKEEP_SECONDS
            ):
                await clearing.delete(self._database, self._files, prediction_logs.expire, log)
                parts = await self._database.fetch(prediction_logs.parts, log.id)
                for group in _to_merge(parts, log.keep_days * prediction_logs.DAY_SECONDS / _SPANS):
                    await self._merge(group)
                if log.is_stale and log.status_due <= time.time():
                    await self._refresh_status(log)
        except (*OUTAGES, NotFoundError):
            pass  # The log or a file was deleted meanwhile, or the next turn will do.
        except Exception as error:
            logger.warning("The upkeep of %s's log failed: %s", log.name, type(error).__name__)

    async def _merge(self, parts: list[Record]) -> None:
        async with clearing.reserved_key(self._database, FOLDER, ".parquet") as key:
            await self._pool.run(log_files.merge, self._files, [part.file for part in parts], key)
            await clearing.delete(
                self._database, self._files, prediction_logs.merge_parts, parts, key
            )

    async def _refresh_status(self, log: Record) -> None:
        started = time.time()
        await self._database.commit(prediction_logs.update, log.id, is_stale=False)
        try:
            await self._logs.status(log.name)
        except Exception:
            await self._database.commit(prediction_logs.update, log.id, is_stale=True)
            raise
        finally:
            due = time.time() + _STATUS_PAUSE * (time.time() - started)
            await self._database.commit(prediction_logs.update, log.id, status_due=due)


def _to_merge(parts: list[Record], span: float) -> Iterator[list[Record]]:
    """In the present span, files of about one size. In a past span, all that are small."""
    groups: dict[tuple[str, int, int | None], list[Record]] = defaultdict(list)
    now = int(time.time() // span)
    for part in parts:
        if part.cells < _MOST_CELLS // _MERGED_AT_ONCE:
            when = int(part.last // span)
            size = int(math.log(max(part.cells, 1), _MERGED_AT_ONCE)) if when >= now else None
            groups[part.kind, when, size].append(part)
    for (*_, size), group in groups.items():
        while sum(part.cells for part in group) > _MOST_CELLS:
            group.pop()
        if len(group) >= (2 if size is None else _MERGED_AT_ONCE):
            yield group
