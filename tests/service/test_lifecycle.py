import re
import signal
import socket
import sqlite3
import subprocess
from contextlib import closing

import pytest

from tests.support.processes import Command, ok, problem, until
from tests.support.samples import ENDLESS, ROWS, SIZE, parts


def test_everything_survives_a_stop_and_a_kill(start_server):
    server = start_server()
    dataset = server.upload(parts())
    server.fit(name="kept", dataset=dataset, **SIZE)
    ok(server.http.put("/models/kept/aliases/live", json={"version": 1}))
    answer = server.predict("kept@live", ROWS)
    endless = server.submit(name="endless", dataset=dataset, **SIZE | ENDLESS)
    until(lambda: server.job(endless)["status"] == "running")

    assert server.stop(signal.SIGINT) == 0
    assert "Traceback" not in server.log
    server.start()
    assert server.job(endless)["status"] == "running"
    ok(server.http.post(f"/jobs/{endless}/cancel"))
    ids = [server.submit(name="resumed", dataset=dataset, seed=n, **SIZE) for n in range(4)]
    until(lambda: server.job(ids[0])["status"] != "queued")

    server.stop(signal.SIGKILL)
    server.start()
    assert sorted(server.wait(id)["model"] for id in ids) == [f"resumed@{n}" for n in (1, 2, 3, 4)]
    assert server.predict("kept@live", ROWS) == answer
    assert ok(server.http.get(f"/datasets/{dataset}"))["rows"] == 200
    assert server.stop() == 0


def test_the_roles_run_apart(start_server):
    limits = {"max_queued_jobs": 2, "max_upload_bytes": "20kB"}
    api, replica = start_server("--no-worker", **limits), start_server("--no-worker")
    assert "20,000 bytes" in problem(api.http.post("/datasets", content=b"1\n" * 10_001), 413)
    assert "20,000 bytes" in problem(api.http.post("/datasets", content=[b"1\n" * 6000] * 2), 413)

    body = {"name": "apart", "dataset": api.upload(parts()), **SIZE}
    cancelled, waiting = api.submit(**body), api.submit(**body)
    assert "limit of 2" in problem(api.http.post("/fits", json=body), 429)
    ok(api.http.post(f"/jobs/{cancelled}/cancel"))
    assert ok(api.http.get("/ready"))["workers"] == 0
    assert "fewdim_queue_depth 1.0" in api.http.get("/metrics").text

    with Command(api.data_dir, "worker", slots=1):
        assert api.wait(waiting)["model"] == replica.predict("apart", ROWS)["model"] == "apart@1"
        assert ok(api.http.get("/ready"))["workers"] == 1
        api.fit(**body)
    assert api.job(cancelled)["status"] == "cancelled"
    until(lambda: replica.predict("apart", ROWS)["model"] == "apart@2")


def test_another_worker_takes_over_from_a_lost_one(start_server, tmp_path):
    api = start_server("--no-worker")
    body = {"name": "adopted", "dataset": api.upload(parts()), **SIZE}
    with Command(api.data_dir, "worker", slots=1) as lost:
        id = api.submit(**body)
        until(lambda: api.job(id)["status"] == "running")
        with closing(sqlite3.connect(api.data_dir / "database/fewdim.sqlite")) as database:
            database.execute("BEGIN IMMEDIATE")  # Frozen in a write, it would hold up everyone.
            lost.process.suspend()  # It keeps its identity, so no newcomer inherits its jobs.
        with Command(api.data_dir, "worker", slots=1, worker_lost_seconds=1):
            assert api.wait(id)["model"] == "adopted@1"
        lost.process.resume()
        assert api.fit(**body) == "adopted@2"
    assert len(api.files("models")) == 2


def test_several_api_processes_share_their_counts(start_server):
    server = start_server("--no-worker", "--workers", "2")
    for _ in range(20):
        ok(server.http.get("/models", headers={"connection": "close"}))
    counted = r'fewdim_requests_total{method="GET",route="/models",status="200"} 20.0'
    until(lambda: counted in server.http.get("/metrics").text, 10)
    assert server.stop() == 0


def test_the_demo_prints_a_line_that_predicts(start_server):
    line = start_server("--demo").wait_for_line(r"curl .*\n")[0]
    reply = subprocess.run(f"{line.strip()} --noproxy '*'", shell=True, capture_output=True)
    assert b'"predictions":[' in reply.stdout


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "--port"),
        ({"slots": "many"}, "FEWDIM_SLOTS"),
        ({"database_url": "mysql://me:secret@127.0.0.1/x"}, "FEWDIM_DATABASE_URL"),
        ({"port": 0, "storage_url": "nothing://x"}, "FEWDIM_STORAGE_URL"),
    ],
)
def test_a_failed_start_names_the_cause(tmp_path, settings, cause):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = Command(tmp_path / "data", "serve", **{"port": taken.getsockname()[1]} | settings)
        assert command.start().process.wait(60) == 1
    assert cause in command.log
    assert not re.search("Traceback|secret", command.log)
