import asyncio
import os
import time

import psutil
import pytest

from fewdim.errors import LimitError
from fewdim_service.errors import UnavailableError
from fewdim_service.processes import Pool
from tests.support.processes import is_alive

pytestmark = pytest.mark.slow


def with_pool(scenario, memory=2**30):
    """Runs the scenario on a pool of one, which must be as good as new afterwards."""

    async def main():
        pool = Pool(1, niceness=0, memory=memory)
        try:
            await scenario(pool)
            assert await pool.run(abs, -1) == 1
        finally:
            pool.close()

    asyncio.run(main())


def test_a_cancel_kills_the_process_but_an_error_does_not():
    async def scenario(pool):
        process = psutil.Process(await pool.run(os.getpid))
        with pytest.raises(ValueError, match="invalid literal"):
            await pool.run(int, "x")
        assert await pool.run(os.getpid) == process.pid
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(pool.run(time.sleep, 600), 0.1)
        assert not is_alive(process)

    with_pool(scenario)


def test_work_is_tried_again_when_its_process_dies_but_not_for_ever():
    async def scenario(pool):
        process = psutil.Process(await pool.run(os.getpid))
        process.kill()
        assert await pool.run(os.getpid) != process.pid
        with pytest.raises(UnavailableError, match="died 3 times"):
            await pool.run(os._exit, 1)

    with_pool(scenario)


def test_an_idle_process_gives_back_the_memory_of_a_large_table():
    # The table is in a cycle, as a plan's is, and so outlives the call.
    work = "import pyarrow as pa; held = [pa.repeat(1.5, 2**26)]; held.append(held); del held"

    async def scenario(pool):
        process = psutil.Process(await pool.run(os.getpid))
        await pool.run(exec, work)
        assert process.memory_info().rss > 2**29
        async with asyncio.timeout(30):
            while process.memory_info().rss > 2**28:
                await asyncio.sleep(0.05)

    with_pool(scenario)


def test_work_past_the_memory_limit_fails_saying_so():
    async def scenario(pool):
        with pytest.raises(LimitError, match="200 MiB"):
            await pool.run(exec, "import time; held = b'x' * 300 * 2**20; time.sleep(600)")

    with_pool(scenario, memory=200 * 2**20)
