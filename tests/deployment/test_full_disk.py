import errno
import os
import subprocess

import pytest

from tests.support.processes import Server, ok, problem, until
from tests.support.programs import unavailable
from tests.support.samples import ROWS, SIZE, parts

pytestmark = pytest.mark.slow


@pytest.fixture
def disk(tmp_path):
    """A small file system that only our processes see, so that a killed run leaves no mount."""
    folder = tmp_path / "disk"
    folder.mkdir()
    try:
        os.unshare(os.CLONE_NEWNS)
    except AttributeError, PermissionError:
        unavailable("Mounting a small disk needs root on Linux")
    subprocess.run(["mount", "--make-rslave", "/"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", folder], check=True)
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(path):
    with pytest.raises(OSError, match=f"Errno {errno.ENOSPC}"):
        path.write_bytes(bytes(2**24))


def test_a_full_disk_is_a_507_until_there_is_room_again(disk):
    with Server(disk, slots=1) as server:
        fit = {"name": "tight", "dataset": server.upload(parts()), **SIZE}
        answer = server.predict(server.fit(**fit), ROWS)
        too_large = b"a,b\n" + b"1,2\n" * 2**22
        assert "disk is full" in problem(server.http.post("/datasets", content=too_large), 507)
        ok(server.http.get("/ready"))

        ids = [server.submit(**fit) for _ in range(6)]
        fill(disk / "filler")
        csv = parts().to_csv(index=False)
        assert "disk is full" in problem(server.http.get("/ready"), 507)
        assert "disk is full" in problem(server.http.post("/datasets", content=csv), 507)
        assert "disk is full" in problem(server.http.post("/datasets", files={"file": csv}), 507)
        alias = "/models/tight/aliases/live"
        until(lambda: server.http.put(alias, json={"version": 1}).status_code == 507)
        assert server.predict("tight@1", ROWS) == answer

        (disk / "filler").unlink()
        for job in map(server.wait, ids):
            assert job["status"] == "succeeded" or "disk is full" in job["error"]
        ok(server.http.get("/ready"))
        assert server.predict(server.fit(**fit), ROWS)["predictions"] == answer["predictions"]
        assert ok(server.http.get("/datasets"))["total"] == 1
        assert "starting another" not in server.log
