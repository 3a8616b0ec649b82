"""Jobs share a worker's slots, and a job's time limit counts only its computing."""

import asyncio
import os
import time
from contextlib import asynccontextmanager

import pytest

from fewdim.errors import LimitError
from fewdim_service.jobs import sharing
from tests.support.processes import ok, until
from tests.support.samples import ENDLESS, INPUTS, SIZE, parts


class InProcess:
    """A pool whose slots await the function themselves, since only the turns matter here."""

    @asynccontextmanager
    async def reserve(self, wanted):
        yield self

    async def loaded(self):
        pass

    async def run(self, function, *args):
        return await function(*args)


def run_all(size, *tasks):
    """Each task is (job, seconds, time limit). Returns the jobs in the order that tasks began."""
    slots, begun = sharing.SharedSlots(InProcess(), size), []

    async def work(job, seconds):
        begun.append(job)
        await asyncio.sleep(seconds)

    async def main():
        started = lambda: asyncio.sleep(0)  # noqa: E731
        await asyncio.gather(*(slots.run(j, limit, started, work, j, s) for j, s, limit in tasks))

    asyncio.run(main())
    return begun


def test_a_free_slot_goes_to_the_job_that_has_had_least():
    begun = run_all(2, ("long", 0.3, 60), *[("long", 0.02, 60)] * 4, ("short", 0, 60))
    assert begun.index("short") == 2


@pytest.mark.slow
def test_waiting_does_not_count_but_each_task_does():
    assert run_all(1, ("long", 0.6, 60), ("short", 0, 0.4)) == ["long", "short"]
    with pytest.raises(LimitError, match=r"0\.25 seconds"):
        run_all(1, *[("many", 0.1, 0.25)] * 3)


def test_a_long_search_in_every_slot_lets_a_small_fit_through(start_server):
    server = start_server()
    data = {"dataset": server.upload(parts())}
    grid = {"components": [1, 2, 3, 4], "networks": [ENDLESS["network"]], "features": INPUTS}
    long = server.submit("/sweeps", target="size", **data, **grid)
    running = "SELECT 1 FROM workflow_status WHERE name = 'task' AND status = 'PENDING'"
    until(lambda: len(server.query(running)) == 2)
    time.sleep(1)
    assert server.fit(name="small", time_limit=60, validation="kfold", **data, **SIZE)
    assert server.job(long)["status"] == "running"

    # With the spare process taken too, a job waits as queued, and its clock stands still.
    second = server.submit(name="long", **data, **SIZE | ENDLESS)
    until(
        lambda: server.query(
            f"SELECT 1 FROM operation_outputs WHERE workflow_uuid LIKE '{second}%'"
        )
    )
    time.sleep(3)
    third = server.submit(name="small", time_limit=10, **data, **SIZE)
    assert ok(server.http.get(f"/jobs/{third}?wait=11"))["status"] == "queued"
    ok(server.http.post(f"/jobs/{second}/cancel"))
    assert server.wait(third)["status"] == "succeeded"


def test_fits_stay_in_the_servers_session_at_the_lowest_priority(server, size_model):
    """Linux shares the processor among sessions first, and only then by priority."""
    assert {os.getsid(process.pid) for process in server.family()} == {os.getsid(0)}
    assert sum(process.nice() == 19 for process in server.family()) >= 2
