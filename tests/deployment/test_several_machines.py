"""Two APIs and two unequal workers, which share PostgreSQL and S3 and nothing else."""

import io
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import fewdim
from fewdim_service.backups import records
from fewdim_service.settings import Settings
from fewdim_service.store import migrations
from fewdim_service.store.database import Database
from tests.support.processes import Command, Server, Worker, ok, problem, until
from tests.support.programs import require
from tests.support.samples import ENDLESS, INPUTS, ROWS, SIZE, parts
from tests.support.stores import S3, Postgres

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    require("postgres"), require("weed")
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as stack, ThreadPoolExecutor(4) as threads:
        postgres, s3 = threads.map(stack.enter_context, [Postgres(), S3()])
        shared = {"database_url": postgres.url(), "storage_url": "s3://fewdim/live"}
        shared |= {"environment": s3.environment, "worker_lost_seconds": 5}
        roles = [Server(folder / name, "--no-worker", **shared) for name in ("api", "replica")]
        roles += [Worker(folder / f"worker-{slots}", slots=slots, **shared) for slots in (1, 2)]
        api, replica, *workers = threads.map(stack.enter_context, roles)  # All at once.
        until(lambda: ok(api.http.get("/ready"))["workers"] == 2)
        fit = {"dataset": api.upload(parts()), **SIZE}
        yield SimpleNamespace(
            api=api, replica=replica, workers=workers, postgres=postgres, s3=s3, fit=fit
        )


def served(server, ref):
    return server.predict(ref, ROWS)["model"]


def tasks_by_worker(cluster):
    running = "FROM dbos.workflow_status WHERE name = 'task' AND status = 'PENDING'"
    return dict(cluster.postgres.query(f"SELECT executor_id, count(*) {running} GROUP BY 1"))


def endless_sweep(cluster):
    grid = {"reducers": ["pca"], "components": [1, 2, 3, 4], "networks": [ENDLESS["network"]]}
    return cluster.api.submit(
        "/sweeps", dataset=cluster.fit["dataset"], target="size", features=INPUTS, **grid
    )


def test_replicas_that_start_together_migrate_once(cluster):
    assert cluster.postgres.query("SELECT count(*) FROM catalog") == [(1,)]
    for role in (cluster.api, cluster.replica, *cluster.workers):
        assert "Traceback" not in role.log
        assert cluster.postgres.password not in role.log


def test_what_one_replica_makes_the_other_serves_and_deletes(cluster):
    api, replica, stored = cluster.api, cluster.replica, lambda: cluster.s3.fs.find("fewdim/live")
    before, dataset = stored(), api.upload(parts(seed=1))
    assert replica.fit(name="shared", **cluster.fit | {"dataset": dataset}) == "shared@1"
    predictor = fewdim.load(replica.http.get("/models/shared/file").content)
    assert api.predict("shared", ROWS) == {"model": "shared@1", **predictor.predict(ROWS)}
    scoring = api.run("/scorings", model="shared", dataset=dataset)["id"]
    for format, read in (("csv", pd.read_csv), ("parquet", pd.read_parquet)):
        scores = replica.http.get(f"/jobs/{scoring}/result?format={format}").content
        assert len(read(io.BytesIO(scores))) == 200

    for path in (f"/jobs/{scoring}", "/models/shared", f"/datasets/{dataset}"):
        ok(replica.http.delete(path))
    problem(replica.http.post("/models/shared/predict", json=ROWS), 404)
    until(lambda: api.http.post("/models/shared/predict", json=ROWS).status_code == 404, 5)
    until(lambda: stored() == before)


def test_two_replicas_write_one_log_that_a_worker_refits_from(cluster):
    api, replica, rows = cluster.api, cluster.replica, parts(40, seed=2).to_dict("records")
    api.fit(name="logged", **cluster.fit)
    ok(api.http.put("/models/logged/log", json={"key": "tag"}))
    api.predict("logged", rows[:25])
    replica.predict("logged", rows[25:])
    until(lambda: ok(api.http.get("/models/logged/log"))["rows"] == 40)
    assert ok(replica.http.post("/models/logged/labels", json={"rows": rows}))["matched"] == 40
    assert ok(api.http.get("/models/logged/status"))["labelled"]["rows"] == 40
    assert replica.run("/models/logged/refit", add="log")["result"]["comparison"]["rows"] == 40
    ok(api.http.delete("/models/logged", params={"all_versions": True}))
    until(lambda: not cluster.s3.fs.find("fewdim/live/logs"))


