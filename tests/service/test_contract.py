"""The OpenAPI document, errors and metrics: what holds for every route."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import ok, problem
from tests.support.samples import ROWS, SIZE


@pytest.mark.slow
def test_the_examples_work_in_order(server):
    paths = ok(server.http.get("/openapi.json"))["paths"]

    def examples(path):
        content = paths[path]["post"]["requestBody"]["content"]
        bodies = [json.dumps(e["value"]) for e in content["application/json"]["examples"].values()]
        return bodies + ([content["text/csv"]["example"]] if "text/csv" in content else [])

    for body in examples("/datasets"):
        dataset = ok(server.http.post("/datasets", content=body))["id"]
    with_bodies = [
        p for p in paths if "requestBody" in paths[p].get("post", ()) and "/datasets" not in p
    ]
    assert len(with_bodies) >= 7
    for path in with_bodies:
        for body in examples(path):
            body = body.replace("the id from POST /datasets", dataset)
            if path.endswith("labels"):
                ok(server.http.put("/models/example/log", json={"key": "sample"}))
            if path.endswith("refit"):
                more = [[a, b, a * b / 2] for a in (1, 5, 9) for b in (1, 3, 6)]
                table = {"columns": ["length", "width", "weight"], "rows": more}
                further = ok(server.http.post("/datasets", json=table))["id"]
                body = body.replace("the id of a data set of further rows", further)
            query = {"against": "example"} if path.endswith("compare") else {}
            response = server.http.post(
                path.format(ref="example", name="example", id=dataset), content=body, params=query
            )
            reply = ok(response)
            if response.status_code == 202:
                job = server.wait(reply["id"])
                assert job["status"] == "succeeded", job
                ok(server.http.delete(f"/jobs/{job['id']}"))


def test_generated_requests_meet_no_fault(start_server, tmp_path):
    server = start_server("--no-worker")
    checks = "not_a_server_error,response_schema_conformance,content_type_conformance"
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{server.url}/openapi.json"]
    command += ["--checks", checks, "--phases", "examples,fuzzing", "--max-examples=10", "--seed=1"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-5000:]


def test_routing_errors_are_problems_too(server):
    assert "/docs" in problem(server.http.get("/nowhere"), 404)
    wrong_method = server.http.get("/fits")
    problem(wrong_method, 405)
    assert wrong_method.headers["allow"] == "POST"
    assert "JSON" in problem(server.http.post("/fits", content=b'{"name": '), 422)


def test_a_request_id_joins_reply_and_log(server):
    response = server.http.get("/nowhere", headers={"x-request-id": "trace-7"})
    assert response.headers["x-request-id"] == response.json()["request_id"] == "trace-7"
    line = json.loads(server.wait_for_line(r'.*"trace-7".*\n')[0])
    assert (line["message"], line["status"]) == ("GET /nowhere 404", 404)


def test_metrics_count_requests_and_rows(server, size_model, parts_dataset):
    def figures():
        lines = server.http.get("/metrics").text.splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {series: float(value) for series, value in pairs}

    before = figures()
    server.predict(size_model, [ROWS[0], ROWS[0] | {"a": 1e6}])
    after = figures()
    for series, growth in {
        'fewdim_requests_total{method="POST",route="/models/{ref}/predict",status="200"}': 1,
        'fewdim_rows_total{model="size"}': 2,
        'fewdim_unusual_rows_total{model="size"}': 1,
    }.items():
        assert after[series] - before.get(series, 0) == growth

    job = server.run(name="counted", dataset=parts_dataset, **SIZE)
    seconds = 'fewdim_job_seconds_sum{kind="fit",status="succeeded"}'
    total = figures()[seconds]
    assert total > after[seconds] > 0
    ok(server.http.delete(f"/jobs/{job['id']}"))
    assert figures()[seconds] == total
