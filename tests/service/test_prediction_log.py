"""A model's log: what goes in through each protocol, late labels, and what it then shows."""

import io
import json
import signal
import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from fewdim_service.client.data import body_of
from tests.support.processes import ok, problem, until
from tests.support.samples import GRADE, INPUTS, ROWS, SIZE, parts


@pytest.fixture
def logged(server, parts_dataset, request):
    """Fits a model under a name of the test's own, starts its log, and gives its path."""

    def start(spec=SIZE, **settings):
        name = f"log-{abs(hash(request.node.name))}"
        server.fit(name=name, dataset=parts_dataset, **spec)
        ok(server.http.put(f"/models/{name}/log", json={"key": "tag"} | settings))
        return f"/models/{name}"

    return start


def post(server, path, frame):
    return ok(server.http.post(path, json={"rows": frame.to_dict("records")}))


def log_rows(server, model):
    reply = server.http.get(f"{model}/log/rows", params={"format": "parquet"})
    return pd.read_parquet(io.BytesIO(reply.raise_for_status().content))


def gauges(server, model):
    lines = server.http.get("/metrics").text.splitlines()
    label = f'model="{model.rpartition("/")[2]}"'
    pairs = (line.rsplit(" ", 1) for line in lines if label in line)
    return {series.replace(label, "").replace("{,", "{"): float(value) for series, value in pairs}


def test_nothing_is_logged_until_asked_for(server, size_model):
    server.predict(size_model, ROWS)
    assert "PUT /models/size/log" in problem(server.http.get("/models/size/status"), 404)
    problem(server.http.put("/models/nobody/log", json={}), 404)
    problem(server.http.put("/models/size/log", json={"key": "size"}), 422)
    problem(server.http.put("/models/size/log", json={"time": "a"}), 422)


@pytest.mark.slow
def test_every_protocol_is_logged_with_its_keys(server, logged):
    model, rows = logged(), parts(7, seed=1).drop(columns=["size", "grade"])
    rows["tag"] = ["record", 2, "arrow", "007", "mlflow", "tensors", "matrix"]
    rows.loc[0, "line"] = "north"
    one = [rows.iloc[[n]] for n in range(7)]
    infer = f"/v2{model}/infer"

    def tensor(name, cells):
        return {"name": name, "shape": [1, len(cells)], "datatype": "BYTES", "data": cells}

    first = post(server, f"{model}/predict", one[0])
    lists = {"columns": list(rows), "rows": one[1].to_numpy().tolist()}
    ok(server.http.post(f"{model}/predict", json=lists))
    ok(server.http.post(f"{model}/predict", **body_of(pa.Table.from_pandas(one[2]))))
    ok(server.http.post(f"{model}/predict", content=one[3].to_csv(index=False)))
    ok(server.http.post(f"{model}/invocations", json={"inputs": one[4].to_dict("records")}))
    named = [tensor(name, [str(cell)]) for name, cell in rows.iloc[5].items()]
    ok(server.http.post(infer, json={"inputs": named, "id": "not the key"}))
    matrix = tensor("x", list(map(str, rows[INPUTS].iloc[6])))
    ok(server.http.post(infer, json={"inputs": [matrix], "id": "matrix"}))
    post(server, f"{model}/transform", rows)

    found = log_rows(server, model)
    assert found["key"].tolist() == list(map(str, rows["tag"]))
    for name in INPUTS:
        assert found[f"input_{name}"].tolist() == rows[name].tolist()
    assert found.loc[0, ["version", "prediction"]].tolist() == [
        first["model"],
        *first["predictions"],
    ]
    assert abs(found["received"].iloc[-1].timestamp() - time.time()) < 300


@pytest.mark.slow
def test_no_key_or_time_fails_a_prediction(server, logged):
    model = logged()
    odd = [None, "", [1], {"a": 1}, "\ud800", 1e300, True, "=1+1"]
    body = [ROWS[0] | {"tag": cell, "time": cell} for cell in odd]
    ok(server.http.post(f"{model}/predict", content=json.dumps(body)))
    ok(server.http.post(f"{model}/predict", json={"rows": []}))
    log = ok(server.http.get(f"{model}/log"))
    assert (log["rows"], log["dropped"]) == (len(odd), 0)
    assert "'=1+1" in server.http.get(f"{model}/log/rows").text


@pytest.mark.slow
def test_late_labels_score_the_answers_that_were_given(server, logged):
    model, rows = logged(), parts(120, seed=2)
    rows["time"] = pd.date_range("2024-03-01", periods=120, freq="h").astype(str)
    rows.loc[96:, "c"] += 5
    answers = post(server, f"{model}/predict", rows.drop(columns="size"))
    empty = ok(server.http.get(f"{model}/status"))
    assert (empty["rows"], empty["labelled"], empty["period"]) == (120, {"rows": 0}, "day")

    by_key = rows.loc[:59, ["tag", "size"]]
    post(server, f"{model}/labels", by_key.assign(size=1e3))
    added = post(server, f"{model}/labels", pd.concat([by_key, parts(1, seed=9)[["tag", "size"]]]))
    assert added == {"rows": 61, "matched": 60, "unmatched_rows": [60]}
    by_time = rows.loc[60:, ["time", "size"]]
    by_time["time"] = pd.to_datetime(by_time["time"]) + pd.Timedelta(minutes=20)
    sheet = server.upload(by_time)
    assert ok(server.http.post(f"{model}/labels", json={"dataset": sheet}))["matched"] == 60

    status = ok(server.http.get(f"{model}/status"))
    misses = np.array(answers["predictions"]) - rows["size"]
    low, high = np.transpose(answers["intervals"])
    assert (status["labelled"]["rows"], status["unmatched_labels"]) == (120, 1)
    assert status["labelled"]["rmse"] == pytest.approx(np.sqrt(np.mean(misses**2)))
    assert status["labelled"]["coverage"] == rows["size"].between(low, high).mean()
    assert status["unusual_rate"] == np.mean(answers["unusual"])
    assert [period["drifted"] for period in status["periods"]] == [[], [], [], [], ["c"]]
    assert status["periods"][1]["start"] == "2024-03-02T00:00:00Z"
    assert status["periods"][1]["labelled"]["mae"] == pytest.approx(misses[24:48].abs().mean())
    assert ok(server.http.get(f"{model}/status?since=2024-03-05T01:00%2B01:00"))["rows"] == 24

    live = gauges(server, model)
    assert live['fewdim_live_rmse{period="all"}'] == status["labelled"]["rmse"]
    assert live['fewdim_live_drifted_columns{period="latest"}'] == 1
    lost = server.http.post(f"{model}/labels", json={"rows": [{"size": 1, "time": "soon"}]})
    assert "'tag'" in problem(lost, 422)


