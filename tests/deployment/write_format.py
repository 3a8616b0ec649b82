"""Record today's stored formats for test_stored_data.py. Run it whenever one of them changes:

.venv/bin/python -m tests.deployment.write_format NUMBER
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from tests.deployment.test_stored_data import FORMATS
from tests.support.processes import Server, Worker, ok, until
from tests.support.samples import GRADE, INPUTS, ROWS, SIZE, parts

_ICA = {"type": "ica", "components": 3}
ACTIONS = ("predict", "transform", "explain")
FITS = {
    "linear": SIZE,
    "rbf": GRADE | {"reducer": _ICA, "network": {"type": "rbf", "units": 4}},
    "bpnn": SIZE | {"network": {"type": "bpnn", "hidden": [3], "epochs": 20}},
    "enn": GRADE | {"network": {"type": "enn", "hidden": [2], "generations": 5}},
    "pls": SIZE | {"preprocess": "msc", "reducer": {"type": "pls", "components": 2}},
    "kernel": SIZE | {"reducer": {"type": "weights", "keep": 3}, "network": "kernel"},
    "ramps": GRADE | {"network": {"type": "kernel", "coding": "ramps", "metric": "diagonal"}},
}


def fill(server):
    """Yields the calls whose replies must stay the same."""
    dataset = server.upload(parts(80))
    with Worker(server.data_dir, worker_lost_seconds=2):
        refs = [server.fit(name=name, dataset=dataset, **fit) for name, fit in FITS.items()]
        server.fit(name="monitor", dataset=dataset, features=INPUTS, reducer=_ICA, lags="auto")
        server.run("/scorings", model="linear", dataset=dataset, keep=["tag"])
        until(lambda: not server.query("SELECT 1 FROM workflow_status"))
    ok(server.http.put("/models/linear/aliases/live", json={"version": 1}))
    server.submit(name="linear", dataset=dataset, **SIZE)

    rows = {"rows": [*ROWS, ROWS[0] | {"a": 40, "c": None}]}
    ok(server.http.put("/models/kernel/log", json={"key": "tag", "keep_days": 3660}))
    server.predict("kernel", parts(5, seed=1).to_dict("records"))
    calls = [
        ("GET", f"/datasets/{dataset}/rows?limit=3", None),
        ("GET", "/models/kernel/log", None),
    ]
    for ref in [*refs[1:], "linear@live"]:
        calls += [("POST", f"/models/{ref}/{action}", rows) for action in ACTIONS]
    calls.append(("POST", "/models/monitor/check", rows))
    calls.append(("POST", f"/datasets/{dataset}/derive", {"read": {}}))
    for method, path, body in calls:
        reply = ok(server.http.request(method, path, json=body))
        # Words may change, and a new data set gets a new id.
        reply = {name: reply[name] for name in reply.keys() - {"warnings", "id", "created"}}
        yield {"method": method, "path": path, "body": body, "reply": reply}


def main(number):
    with tempfile.TemporaryDirectory() as scratch:
        kept = Path(scratch, "kept")
        (kept / "database").mkdir(parents=True)
        with Server(Path(scratch, "data"), "--no-worker") as server:
            calls = list(fill(server))
            server.query(f"VACUUM INTO '{kept}/database/fewdim.sqlite'")
        shutil.copytree(server.data_dir / "files", kept / "files")
        shutil.make_archive(str(FORMATS / number), "zip", kept)
    lines = ",\n".join(map(json.dumps, calls))
    (FORMATS / f"{number}.json").write_text(f"[\n{lines}\n]\n")


if __name__ == "__main__":
    main(sys.argv[1])
