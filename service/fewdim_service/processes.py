"""Warm child processes that can be killed one at a time, and that die with their parent."""

import asyncio
import ctypes
import gc
import importlib
import os
import signal
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

import psutil
from loky import BrokenProcessPool, ProcessPoolExecutor

from fewdim.errors import LimitError
from fewdim_service import logs
from fewdim_service.errors import UnavailableError

_ENVIRONMENT = {
    # loky would retire a process that has grown, but ours keep tables cached on purpose.
    "LOKY_MAX_MEMORY_LEAK_SIZE": str(2**62),
}
_PR_SET_PDEATHSIG = 1
_TRIES = 3
# A process with all its modules and no table stays below this.
_BYTES_WORTH_RELEASING = 400 * 2**20


def die_with(parent: int) -> None:
    """End this process as soon as its parent has gone, however that came about."""
    if sys.platform == "linux":  # The kernel acts even while a compiled loop holds the GIL.
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _set_up(parent: int, niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Ctrl-C the parent decides when we stop.
    die_with(parent)
    logs.configure("warning")
    if sys.platform != "win32":
        os.nice(niceness)


def preload(*modules: str) -> None:
    """Modules live as long as the process, so the garbage collector need never look at them."""
    gc.disable()
    try:
        for module in modules:
            importlib.import_module(module)
    finally:
        gc.freeze()
        gc.enable()


def release_memory() -> None:
    """Arrow would keep the memory of the largest table that this process has ever read."""
    if psutil.Process().memory_info().rss > _BYTES_WORTH_RELEASING:
        gc.collect()
        if arrow := sys.modules.get("pyarrow"):
            arrow.default_memory_pool().release_unused()


class WhenIdle(NamedTuple):
    """What a process does once it has had no work for so many seconds."""

    function: Callable[[], None]
    seconds: float


_RELEASE_MEMORY = WhenIdle(release_memory, 0.5)


class Slot:
    """One process, started when it is first needed and again after it has been killed."""

    def __init__(
        self, niceness: int, memory: int, preload: tuple[str, ...], when_idle: WhenIdle
    ) -> None:
        self._niceness = niceness
        self._memory = memory
        self._preload = preload
        self._when_idle = when_idle
        self._idle_timer: asyncio.TimerHandle | None = None
        self._executor: Any = None
        self._pid: Any = None
        self._loading: Any = None
        self._closed = False

    def start(self) -> None:
        """Have the process load its modules now, in the background."""
        if self._executor is None and not self._closed:
            self._executor = ProcessPoolExecutor(
                1, initializer=_set_up, initargs=(os.getpid(), self._niceness), env=_ENVIRONMENT
            )
            self._pid = self._executor.submit(os.getpid)
            self._loading = self._executor.submit(preload, *self._preload)

    async def loaded(self) -> None:
        """Wait until a call would begin at once."""
        if self._executor is None or not self._loading.done():
            await self.run(os.getpid)

    async def run[T](self, function: Callable[..., T], *args: object) -> T:
        """The function may be run again, should its process die. A cancel kills the process."""
        for _ in range(_TRIES):
            with suppress(BrokenProcessPool):
                return await self._attempt(function, *args)
        raise UnavailableError(
            f"The process doing this work died {_TRIES} times, most likely for lack of memory. "
            "Use fewer rows or columns, or give the server more memory."
        )

    def close(self) -> None:
        self._closed = True
        self._kill()

    async def _attempt[T](self, function: Callable[..., T], *args: object) -> T:
        call: asyncio.Future[T] | None = None
        if self._idle_timer:
            self._idle_timer.cancel()
        try:
            if self._closed:
                raise asyncio.CancelledError
            self.start()
            call = asyncio.wrap_future(self._executor.submit(function, *args))
            # Nobody awaits a call that was killed, and asyncio would log its error.
            call.add_done_callback(lambda done: done.cancelled() or done.exception())
            while not (await asyncio.wait([call], timeout=0.25))[0]:
                if self._memory_used() > self._memory:
                    raise LimitError(
                        f"This work needs more than the limit of {self._memory >> 20:,} MiB of "
                        "memory. Use fewer rows or columns, or raise FEWDIM_JOB_MEMORY."
                    )
            return call.result()
        finally:
            if not (call and call.done()) or isinstance(call.exception(), BrokenProcessPool):
                self._kill()
                self.start()
            if self._closed:  # Being shut down is no failure of the work.
                raise asyncio.CancelledError
            loop = asyncio.get_running_loop()
            self._idle_timer = loop.call_later(self._when_idle.seconds, self._on_idle)

    def _on_idle(self) -> None:
        if self._executor is not None:
            with suppress(BrokenProcessPool):  # The next call starts another process.
                self._executor.submit(self._when_idle.function)

    def _memory_used(self) -> int:
        with suppress(TimeoutError, psutil.Error, BrokenProcessPool):
            return psutil.Process(self._pid.result(timeout=0)).memory_info().rss
        return 0

    def _kill(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None


class Pool:
    """Runs functions in slots, first come first served."""

    def __init__(
        self,
        size: int,
        *,
        niceness: int,
        memory: int,
        preload: tuple[str, ...] = (),
        when_idle: WhenIdle = _RELEASE_MEMORY,
    ) -> None:
        self.slots = [Slot(niceness, memory, preload, when_idle) for _ in range(size)]
        # The slot used last goes first: its caches are warm, and spare ones need never start.
        self._idle = self.slots[::-1]
        self._vacancy = asyncio.Semaphore(size)
        self.closed = False

    def start(self, count: int) -> None:
        for slot in self.slots[:count]:
            slot.start()

    async def run[T](self, function: Callable[..., T], *args: object) -> T:
        async with self.reserve() as slot:
            return await slot.run(function, *args)

    @asynccontextmanager
    async def reserve(self, wanted: Slot | None = None) -> AsyncIterator[Slot]:
        """Another slot, if the wanted one is busy."""
        async with self._vacancy:
            slot = wanted if wanted in self._idle else self._idle[-1]
            self._idle.remove(slot)
            try:
                yield slot
            finally:
                self._idle.append(slot)

    def close(self) -> None:
        self.closed = True
        for slot in self.slots:
            slot.close()
