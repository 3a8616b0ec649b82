import hashlib
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fewdim_service.backups.restoring import restore
from fewdim_service.backups.taking import back_up
from fewdim_service.errors import BackupError
from fewdim_service.settings import Settings
from fewdim_service.store.files import Files
from fewdim_service.store.opening import prepare_store
from tests.support.processes import Command, ok, until
from tests.support.samples import ENDLESS, ROWS, SIZE, parts


@pytest.fixture
def old(tmp_path):
    """The settings of a data folder of format 1, with one data set and four models."""
    shutil.unpack_archive(Path(__file__).with_name("formats") / "1.zip", tmp_path / "old")
    return Settings(data_dir=tmp_path / "old")


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_a_backup_is_private_listed_and_leaves_its_source_alone(old, tmp_path):
    backup, database = tmp_path / "backup", old.database_file.read_bytes()
    assert back_up(old, backup) == (1, 4, 6, [])
    assert old.database_file.read_bytes() == database
    for path in [backup, *backup.rglob("*")]:
        assert not path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO), path
    for digest, name in map(str.split, (backup / "SHA256SUMS").read_text().splitlines()):
        assert hashlib.sha256((backup / name).read_bytes()).hexdigest() == digest
    assert contents(backup / "files").items() <= contents(old.data_dir / "files").items()


@pytest.mark.slow
def test_a_damaged_backup_restores_nothing_and_the_next_run_mends_it(old, tmp_path):
    backup, new = tmp_path / "backup", Settings(data_dir=tmp_path / "new")
    back_up(old, backup)
    file = next((backup / "files/models").iterdir())
    file.write_bytes(file.read_bytes()[:-1])
    with pytest.raises(BackupError, match=file.name):
        restore(new, backup)
    assert not new.data_dir.exists()
    prepare_store(old)  # An upgrade in between is no obstacle.
    back_up(old, backup)
    assert restore(new, backup) == (1, 4, 6, [])
    with pytest.raises(BackupError, match="overwrites nothing"):
        restore(new, backup)


def test_a_lost_file_is_named_unless_the_backup_already_has_it(old, tmp_path):
    back_up(old, tmp_path / "earlier")
    file = next((old.data_dir / "files/models").iterdir())
    file.unlink()
    assert back_up(old, tmp_path / "earlier").lacking == []
    assert back_up(old, tmp_path / "later").lacking == [f"models/{file.name}"]


@pytest.mark.slow
def test_a_backup_destroys_nothing_that_is_not_its_own(old, tmp_path):
    backup, empty = tmp_path / "backup", Settings(data_dir=tmp_path / "empty")
    with pytest.raises(BackupError, match="other files"):
        back_up(old, old.data_dir)
    with pytest.raises(BackupError, match="no fewdim database"):
        back_up(empty, backup)
    prepare_store(empty)
    for _ in ("in format 1", "in today's format"):
        back_up(old, backup)
        before = contents(backup / "files"), (backup / "SHA256SUMS").read_text()
        with pytest.raises(BackupError, match="another deployment"):
            back_up(empty, backup)
        assert (contents(backup / "files"), (backup / "SHA256SUMS").read_text()) == before
        prepare_store(old)


def test_a_delete_in_the_middle_of_a_backup_is_followed(server, tmp_path, monkeypatch):
    settings, doomed = Settings(data_dir=server.data_dir), server.upload(parts())
    reading = Files.reading

    def delete_first(files, key):
        if doomed in key:
            ok(server.http.delete(f"/datasets/{doomed}"))
        return reading(files, key)

    monkeypatch.setattr(Files, "reading", delete_first)
    done = back_up(settings, tmp_path / "backup")
    assert (done.datasets, done.lacking) == (ok(server.http.get("/datasets"))["total"], [])


def test_logs_labels_and_original_uploads_come_back(server, parts_dataset, start_server, tmp_path):
    server.fit(name="backed-up", dataset=parts_dataset, **SIZE)
    ok(server.http.put("/models/backed-up/log", json={"key": "tag"}))
    rows = parts(30, seed=1).to_dict("records")
    server.predict("backed-up", rows)
    ok(server.http.post("/models/backed-up/labels", json={"rows": rows[:20]}))
    status = ok(server.http.get("/models/backed-up/status"))
    assert (status["rows"], status["labelled"]["rows"]) == (30, 20)
    semicolons = server.upload(b"a;b\n1;-7\n2;3\n", missing="-7")

    back_up(Settings(data_dir=server.data_dir), tmp_path / "backup")
    restore(Settings(data_dir=tmp_path / "data"), tmp_path / "backup")
    restored = start_server("--no-worker")
    assert ok(restored.http.get("/models/backed-up/status")) == status
    reread = {"read": {"separator": "comma"}}
    assert ok(restored.http.post(f"/datasets/{semicolons}/derive", json=reread))["rows"] == 2


def test_the_commands_carry_a_running_server_elsewhere(start_server, tmp_path):
    server, backup = start_server(slots=1), tmp_path / "backup"
    fit = {"name": "saved", "dataset": server.upload(parts()), **SIZE}
    gone = server.upload(parts(seed=1))
    assert Command(server.data_dir, "backup", str(backup)).finish() == 0

    ok(server.http.delete(f"/datasets/{gone}"))
    answer = server.predict(server.fit(**fit), ROWS)
    ok(server.http.put("/models/saved/aliases/live", json={"version": 1}))
    running = server.submit(**fit | ENDLESS)
    with ThreadPoolExecutor() as threads:
        second = threads.submit(Command(server.data_dir, "backup", str(backup)).finish)
        while not second.done():
            ok(server.http.delete(f"/datasets/{server.upload(parts())}"))
    assert second.result() == 0
    assert not list(backup.rglob(f"{gone}*"))
    server.stop()

    assert Command(tmp_path / "new", "restore", str(backup)).finish() == 0
    restored = start_server(data_dir=tmp_path / "new", slots=1)
    assert restored.predict("saved@live", ROWS) == answer
    assert (restored.data_dir / "api-key").read_text() == (server.data_dir / "api-key").read_text()
    until(lambda: restored.query("SELECT 1 FROM operation_outputs"))  # It has begun again.
    assert ok(restored.http.post(f"/jobs/{running}/cancel"))["status"] == "cancelled"
    assert restored.fit(**fit) == "saved@2"
