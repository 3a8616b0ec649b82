"""What is deleted is gone from the data folder."""

import signal
import socket

from tests.support.processes import ok, until
from tests.support.samples import GRADE, parts

LABEL = "a-private-diagnosis"


def traces(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return [path.name for path in files if LABEL.encode() in path.read_bytes()]


def test_deleting_everything_leaves_no_label_behind(start_server):
    server = start_server(slots=1)
    dataset = server.upload(parts().replace({"ok": LABEL}))
    fit = server.run(name="private", dataset=dataset, positive=LABEL, **GRADE)
    scoring = server.run("/scorings", model="private", dataset=dataset)
    until(lambda: not server.files("scratch"))
    assert traces(server.data_dir)
    for path in (f"jobs/{fit['id']}", f"jobs/{scoring['id']}", "models/private"):
        ok(server.http.delete(f"/{path}"))
    ok(server.http.delete(f"/datasets/{dataset}"))
    assert traces(server.data_dir) == []
    until(lambda: not server.files(""), 15)


def test_a_killed_upload_is_cleared_but_one_under_way_is_not(start_server):
    server, rows = start_server("--no-worker"), f"{LABEL},1\n".encode() * 2**18
    spool = server.data_dir / "spool"
    with socket.create_connection(("127.0.0.1", server.http.base_url.port)) as upload:
        upload.sendall(
            b"POST /datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999\r\n\r\n" + rows
        )
        until(lambda: traces(spool))
        ok(server.http.delete(f"/datasets/{server.upload(parts())}"))  # It clears the spool.
        assert traces(spool)
        server.stop(signal.SIGKILL)
    assert traces(spool)
    server.start()
    until(lambda: not list(spool.iterdir()), 15)