def test_a_page_of_rows_fetches_only_its_part_of_the_file(cluster):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40_010, 100))).add_prefix("x")
    dataset = cluster.api.upload(table.to_parquet(compression=None))
    before = cluster.s3.link.bytes
    page = ok(cluster.replica.http.get(f"/datasets/{dataset}/rows?offset=40000"))
    assert page["rows"] == table[40_000:].to_dict("records")
    assert cluster.s3.link.bytes - before < table.size
    ok(cluster.api.http.delete(f"/datasets/{dataset}"))


def test_a_sweep_spreads_over_the_workers_by_their_slots(cluster):
    id, (small, large) = endless_sweep(cluster), cluster.workers
    until(lambda: sum(tasks_by_worker(cluster).values()) >= 3, 60)
    assert tasks_by_worker(cluster) == {small.id: 1, large.id: 2}
    ok(cluster.replica.http.post(f"/jobs/{id}/cancel"))


def test_requests_that_race_on_two_replicas(cluster):
    def fit(server, key):
        body, headers = {"name": "race", **cluster.fit}, {"idempotency-key": key}
        return server.wait(ok(server.http.post("/fits", json=body, headers=headers))["id"])["model"]

    with ThreadPoolExecutor(8) as threads:
        refs = list(threads.map(fit, [cluster.api, cluster.replica] * 4, "aabbccdd"))
    assert refs[::2] == refs[1::2]
    assert sorted(refs[::2]) == ["race@1", "race@2", "race@3", "race@4"]


def test_moving_an_alias_under_load_drops_no_request(cluster):
    api, replica = cluster.api, cluster.replica
    refs = [api.fit(name="moving", seed=seed, **cluster.fit) for seed in range(3)]
    answers = {ref: api.predict(ref, ROWS) for ref in refs}
    ok(api.http.put("/models/moving/aliases/live", json={"version": 1}))
    seen = set()

    def load(server):
        for _ in range(20_000):
            answer = server.predict("moving@live", ROWS)
            assert answer == answers[answer["model"]]
            seen.add((server, answer["model"]))
            if answer["model"] == refs[-1]:
                return

    with ThreadPoolExecutor(4) as threads:
        loads = [threads.submit(load, server) for server in (api, replica) * 2]
        for version, old in enumerate(refs[:-1], 2):
            until(lambda old=old: {(api, old), (replica, old)} <= seen, 30)
            ok(api.http.put("/models/moving/aliases/live", json={"version": version}))
            assert served(api, "moving@live") == f"moving@{version}"
            ok(api.http.delete(f"/models/{old}"))
        for finished in loads:
            finished.result()
    assert len(seen) == 6


def test_a_database_crash_is_a_503_and_then_forgotten(cluster):
    api, postgres = cluster.api, cluster.postgres
    api.fit(name="outage", **cluster.fit)
    answer = api.predict("outage", ROWS)
    ids = [api.submit(name="through", **cluster.fit) for _ in range(4)]
    postgres.stop()
    try:
        assert "database" in problem(api.http.get("/ready"), 503)
        assert "database" in problem(api.http.post("/fits", json={"name": "x", **cluster.fit}), 503)
        assert api.predict("outage", ROWS) == answer
        assert "fewdim_requests_total" in api.http.get("/metrics").text
    finally:
        postgres.start()
    assert sorted(api.wait(id)["model"] for id in ids) == [f"through@{n}" for n in (1, 2, 3, 4)]


def test_a_job_waits_out_a_storage_outage(cluster):
    api, link = cluster.api, cluster.s3.link
    answer = api.predict(api.fit(name="stored", **cluster.fit), ROWS)
    slots = [slot for worker in cluster.workers for slot in worker.slots()]
    for slot in slots:
        slot.suspend()
    id = api.submit(name="stored", **cluster.fit)
    link.is_up = False
    for slot in slots:
        slot.resume()
    try:
        assert "storage" in problem(api.http.get("/ready"), 503)
        assert "storage" in problem(api.http.post("/datasets", content=b"a,b\n1,2\n"), 503)
        assert api.predict("stored@1", ROWS) == answer
        assert api.job(id)["status"] == "running"
    finally:
        link.is_up = True
    assert api.wait(id)["model"] == "stored@2"
    ok(api.http.get("/ready"))


