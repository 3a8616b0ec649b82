"""Writes predictions to their logs, in the background. Nothing here can hold up or fail a reply."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

from fewdim.prediction_log.entries import Entries, Entry, LogLayout
from fewdim.runtime.answer import Answer
from fewdim.schema.columns import Cells
from fewdim_service import telemetry
from fewdim_service.errors import OUTAGES
from fewdim_service.logs import log
from fewdim_service.processes import Pool
from fewdim_service.serving.cache import Version
from fewdim_service.store import clearing, prediction_logs
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files

FOLDER = "logs"
FLUSH_SECONDS = 2.0
_LAST_FLUSH_SECONDS = 5
# So many requests are packed into arrays at once, which holds the loop for a fraction of a ms.
_PACKED_ENTRIES = 128
# What a request takes in memory beside its cells.
_ENTRY_BYTES = 400


@dataclass(slots=True)
class _Pending:
    layout: LogLayout
    entries: list[Entry] = field(default_factory=list)
    packed: list[Entries] = field(default_factory=list)
    rows: int = 0
    nbytes: int = 0

    def pack(self) -> None:
        if self.entries:
            entries, self.entries = self.entries, []
            self.packed.append(Entries.of(entries))


class Recorder:
    """Rows wait in memory, up to `capacity` bytes. Past that they are dropped and counted."""

    def __init__(self, database: Database, files: Files, pool: Pool, capacity: int) -> None:
        self._database = database
        self._files = files
        self._pool = pool
        self._capacity = capacity
        self._nbytes = 0
        # Both by version, which names its log.
        self._pending: dict[Version, _Pending] = {}
        self._dropped: Counter[Version] = Counter()
        self._unwritten: list[tuple[Version, _Pending]] = []
        self._is_filling = asyncio.Event()
        self._flushing = asyncio.Lock()

    def add(
        self, version: Version, layout: LogLayout, cells: Cells, answer: Answer, size: int
    ) -> None:
        """`size` is the request's bytes, to which its carried columns may hold on."""
        if self._nbytes >= self._capacity:
            return self._drop(version, len(cells.values))
        if not (pending := self._pending.get(version)):
            pending = self._pending[version] = _Pending(layout)
        pending.entries.append((time.time(), cells, answer))
        nbytes = cells.values.nbytes + size + _ENTRY_BYTES
        pending.rows += len(cells.values)
        pending.nbytes += nbytes
        self._nbytes += nbytes
        if len(pending.entries) == _PACKED_ENTRIES:
            pending.pack()
        if self._nbytes > self._capacity // 4:
            self._is_filling.set()
        return None

    async def run(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._is_filling.wait(), FLUSH_SECONDS)
            try:
                await self.flush()
            except Exception:  # The rows, or the count of those dropped, wait for the next turn.
                await asyncio.sleep(FLUSH_SECONDS)
            self._is_filling.clear()

    async def flush(self) -> None:
        """Through an outage the rows go on waiting."""
        async with self._flushing:
            await self._write_all()
            self._unwritten, self._pending = list(self._pending.items()), {}
            await self._write_all()
            for version, rows in list(self._dropped.items()):
                assert version.log
                await self._database.commit(prediction_logs.count_dropped, version.log.id, rows)
                self._dropped -= Counter({version: rows})

    async def finish(self) -> None:
        """When the process stops."""
        try:
            await asyncio.wait_for(self.flush(), _LAST_FLUSH_SECONDS)
        except (TimeoutError, *OUTAGES):
            log.warning("The last predictions could not be logged")

    async def _write_all(self) -> None:
        while self._unwritten:
            version, pending = self._unwritten[0]
            try:
                pending.pack()
                await self._write(version, pending)
            except OUTAGES:
                raise
            except Exception as error:
                # The error's text may quote the rows.
                log.warning("Rows of %s were not logged: %s", version.ref, type(error).__name__)
                self._drop(version, pending.rows)
            del self._unwritten[0]
            self._nbytes -= pending.nbytes

    async def _write(self, version: Version, pending: _Pending) -> None:
        assert version.log
        async with clearing.reserved_key(self._database, FOLDER, ".parquet") as key:
            rows, cells = await self._pool.run(
                _write_part, self._files, key, pending.layout, version.ref, pending.packed
            )
            await self._database.commit(
                prediction_logs.add_part,
                version.log.id,
                key,
                kind="rows",
                rows=rows,
                cells=cells,
                last=float(pending.packed[-1].received[-1]),
            )

    def _drop(self, version: Version, rows: int) -> None:
        self._dropped[version] += rows
        telemetry.count_dropped(version.name, rows)


def _write_part(
    files: Files, key: str, layout: LogLayout, ref: str, batches: list[Entries]
) -> tuple[int, int]:
    """Returns the numbers of answered rows and of cells."""
    from fewdim.prediction_log.parts import rows_part, write_part

    table = rows_part(layout, ref, batches)
    with files.creating(key) as path:
        write_part(table, path)
    history = sum(int(batch.blank_rows.sum()) for batch in batches)
    return len(table) - history, len(table) * table.num_columns
