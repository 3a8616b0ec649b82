import http.client
import io
import json
import socket
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fewdim
from tests.support.processes import ok, problem
from tests.support.samples import INPUTS, QUICK, ROWS, parts

ARROW = "application/vnd.apache.arrow.stream"
FORM = "application/x-www-form-urlencoded"


def as_arrow(frame):
    table, sink = pa.Table.from_pandas(frame), io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def post(server, ref, content, media_type, **more):
    headers = {"content-type": media_type, **more}
    return server.http.post(f"/models/{ref}/predict", content=content, headers=headers)


def test_the_answers_are_right(server, size_model, grade_model):
    graded = server.predict("grade", ROWS)
    assert (graded["model"], graded["predictions"]) == (grade_model, ["ok", "bad"])
    assert np.sum(graded["probabilities"], axis=1) == pytest.approx(1)
    assert server.predict(size_model, ROWS)["predictions"] == pytest.approx([5, -5], abs=0.5)


FRAME = pd.DataFrame(ROWS)
LISTS = {"columns": INPUTS[::-1], "rows": FRAME[INPUTS[::-1]].to_numpy().tolist()}


@pytest.mark.parametrize(
    ("content", "media_type"),
    [
        (json.dumps({"rows": ROWS}), FORM),
        (json.dumps({"rows": ROWS}).encode("utf-8-sig"), FORM),
        (json.dumps({"rows": ROWS}).encode("utf-16"), "application/json"),
        (json.dumps(ROWS), "application/json"),
        (json.dumps(LISTS), "application/json"),
        (FRAME.to_json(orient="records", lines=True), FORM),
        (FRAME.to_csv(index=False), "text/csv"),
        (FRAME.to_csv(index=False), FORM),
        (FRAME.to_parquet(), FORM),
        (as_arrow(FRAME), ARROW),
        (as_arrow(FRAME), FORM),
    ],
    ids=lambda value: value if value in (FORM, ARROW) else "",
)
def test_every_format_gets_the_same_answer(server, grade_model, content, media_type):
    assert ok(post(server, grade_model, content, media_type)) == server.predict(grade_model, ROWS)


def test_a_file_may_come_as_multipart(server, grade_model):
    sent = {"file": FRAME.to_csv(index=False).encode()}
    reply = ok(server.http.post(f"/models/{grade_model}/predict", files=sent))
    assert reply == server.predict(grade_model, ROWS)


@pytest.mark.slow
@pytest.mark.parametrize("rows", [2_000, 40_000])
def test_a_large_batch_agrees_with_a_small_one(server, size_model, rows):
    records = parts(rows, seed=1)[INPUTS].to_dict("records")
    large, small = server.predict(size_model, records), server.predict(size_model, records[-3:])
    assert len(large["predictions"]) == rows
    assert large["predictions"][-3:] == pytest.approx(small["predictions"], abs=1e-4)


def test_single_rows_sent_at_once_get_their_own_answers(server, size_model, grade_model):
    rows = parts(150, seed=3)[INPUTS].to_dict("records")
    for row, odd in zip(rows[::10], [None, 1e3, "bad"] * 5, strict=True):
        row["a"] = odd
    asked = [f"{size_model}/predict", f"{size_model}/predict?level=0.5", f"{grade_model}/predict"]

    def ask(place):
        body = {"rows": [rows[place]]}
        reply = server.http.post(f"/models/{asked[place // 7 % 3]}", json=body).json()
        return reply.get("detail", reply)

    with ThreadPoolExecutor(32) as threads:
        assert list(threads.map(ask, range(150))) == list(map(ask, range(150)))


@pytest.mark.parametrize("model", ["size_model", "grade_model"])
def test_an_arrow_reply_holds_what_the_json_reply_does(server, model, request):
    ref = request.getfixturevalue(model)
    table = pa.ipc.open_stream(post(server, ref, as_arrow(FRAME), ARROW, accept=ARROW).content)
    about = {name.decode(): json.loads(value) for name, value in table.schema.metadata.items()}
    assert table.read_all().to_pydict() | about == server.predict(ref, ROWS)


def test_level_sets_the_width_of_intervals(server, size_model):
    narrow, wide = (server.predict(size_model, ROWS, level=level) for level in (0.5, 0.99))
    assert np.all(np.diff(narrow["intervals"]) < np.diff(wide["intervals"]))
    refused = server.http.post(f"/models/{size_model}/predict?level=90", json={"rows": ROWS})
    assert "level" in problem(refused, 422)


