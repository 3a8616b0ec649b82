import io

import pandas as pd
import pytest

from tests.support.processes import ok, problem, until
from tests.support.samples import ENDLESS, GRADE, SIZE, parts


def test_a_job_is_accepted_then_succeeds(server, parts_dataset):
    body = {"name": "plain", "dataset": parts_dataset, **SIZE}
    as_curl_sends = {"content-type": "application/x-www-form-urlencoded"}
    response = server.http.post("/fits", json=body, headers=as_curl_sends)
    accepted = response.json()
    assert (response.status_code, accepted["status"]) == (202, "queued")
    assert response.headers["location"] == f"/jobs/{accepted['id']}"
    job = server.wait(accepted["id"])
    assert (job["status"], job["progress"], job["model"]) == ("succeeded", 1, "plain@1")
    assert job in ok(server.http.get("/jobs", params={"status": "succeeded"}))["jobs"]
    assert ok(server.http.post(f"/jobs/{job['id']}/cancel")) == job


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"target": "sise"}, 422, "sise"),
        ({"features": ["a", "nope"]}, 422, "nope"),
        ({"reducer": {"type": "pca", "components": 50}}, 422, "50"),
        ({"netwrok": "rbf"}, 422, "netwrok"),
        ({"network": {"type": "bpnn", "hiden": [3]}}, 422, "hiden"),
        ({"name": "../up"}, 422, "name"),
        ({"threshold": 1.5}, 422, "threshold: Input should be less than 1. threshold: Input"),
        ({"dataset": "nope"}, 404, "nope"),
    ],
)
def test_a_fit_that_cannot_work_is_never_queued(server, parts_dataset, change, status, cause):
    before = ok(server.http.get("/jobs"))["total"]
    body = {"name": "never", "dataset": parts_dataset, **SIZE} | change
    assert cause in problem(server.http.post("/fits", json=body), status)
    assert ok(server.http.get("/jobs"))["total"] == before


def test_a_list_is_not_called_empty_for_its_bad_item(server, parts_dataset):
    body = {"name": "never", "dataset": parts_dataset, **SIZE, "lags": {"a": [-1]}}
    detail = problem(server.http.post("/fits", json=body), 422)
    assert detail == "lags.a.0: Input should be greater than or equal to 0."


def test_one_class_is_refused(server):
    body = {"name": "never", "dataset": server.upload(parts().assign(grade="ok")), **GRADE}
    assert "grade" in problem(server.http.post("/fits", json=body), 422)


def test_a_retry_with_the_same_key_makes_no_second_job(server, parts_dataset):
    body, key = {"name": "once", "dataset": parts_dataset, **SIZE}, {"idempotency-key": "k1"}
    first, second = (ok(server.http.post("/fits", json=body, headers=key)) for _ in range(2))
    assert first["id"] == second["id"]
    assert server.wait(first["id"])["model"] == "once@1"
    other = server.http.post("/fits", json=body | {"seed": 1}, headers=key)
    assert first["id"] in problem(other, 409)


@pytest.mark.slow
def test_a_cancel_frees_the_slots_and_leaves_nothing(server, size_model):
    dataset, models = server.upload(parts()), server.files("models")
    # Between them they take every slot.
    ids = [server.submit(name="never", dataset=dataset, **SIZE | ENDLESS) for _ in range(2)]
    until(lambda: all(server.job(id)["status"] == "running" for id in ids))
    assert ok(server.http.get(f"/jobs/{ids[0]}", params={"wait": 0.1}))["status"] == "running"
    assert "needs" in problem(server.http.delete(f"/datasets/{dataset}"), 409)
    assert "Cancel" in problem(server.http.delete(f"/jobs/{ids[0]}"), 409)

    for id in ids:
        assert ok(server.http.post(f"/jobs/{id}/cancel"))["status"] == "cancelled"
    assert server.files("models") == models
    assert server.fit(name="never", dataset=dataset, **SIZE) == "never@1"
    until(lambda: not server.files("scratch"))


@pytest.mark.slow
def test_a_job_past_its_time_limit_fails_and_leaves_no_model(server, parts_dataset):
    body = {"name": "slow", "dataset": parts_dataset, "time_limit": 0.5, **SIZE, **ENDLESS}
    job = server.wait(server.submit(**body))
    assert (job["status"], job["model"]) == ("failed", None)
    assert "time limit of 0.5 seconds" in job["error"]
    problem(server.http.get("/models/slow"), 404)
    assert "failed" in problem(server.http.get(f"/jobs/{job['id']}/result"), 409)


def test_a_sweep_gives_cells_that_can_become_models(server, parts_dataset):
    grid = {"reducers": ["pca"], "components": [1, 4], "networks": ["linear"], "repeats": 2}
    job = server.run("/sweeps", dataset=parts_dataset, target="size", ignore=["grade"], **grid)
    cells = ok(server.http.get(f"/jobs/{job['id']}/result"))["cells"]
    table = pd.read_csv(io.BytesIO(server.http.get(f"/jobs/{job['id']}/result?format=csv").content))
    assert table["components"].tolist() == [1, 4]
    assert table["mean"].tolist() == pytest.approx([cell["mean"] for cell in cells])
    model = ok(server.http.get(f"/models/{server.fit(**cells[1]['spec'])}"))
    assert model["spec"]["reducer"]["components"] == 4


@pytest.mark.slow
def test_a_scoring_agrees_with_predict(server, grade_model):
    fresh = parts(60_000, seed=4)  # More than one batch.
    fresh.loc[0, "tag"], fresh.loc[55_000, "a"] = "=1+1", None
    before = server.files("results")
    job = server.run("/scorings", model="grade", dataset=server.upload(fresh), keep=["tag"])
    assert (job["model"], job["result"]["rows"]) == (grade_model, len(fresh))
    assert [(w["row"], w["column"]) for w in job["result"]["warnings"]] == [(55_000, "a")]

    route = f"/jobs/{job['id']}/result"
    scores = pd.read_parquet(io.BytesIO(server.http.get(f"{route}?format=parquet").content))
    expected = ok(server.http.post("/models/grade/predict", content=fresh.to_csv(index=False)))
    assert scores["tag"].tolist() == fresh["tag"].tolist()
    assert scores["prediction"].tolist() == expected["predictions"]
    assert scores["unusual"].sum() == job["result"]["unusual"] == sum(expected["unusual"])
    as_csv = pd.read_csv(io.BytesIO(server.http.get(route).content))
    assert (as_csv.shape, as_csv["tag"][0]) == (scores.shape, "'=1+1")

    ok(server.http.delete(f"/jobs/{job['id']}"))
    assert server.files("results") == before


def test_a_scoring_that_lacks_a_column_is_never_queued(server, size_model, parts_dataset):
    lacking = server.upload(parts().drop(columns="b"))
    for body, cause in (
        ({"dataset": lacking}, "'b'"),
        ({"dataset": parts_dataset, "keep": ["serial"]}, "serial"),
    ):
        assert cause in problem(server.http.post("/scorings", json={"model": "size", **body}), 422)


def test_a_job_that_fails_says_why(server, size_model):
    spoilt = parts().astype({"a": str})
    spoilt.loc[1:, "a"] = ["high", "low"] * 99 + ["low"]
    id = server.submit("/scorings", model=size_model, dataset=server.upload(spoilt))
    job = server.wait(id)
    assert job["status"] == "failed"
    assert "high" in job["error"]
    server.wait_for_line(f"Job {id} failed")
    assert "'high'" not in server.log  # Rows stay out of the log.
