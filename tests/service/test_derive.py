"""Data sets that are made from others, over HTTP."""

import pytest

from tests.support.processes import ok, problem


def derive(server, id, **body):
    return server.http.post(f"/datasets/{id}/derive", json=body)


def rows(server, dataset):
    return ok(server.http.get(f"/datasets/{dataset['id']}/rows"))["rows"]


def test_a_derived_data_set_records_its_parents_and_outlives_them(server):
    scans, lab = server.upload(b"sample,x\nA,1\nB,2\n"), server.upload(b"sample,fat\nB,20\n")
    before = ok(server.http.get(f"/datasets/{scans}"))
    reply = derive(server, scans, join=lab, on="sample", name="with fat")
    joined = ok(reply)
    assert (reply.status_code, reply.headers["location"]) == (201, f"/datasets/{joined['id']}")
    assert (joined["parents"], joined["name"]) == ([scans, lab], "with fat")
    assert joined["derivation"]["on"] == "sample"
    assert [each["code"] for each in joined["findings"]] == ["unmatched_rows"]
    assert ok(server.http.get(f"/datasets/{scans}")) == before
    for parent in (scans, lab):
        ok(server.http.delete(f"/datasets/{parent}"))
    assert ok(server.http.get(f"/datasets/{joined['id']}")) == joined
    assert [row["fat"] for row in rows(server, joined)] == [None, 20]
    assert "no file to read again" in problem(derive(server, joined["id"], read={}), 422)


def test_a_file_is_read_again_and_again(server):
    first = server.upload(b"gene,S1,S2\na,1,-1\nb,3,4\n", missing="-1")
    turned = ok(derive(server, first, read={"transpose": True}))
    assert turned["options"] == {"missing": ["-1"], "transpose": True}
    assert rows(server, turned)[1] == {"sample": "S2", "a": None, "b": 4}
    assert rows(server, ok(derive(server, turned["id"], read={"missing": []})))[1]["a"] == -1


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({}, 422, "give one of"),
        ({"append": "0123456789abcdef"}, 404, "no data set"),
        ({"append": "x", "join": "x"}, 422, "join"),
        ({"join": "x"}, 422, "on"),
        ({"join": "x", "on": "t", "within": "soon"}, 422, "a number and a unit"),
        ({"pivot": {"index": "t", "columns": "line", "values": "a"}}, 422, "no such column"),
    ],
)
def test_a_wrong_request_is_refused_with_its_cause(server, parts_dataset, body, status, cause):
    assert cause in problem(derive(server, parts_dataset, **body), status)
