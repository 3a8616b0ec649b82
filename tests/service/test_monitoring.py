"""/check, and refits as jobs."""

import pytest

import fewdim
from tests.support.processes import ok, problem
from tests.support.samples import INPUTS, ROWS, SIZE, parts


def moved(rows, seed):
    frame = parts(rows, seed)
    return frame.assign(size=frame["size"] + 4 * frame["c"])


@pytest.mark.slow
def test_a_model_with_no_target_checks_rows_and_logs_its_checks(server, parts_dataset):
    ref = server.fit(name="watch", dataset=parts_dataset, features=INPUTS)
    ok(server.http.put("/models/watch/log", json={}))
    later = parts(20, seed=1)
    later.loc[3, "b"] = 30
    rows, query = later.to_dict("records"), {"false_alarms": 0.001, "top": 2}
    checked = ok(server.http.post("/models/watch/check", json={"rows": rows}, params=query))
    assert checked["unusual"] == [row == 3 for row in range(20)]
    assert checked["contributions"][3][0]["column"] == "b"
    stored = {"dataset": server.upload(later)}
    assert ok(server.http.post("/models/watch/check", json=stored, params=query)) == checked
    offline = fewdim.load(server.http.get("/models/watch/file").content).check(rows, **query)
    assert {"model": ref, **offline} == checked

    tensor = {"name": "x", "shape": [1, 4], "datatype": "BYTES", "data": ["0", "30", "0", "east"]}
    outputs = ok(server.http.post("/v2/models/watch/infer", json={"inputs": [tensor]}))["outputs"]
    assert [each["name"] for each in outputs] == ["transform", "unusual", "score"]
    status = ok(server.http.get("/models/watch/status"))
    assert (status["rows"], status["unusual_rate"]) == (21, 2 / 21)
    assert ok(server.http.post("/models/watch/evaluate", json=stored))["unusual_rate"] >= 0.05
    chart = server.http.get("/models/watch/plots/control.svg", params=stored)
    assert "of 20 rows are unusual" in chart.text
    problem(server.http.post("/models/watch/refit", json={"add": "log"}), 422)
    problem(server.http.post("/models/watch/labels", json={"rows": rows}), 422)


@pytest.mark.slow
def test_an_alias_moves_only_to_a_refit_that_is_better(server):
    spec = SIZE | {"reducer": "none"}
    server.fit(name="refit", dataset=server.upload(parts(60)), **spec)
    ok(server.http.put("/models/refit/aliases/live", json={"version": 1}))

    def refit(rows, **body):
        return server.run("/models/refit/refit", add=server.upload(rows), promote="live", **body)

    same = refit(parts(30, seed=1))
    assert (same["model"], same["result"]["promoted"]) == ("refit@2", None)
    assert server.predict("refit@live", ROWS)["model"] == "refit@1"

    result = refit(moved(120, 2))["result"]
    assert (result["better"], result["promoted"]) == ("refit@3", "live")
    assert (result["comparison"]["model"], result["comparison"]["against"]) == (
        "refit@3",
        "refit@1",
    )
    live = ok(server.http.get("/models/refit@live"))
    assert (live["ref"], live["rows"]) == ("refit@3", 210)
    assert refit(moved(20, 3), name="refit-b")["model"] == "refit-b@1"


@pytest.mark.slow
def test_a_refit_from_the_log_takes_each_label_once(server):
    dataset = server.upload(parts(60))
    server.fit(name="relog", dataset=dataset, **SIZE)
    path, body, once = "/models/relog/refit", {"add": "log"}, {"idempotency-key": "relog"}
    assert "/log" in problem(server.http.post(path, json=body), 404)
    ok(server.http.put("/models/relog/log", json={"key": "tag"}))
    rows = moved(50, 1).to_dict("records")
    server.predict("relog", rows)
    assert "label" in problem(server.http.post(path, json=body), 422)
    ok(server.http.post("/models/relog/labels", json={"rows": rows[:40]}))

    job = server.wait(ok(server.http.post(path, json=body, headers=once))["id"])
    assert ok(server.http.post(path, json=body, headers=once))["id"] == job["id"]
    assert job["result"]["comparison"]["rows"] == 40
    joined = ok(server.http.get(f"/datasets/{job['request']['dataset']}"))
    assert (joined["rows"], joined["parents"]) == (100, [dataset])
    problem(server.http.post(path, json=body), 422)
    ok(server.http.delete(f"/datasets/{joined['id']}"))
    assert "deleted" in problem(server.http.post(path, json=body), 409)


@pytest.mark.slow
def test_an_alias_that_was_moved_during_a_refit_stays(start_server, start_worker):
    server, worker = start_server("--no-worker", api_key="main", predict_key="p"), start_worker()
    dataset = server.upload(parts(60))
    for _ in range(2):
        server.fit(name="m", dataset=dataset, **SIZE | {"reducer": "none"})
    worker.stop()
    ok(server.http.put("/models/m/aliases/live", json={"version": 1}))
    job = server.submit("/models/m@1/refit", add=server.upload(moved(120, 1)), promote="live")
    ok(server.http.put("/models/m/aliases/live", json={"version": 2}))
    assert job in problem(server.http.delete("/models/m@1"), 409)
    start_worker()
    result = server.wait(job)["result"]
    assert (result["better"], result["promoted"]) == ("m@3", None)
    assert result["findings"][-1]["code"] == "alias_moved"

    weak = {"x-api-key": "p"}
    ok(server.http.post("/models/m/check", json={"rows": ROWS}, headers=weak))
    problem(server.http.post("/models/m/check", json={"dataset": dataset}, headers=weak), 403)
