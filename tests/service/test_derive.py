"""Data sets that are made from others, over HTTP."""

import io

import pandas as pd
import pytest

from tests.support.processes import ok, problem
from tests.support.samples import QUICK
from tests.support.spectra import AXIS, as_jcamp, as_text, samples, spectrum, zipped
from tests.tables.helpers import lines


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


def test_several_files_in_one_upload_are_rows_in_their_order(server):
    files = [("file", (name, as_jcamp(spectrum(4)))) for name in ("Käse 2.jdx", "1.dx")]
    dataset = ok(server.http.post("/datasets", files=files))
    assert [row["sample"] for row in rows(server, dataset)] == ["Käse 2", "1"]
    alone = ok(server.http.post("/datasets", files=files[:1]))
    assert rows(server, ok(derive(server, alone["id"], read={}))) == rows(server, dataset)[:1]
    assert "Two files are called" in problem(server.http.post("/datasets", files=files * 2), 422)


@pytest.mark.slow
def test_a_model_predicts_from_the_instruments_files(server):
    known = samples()
    scans = server.upload(zipped({f"{name}.txt": as_text(y) for name, (_, y) in known.items()}))
    lab = server.upload(lines([("sample", "fat"), *((k, v[0]) for k, v in known.items())]).encode())
    joined = ok(derive(server, scans, join=lab, on="sample"))["id"]
    ref = server.fit(name="from-files", dataset=joined, target="fat", preprocess=[], **QUICK)
    shifted = AXIS + 0.3
    files = [("file", (f"{n}.jdx", as_jcamp(spectrum(n, axis=shifted), shifted))) for n in (9, 5)]
    reply = ok(server.http.post(f"/models/{ref}/predict", files=files))
    assert reply["predictions"] == pytest.approx([9, 5], abs=0.1)
    assert {each["code"] for each in reply["warnings"]} >= {"spectrum_interpolated"}
    stored = ok(server.http.post("/datasets", files=files))["id"]
    job = server.run("/scorings", model=ref, dataset=stored, keep=["sample"])
    scored = pd.read_csv(
        io.BytesIO(server.http.get(f"/jobs/{job['id']}/result?format=csv").content)
    )
    assert scored["sample"].tolist() == [9, 5]
    assert scored["prediction"].tolist() == pytest.approx(reply["predictions"])
    short = as_text(spectrum(9)[:20], AXIS[:20])
    assert "does not cover" in problem(
        server.http.post(f"/models/{ref}/predict", content=short), 422
    )