@pytest.mark.parametrize("missing", ["null", "NaN", "1e999"])
def test_a_missing_number_is_scored_with_a_warning(server, size_model, missing):
    body = f'{{"rows": [{{"a": {missing}, "b": 1, "c": 1, "line": "east"}}]}}'
    reply = ok(post(server, size_model, body, FORM))
    assert np.isfinite(reply["predictions"][0])
    assert (reply["warnings"][0]["row"], reply["warnings"][0]["column"]) == (0, "a")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (json.dumps({"rows": [{"a": 1, "b": 1, "line": "east"}]}), "'c'"),
        (json.dumps({"rows": [ROWS[0] | {"b": "abc"}]}), "abc"),
        (json.dumps(ROWS[0]), '{"rows"'),
        (json.dumps({"rows": ROWS, "levle": 0.5}), "levle"),
        ('{"rows": [', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ("a,b,c,line1,2,3,east", "--data-binary"),
    ],
    ids=range(7),
)
def test_a_bad_request_is_told_the_cause(server, size_model, content, cause):
    assert cause in problem(post(server, size_model, content, FORM), 422)


def test_a_cut_arrow_stream_is_refused(server, size_model):
    assert "Arrow" in problem(post(server, size_model, as_arrow(FRAME)[:-30], ARROW), 422)


@pytest.mark.slow
def test_a_large_arrow_body_gets_the_answers_of_a_small_one(server, size_model):
    body = as_arrow(pd.concat([FRAME] * 40_000, ignore_index=True))
    assert len(body) > 2**21
    reply = pa.ipc.open_stream(post(server, size_model, body, ARROW, accept=ARROW).content)
    expected = server.predict(size_model, ROWS)["predictions"] * 40_000
    np.testing.assert_allclose(reply.read_all()["predictions"], expected, rtol=1e-9)


def test_an_arrow_body_is_measured_with_its_repeated_texts_written_out(server, size_model):
    long_label = pd.Categorical.from_codes([0] * 1000, ["x" * 2**19])
    frame = pd.concat([FRAME] * 500, ignore_index=True).assign(line=long_label)
    assert "once unpacked" in problem(post(server, size_model, as_arrow(frame), ARROW), 413)


def test_too_many_rows_are_pointed_to_scorings(server, size_model):
    body = {"columns": INPUTS, "rows": [[1, 1, 1, "east"]] * 100_001}
    assert "/scorings" in problem(server.http.post(f"/models/{size_model}/predict", json=body), 413)


def test_transform_gives_the_components(server, size_model):
    reply = ok(server.http.post(f"/models/{size_model}/transform", json={"rows": ROWS}))
    assert np.shape(reply["components"]) == (2, 3)


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="It reads Linux's /proc.")
def test_the_api_process_stays_light(server, size_model, grade_model, parts_dataset):
    for ref in (size_model, grade_model):
        ok(post(server, ref, FRAME.to_csv(index=False), "text/csv"))
        assert post(server, ref, as_arrow(FRAME), ARROW, accept=ARROW).is_success
        ok(server.http.post(f"/models/{ref}/evaluate", json={"dataset": parts_dataset}))
    # Importing any of these maps its compiled modules into the process.
    mapped = Path(f"/proc/{server.process.pid}/maps").read_text()
    heavy = ("numpy", "pandas", "scipy", "sklearn", "numba", "matplotlib")
    assert [name for name in heavy if f"/site-packages/{name}/" in mapped] == ["numpy"]


@pytest.mark.slow
def test_many_lags_take_bounded_memory():
    frame = parts(1500)
    model = fewdim.fit(frame, target="size", features=["a"], lags={"a": list(range(600))}, **QUICK)
    rows = {"a": np.tile(frame["a"], 20)}
    tracemalloc.start()
    try:
        predictions = model.predict(rows)["predictions"]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 600 * len(predictions) * 8 / 2  # Half of what all the features would take.
    assert predictions[:599] == [None] * 599
    assert predictions[599:-1500] == pytest.approx(predictions[2099:])


def test_pipelined_requests_get_whole_replies_in_order(server, size_model):
    def request(rows, connection):
        body = json.dumps({"rows": [ROWS[0]] * rows})
        start = f"POST /models/{size_model}/predict HTTP/1.1\r\nHost: localhost"
        head = f"Connection: {connection}\r\nX-Request-Id: {rows}\r\nContent-Length: {len(body)}"
        return f"{start}\r\n{head}\r\n\r\n{body}".encode()

    with socket.create_connection(("127.0.0.1", server.http.base_url.port)) as client:
        client.sendall(request(1, "keep-alive") + request(300, "keep-alive") + request(2, "close"))
        with client.makefile("rb") as replies:
            for rows in (1, 300, 2):
                assert replies.readline() == b"HTTP/1.1 200 OK\r\n"
                headers = http.client.parse_headers(replies)
                assert (headers["x-request-id"], "date" in headers) == (str(rows), True)
                answer = json.loads(replies.read(int(headers["content-length"])))
                assert len(answer["predictions"]) == rows
            assert replies.read() == b""
