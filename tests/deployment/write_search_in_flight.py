"""Record a data folder whose worker was killed in a search, for test_upgrade.py.

Run it with the Python of the release that is to write the folder:

RELEASE/.venv/bin/python -m tests.deployment.write_search_in_flight NUMBER
"""

import shutil
import signal
import sys
import tempfile
from pathlib import Path

from tests.support.processes import Server, Worker, ok, until
from tests.support.samples import INPUTS, SIZE, parts

SEARCH = {"name": "searched", "target": "size", "features": INPUTS, "effort": "quick"}
SWEEP = {"target": "size", "features": INPUTS, "components": [2], "networks": ["linear"]}
FINISHED_TASKS = "SELECT 1 FROM workflow_status WHERE name = 'task' AND status = 'SUCCESS'"


def fill(server):
    dataset, drifted = server.upload(parts(80)), parts(20, seed=1).to_csv(index=False)
    gappy = server.upload(parts(20).assign(a=[None, *range(19)]))
    with Worker(server.data_dir, worker_lost_seconds=2) as worker:
        server.fit(name="linear", dataset=dataset, **SIZE)
        ok(server.http.post("/models/linear/recalibrate", content=drifted))
        server.run("/sweeps", dataset=dataset, **SWEEP)
        server.run("/scorings", model="linear", dataset=gappy)
        until(lambda: not server.query("SELECT 1 FROM workflow_status"))
        search = server.submit(dataset=dataset, **SEARCH)
        until(lambda: server.query(FINISHED_TASKS))
        worker.stop(signal.SIGKILL)
    assert server.job(search)["status"] == "running"
    server.submit("/scorings", model="linear@1", dataset=dataset, keep=["tag"], time_limit=600)
    server.submit("/sweeps", dataset=dataset, **SWEEP)


def main(number):
    with tempfile.TemporaryDirectory() as scratch:
        kept = Path(scratch, "kept")
        (kept / "database").mkdir(parents=True)
        with Server(Path(scratch, "data"), "--no-worker") as server:
            fill(server)
            server.query(f"VACUUM INTO '{kept}/database/fewdim.sqlite'")
        shutil.copytree(server.data_dir / "files", kept / "files")
        shutil.copytree(server.data_dir / "locks", kept / "locks")  # The worker's id is there.
        archive = Path(__file__).with_name("formats") / f"{number}-search-in-flight"
        shutil.make_archive(str(archive), "zip", kept)


if __name__ == "__main__":
    main(sys.argv[1])