@pytest.mark.slow
def test_versions_share_a_log_which_goes_with_the_last(server, logged, parts_dataset):
    before = set(server.files("logs"))
    model, rows = logged(GRADE), parts(30, seed=3)
    name = model.rpartition("/")[2]
    chosen = post(server, f"{model}/predict", rows)["predictions"]
    rows.loc[0, "grade"] = "scrap"
    post(server, f"{model}/labels", rows[["tag", "grade"]])
    server.fit(name=name, dataset=parts_dataset, **SIZE)
    post(server, f"{model}/predict", rows)

    first, both = (ok(server.http.get(f"{model}{ref}/status")) for ref in ("@1", ""))
    assert first["labelled"]["accuracy"] == (rows["grade"] == chosen).mean()
    assert (both["versions"], both["labelled"]) == ({f"{name}@1": 30, f"{name}@2": 30}, {"rows": 0})
    assert log_rows(server, model)["actual_grade"].count() == 30

    own = set(server.files("logs")) - before
    ok(server.http.delete(f"{model}@1"))
    assert ok(server.http.get(f"{model}/log"))["rows"] == 60
    ok(server.http.delete(model))
    assert own
    assert own.isdisjoint(server.files("logs"))


@pytest.mark.slow
def test_several_processes_write_one_log_and_merge_it(start_server):
    keys = {"api_key": "main", "predict_key": "predict"}
    one, other = start_server(slots=1, **keys), start_server("--no-worker", **keys)
    one.fit(name="m", dataset=one.upload(parts()), **SIZE)
    other.predict("m", ROWS)
    ok(one.http.put("/models/m/log", json={"key": "tag"}))
    rows = parts(20, seed=1)
    for number, row in enumerate(rows.to_dict("records")):
        (one, other)[number % 2].predict("m", [row])
        ok((one, other)[number % 2].http.get("/models/m/log"))
    post(other, "/models/m/labels", rows[["tag", "size"]])
    until(lambda: len(one.files("logs")) <= 8)
    until(lambda: gauges(one, "/models/m").get('fewdim_live_labelled_rows{period="all"}') == 20)
    assert log_rows(one, "/models/m")["key"].tolist() == rows["tag"].tolist()

    for method, route in [("GET", "log"), ("GET", "log/rows"), ("GET", "status"), ("PUT", "log")]:
        problem(
            one.http.request(method, f"/models/m/{route}", headers={"x-api-key": "predict"}), 403
        )

    other.predict("m", ROWS)
    assert other.stop() in (0, -signal.SIGTERM)
    assert ok(one.http.get("/models/m/log"))["rows"] == 22

    ok(one.http.put("/models/m/log", json={"keep_days": 1e-6}))
    assert ok(one.http.get("/models/m/status"))["rows"] == 0
    until(lambda: not one.files("logs"))
    ok(one.http.delete("/models/m/log"))
    problem(one.http.get("/models/m/status"), 404)


def test_the_processes_of_one_server_log_every_row_once(start_server):
    server = start_server("--workers", "2", slots=1)
    server.fit(name="m", dataset=server.upload(parts()), **SIZE)
    ok(server.http.put("/models/m/log", json={"key": "tag"}))
    rows, anew = parts(60, seed=1), {"connection": "close"}  # Either process may take each one.
    for row in rows.to_dict("records"):
        ok(server.http.post("/models/m/predict", json={"rows": [row]}, headers=anew))
    until(lambda: ok(server.http.get("/models/m/log"))["rows"] >= 60)
    logged = log_rows(server, "/models/m").sort_values("received")
    assert logged["key"].tolist() == rows["tag"].tolist()


@pytest.mark.slow
def test_rows_wait_through_an_outage_and_those_dropped_are_counted(start_server):
    server = start_server(slots=1, log_buffer_bytes=10_000)
    server.fit(name="m", dataset=server.upload(parts()), **SIZE)
    ok(server.http.put("/models/m/log", json={}))
    in_the_way = server.data_dir / "files/logs"
    in_the_way.touch()
    for _ in range(50):
        server.predict("m", ROWS)
    in_the_way.unlink()
    log = ok(server.http.get("/models/m/log"))
    assert log["rows"] + log["dropped"] == 100
    assert (
        0 < log["dropped"] == gauges(server, "/models/m")["fewdim_log_dropped_rows_total{}"] < 100
    )
