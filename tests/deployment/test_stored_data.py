"""Data folders outlive releases and machines."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.processes import ok

# Each was written by `python -m tests.deployment.write_format`, and must never change.
FORMATS = Path(__file__).with_name("formats")


def assert_same(found, expected):
    """Later releases may add fields, and other processors round differently."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_same(found[name], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=1e-4, abs=1e-4)
    else:
        assert found == expected


@pytest.mark.parametrize("format", ["1", "2"])
def test_a_folder_of_an_earlier_format_gives_the_same_answers(format, start_server, tmp_path):
    shutil.unpack_archive(FORMATS / f"{format}.zip", tmp_path / "data")
    server = start_server(slots=1)
    for call in json.loads((FORMATS / f"{format}.json").read_text()):
        reply = server.http.request(call["method"], call["path"], json=call["body"])
        assert_same(ok(reply), call["reply"])

    # One job was still queued, and the stored table must still serve a fit.
    [queued] = ok(server.http.get("/jobs?limit=1"))["jobs"]
    assert server.wait(queued["id"])["model"] == "linear@2"
    [scoring] = ok(server.http.get("/jobs?kind=scoring"))["jobs"]
    assert server.http.get(f"/jobs/{scoring['id']}/result").text.count('"part 0-') == 80
