"""How the jobs on one worker share its slots, and how much time each has used.

A free slot goes to the job that holds the fewest, and then to the one that has computed least. A
task is never interrupted, so one spare process serves a job that long tasks have shut out.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass

from cachetools import LRUCache

from fewdim.errors import LimitError
from fewdim_service.processes import Pool, Slot

SPARE_SLOTS = 1
# Most tasks end sooner than this, and waiting for one costs less than starting another process.
_PATIENCE_SECONDS = 1.0
_JOBS_REMEMBERED = 1000


@dataclass(eq=False)
class _Usage:
    """A job's slots here. Its clock runs while any of them computes."""

    slots: int = 0
    _computing: int = 0
    _since: float = 0
    _earlier_seconds: float = 0

    @property
    def seconds(self) -> float:
        return self._earlier_seconds + (time.monotonic() - self._since if self._computing else 0)

    @contextmanager
    def computing(self) -> Iterator[None]:
        self._count(+1)
        try:
            yield
        finally:
            self._count(-1)

    def _count(self, change: int) -> None:
        self._earlier_seconds, self._since = self.seconds, time.monotonic()
        self._computing += change


@dataclass(eq=False)
class _Waiter:
    usage: _Usage
    since: float

    @property
    def is_shut_out(self) -> bool:
        return not self.usage.slots and time.monotonic() - self.since >= _PATIENCE_SECONDS


class SharedSlots:
    """The pool has `size` processes, and the spare one."""

    def __init__(self, pool: Pool, size: int) -> None:
        self._pool = pool
        self._size = size
        self._busy = 0
        self._usage: LRUCache[str, _Usage] = LRUCache(_JOBS_REMEMBERED)
        self._warming = _Usage()
        self._waiters: list[_Waiter] = []
        self._changed = asyncio.Event()

    @property
    def closed(self) -> bool:
        return self._pool.closed

    async def run[T](
        self,
        job: str,
        time_limit: float,
        on_start: Callable[[], Awaitable[object]],
        function: Callable[..., T],
        *args: object,
    ) -> T:
        """`on_start` is called when the job first gets a slot here."""
        usage = self._usage.setdefault(job, _Usage())
        async with self._turn(usage) as slot:
            if not usage.seconds:
                await on_start()
            await slot.loaded()
            try:
                with usage.computing():
                    async with asyncio.timeout(time_limit - usage.seconds):
                        return await slot.run(function, *args)
            except TimeoutError:
                raise LimitError(
                    f"The job passed its time limit of {time_limit:g} seconds. Ask for less work, "
                    "or raise time_limit (the server's ceiling is FEWDIM_JOB_SECONDS)."
                ) from None

    async def warm_up(self, function: Callable[[], object]) -> None:
        """One slot after another, so that the rest stay free. A busy slot may be passed over."""
        for wanted in self._pool.slots[: self._size]:
            async with self._turn(self._warming, wanted) as slot:
                await slot.run(function)

    @asynccontextmanager
    async def _turn(self, usage: _Usage, wanted: Slot | None = None) -> AsyncIterator[Slot]:
        waiter = _Waiter(usage, time.monotonic())
        self._waiters.append(waiter)
        try:
            while waiter is not self._next():
                with suppress(TimeoutError):
                    async with asyncio.timeout(_PATIENCE_SECONDS):
                        await self._changed.wait()
        finally:
            self._waiters.remove(waiter)
            self._wake_waiters()
        self._busy, usage.slots = self._busy + 1, usage.slots + 1
        try:
            async with self._pool.reserve(wanted) as slot:
                yield slot
        finally:
            self._busy, usage.slots = self._busy - 1, usage.slots - 1
            self._wake_waiters()

    def _next(self) -> _Waiter | None:
        """Who may take a slot now."""
        if self._busy < self._size:
            eligible = self._waiters
        elif self._busy < self._size + SPARE_SLOTS and not self._warming.slots:
            eligible = [w for w in self._waiters if w.is_shut_out and w.usage is not self._warming]
        else:
            return None
        return min(eligible, key=lambda w: (w.usage.slots, w.usage.seconds), default=None)

    def _wake_waiters(self) -> None:
        self._changed.set()
        self._changed.clear()
