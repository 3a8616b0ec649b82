"""Processes that die, on one machine. benchmarks/soak.py does the first test at length."""

import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import httpx
import psutil
import pytest

from tests.support.processes import Server, Worker, ok, until
from tests.support.samples import ENDLESS, SIZE, parts
from tests.support.soak import VICTIMS, Soak

pytestmark = pytest.mark.slow


def test_nothing_is_lost_whichever_process_is_killed(start_server, start_worker):
    soak = Soak(start_server("--no-worker"), [start_worker()])
    soak.run(VICTIMS, pause=1)
    soak.audit()
    assert soak.counts["kills while a job ran"]


def test_a_file_whose_record_was_never_made_is_cleared_away(start_server, start_worker):
    server = start_server("--no-worker")
    server.upload(parts())
    kept, readers = server.files("datasets"), server.family()[1:]
    stranger = kept[0].with_name("of-another-database.parquet")
    stranger.touch()
    database = sqlite3.connect(server.data_dir / "database/fewdim.sqlite")
    with ThreadPoolExecutor() as threads, closing(database):
        for reader in readers:
            reader.suspend()
        # On a connection of its own, which ends with the server and is not closed under it.
        body = parts().to_csv(index=False)
        threads.submit(
            httpx.post, f"{server.url}/datasets", content=body, timeout=60, trust_env=False
        )
        until(lambda: server.query("SELECT * FROM pending_files"))
        database.execute("BEGIN IMMEDIATE")  # The upload can store its file, but not its record.
        for reader in readers:
            reader.resume()
        until(lambda: len(server.files("datasets")) == 3)
        server.stop(signal.SIGKILL)

    server.query("UPDATE pending_files SET expires = expires - 24 * 3600")
    start_worker()
    until(lambda: not server.query("SELECT * FROM pending_files"))
    assert set(server.files("datasets")) == {*kept, stranger}


def test_a_fit_past_the_memory_limit_fails_saying_so(start_server, start_worker):
    start_worker(job_memory="50MiB")
    api = start_server("--no-worker")
    job = api.wait(api.submit(name="greedy", dataset=api.upload(parts()), **SIZE | ENDLESS))
    assert (job["status"], job["model"]) == ("failed", None)
    assert "limit of 50 MiB" in job["error"]


class TestOneSlot:
    """Whatever befalls a job, the only slot must be there for the next."""

    @pytest.fixture(scope="class")
    @classmethod
    def api(cls, tmp_path_factory):
        with Server(tmp_path_factory.mktemp("one-slot") / "data", "--no-worker") as api:
            yield api

    @pytest.fixture(scope="class", autouse=True)
    @classmethod
    def worker(cls, api):
        with Worker(api.data_dir, worker_lost_seconds=3) as worker:
            yield worker

    @pytest.fixture(autouse=True)
    def fit(self, api):
        fit = {"name": "next", "dataset": api.upload(parts()), **SIZE}
        yield fit
        assert api.fit(**fit)

    @pytest.fixture
    def endless(self, api, fit):
        """The id of a job that is in the slot."""
        id = api.submit(**fit | ENDLESS)
        until(
            lambda: api.query(f"SELECT 1 FROM operation_outputs WHERE workflow_uuid LIKE '{id}%'")
        )
        return id

    def test_a_job_whose_process_always_dies_fails(self, api, worker, endless):
        def kill_slot():
            for slot in worker.slots():
                with suppress(psutil.NoSuchProcess):
                    slot.kill()
            return ok(api.http.get(f"/jobs/{endless}?wait=0.5"))["error"]

        assert "died 3 times" in until(kill_slot)

    def test_a_job_may_be_deleted_right_after_its_cancel(self, api, endless):
        ok(api.http.post(f"/jobs/{endless}/cancel"))
        ok(api.http.delete(f"/jobs/{endless}"))

    def test_a_cancel_that_was_cut_short_is_finished_and_no_checkpoint_stays(self, api, endless):
        api.query(f"UPDATE jobs SET status = 'cancelled', ended = 1 WHERE id = '{endless}'")
        until(lambda: not api.query("SELECT 1 FROM workflow_status"))
        assert not api.query("SELECT 1 FROM operation_outputs")