def test_a_backup_restores_to_a_cluster_and_to_one_machine(cluster, start_server, tmp_path):
    postgres, backup = cluster.postgres, str(tmp_path / "backup")
    cluster.api.fit(name="saved", **cluster.fit)
    ok(cluster.api.http.put("/models/saved/log", json={}))
    answer = cluster.api.predict("saved", ROWS)
    log = ok(cluster.api.http.get("/models/saved/log"))
    live = {"database_url": postgres.url(), "storage_url": "s3://fewdim/live"}
    environment = cluster.s3.environment
    taking = Command(tmp_path / "tool", "backup", backup, environment=environment, **live)
    assert taking.finish() == 0, taking.log

    postgres.query("CREATE DATABASE restored")
    elsewhere = {"database_url": postgres.url("restored"), "storage_url": "s3://fewdim/restored"}
    for name, settings in {"cluster": elsewhere | {"environment": environment}, "one": {}}.items():
        restoring = Command(tmp_path / name, "restore", backup, **settings)
        assert restoring.finish() == 0, restoring.log
        restored = start_server(data_dir=tmp_path / name, slots=1, **settings)
        assert ok(restored.http.get("/models/saved/log")) == log
        assert ok(restored.http.get("/models/saved/status"))["rows"] == len(ROWS)
        assert restored.predict("saved", ROWS) == answer
        assert restored.fit(name="saved", **cluster.fit) == "saved@2"
        restored.stop()


def test_a_refused_delete_is_reported_and_finished_later(cluster, tmp_path):
    api, s3 = cluster.api, cluster.s3
    dataset = api.upload(parts(seed=2))
    file = f"fewdim/live/datasets/{dataset}.parquet"
    with s3.denying("s3:DeleteObject", "live"):
        assert "refuses to delete" in problem(api.http.delete(f"/datasets/{dataset}"), 500)
        assert s3.fs.exists(file)
        assert "fewdim_undeleted_files 1.0" in api.http.get("/metrics").text
        settings = {"storage_url": "s3://fewdim/live", "environment": s3.environment}
        starting = Command(tmp_path / "data", "worker", **settings)
        assert starting.finish() == 1
        assert "refuses to delete" in starting.log
    until(lambda: "fewdim_undeleted_files 0.0" in api.http.get("/metrics").text)
    assert not s3.fs.exists(file)


def test_a_refusal_fails_a_job_at_once(cluster):
    with cluster.s3.denying("s3:PutObject", "live/scratch"):
        job = cluster.api.wait(cluster.api.submit(name="refused", **cluster.fit))
    assert "refuses to write" in job["error"]


def test_a_role_that_may_not_create_is_told_so(cluster, tmp_path):
    postgres = cluster.postgres
    postgres.query(f"CREATE ROLE guest LOGIN PASSWORD '{postgres.password}'")
    postgres.query("CREATE DATABASE empty")
    url = postgres.url("empty").replace("//fewdim:", "//guest:")
    command = Command(tmp_path / "data", "worker", database_url=url)
    assert command.finish() == 1
    assert "CREATE" in command.log
    assert "Traceback" not in command.log


def test_a_database_of_format_1_is_migrated(cluster, start_server, tmp_path):
    """The migration itself runs on PostgreSQL, over the rows that the release wrote."""
    shutil.unpack_archive(Path(__file__).with_name("formats") / "1-search-in-flight.zip", tmp_path)
    cluster.postgres.query("CREATE DATABASE old")
    settings = {"database_url": cluster.postgres.url("old"), "storage_url": str(tmp_path / "files")}
    database = Database(Settings(data_dir=tmp_path / "data", **settings))
    with (
        database.closing(),
        database.engine.begin() as db,
        records.open_file(tmp_path / "database/fewdim.sqlite") as source,
    ):
        migrations.upgrade(db, "1")
        records.copy(source, db, records.tables_of(db))
    server = start_server(slots=1, **settings)
    jobs = ok(server.http.get("/jobs"))["jobs"]
    assert [server.wait(job["id"])["status"] for job in jobs] == ["succeeded"] * 6
    assert ok(server.http.get("/models/linear/metrics"))["test"]["task"] == "regression"


def test_a_wrong_storage_key_stops_the_start(cluster, tmp_path):
    wrong = cluster.s3.environment | {"AWS_SECRET_ACCESS_KEY": "wrong"}
    command = Command(tmp_path / "data", "worker", storage_url="s3://fewdim", environment=wrong)
    with command:
        assert command.process.wait(60) == 1
    assert "Cannot use FEWDIM_STORAGE_URL" in command.log


def test_a_machine_that_never_returns_is_taken_over(cluster):
    id, (small, large) = endless_sweep(cluster), cluster.workers
    until(lambda: sum(tasks_by_worker(cluster).values()) >= 3, 60)
    lost = small.id
    small.stop(signal.SIGKILL)
    shutil.rmtree(small.data_dir)
    until(lambda: lost not in tasks_by_worker(cluster))
    assert cluster.api.job(id)["status"] == "running"
    assert lost in large.wait_for_line("Took over .*")[0]
    ok(cluster.api.http.post(f"/jobs/{id}/cancel"))
    assert cluster.api.fit(name="after", **cluster.fit)
