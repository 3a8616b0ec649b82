from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fewdim
from tests.support.processes import ok, problem
from tests.support.samples import ROWS, SIZE, parts


@pytest.fixture
def fit(server, parts_dataset):
    return lambda name: server.fit(name=name, dataset=parts_dataset, **SIZE)


def test_a_model_is_described_listed_and_scored(server, grade_model, parts_dataset):
    model = ok(server.http.get("/models/grade"))
    assert (model["ref"], model["dataset"]) == (grade_model, parts_dataset)
    assert [column["name"] for column in model["inputs"]] == list(ROWS[0])
    accuracy = ok(server.http.get("/models/grade/metrics"))["test"]["accuracy"]
    [listed] = ok(server.http.get("/models", params={"name": "grade"}))["models"]
    assert listed["test"]["accuracy"] == accuracy > 0.8
    assert (listed["reducer"], listed["network"]) == ("pca", "linear")


def test_the_recorded_spec_fits_the_same_model(server, size_model):
    spec = ok(server.http.get(f"/models/{size_model}"))["spec"]
    again = server.fit(**spec | {"name": "again"})
    assert server.predict(again, ROWS) == server.predict(size_model, ROWS) | {"model": again}


def test_the_file_predicts_without_the_server(server, size_model):
    predictor = fewdim.load(server.http.get(f"/models/{size_model}/file").content)
    assert {"model": size_model, **predictor.predict(ROWS)} == server.predict(size_model, ROWS)


@pytest.mark.slow
def test_refs_follow_versions_and_aliases_at_once(server, fit):
    def served(ref):
        return server.predict(ref, ROWS)["model"]

    assert fit("refs") == served("refs") == "refs@1"
    ok(server.http.put("/models/refs/aliases/live", json={"version": 1}))
    assert fit("refs") == served("refs") == "refs@2"
    assert served("refs@live") == "refs@1"
    assert "live" in problem(server.http.delete("/models/refs@1"), 409)
    assert "live" in problem(server.http.delete("/models/refs?all_versions=true"), 409)

    ok(server.http.put("/models/refs/aliases/live", json={"version": 2}))
    assert served("refs@live") == "refs@2"
    assert ok(server.http.get("/models/refs"))["aliases"] == ["live"]
    ok(server.http.delete("/models/refs/aliases/live"))
    ok(server.http.delete("/models/refs"))
    assert served("refs") == "refs@1"
    for gone in ("refs@2", "refs@live"):
        assert "refs@1" in problem(server.http.post(f"/models/{gone}/predict", json=ROWS), 404)


@pytest.mark.slow
def test_a_version_number_is_never_reused(server, fit):
    before = server.files("models")
    assert [fit("reused"), fit("reused")] == ["reused@1", "reused@2"]
    ok(server.http.delete("/models/reused?all_versions=true"))
    assert server.files("models") == before
    assert fit("reused") == "reused@3"


@pytest.mark.slow
def test_fits_at_the_same_time_get_distinct_versions(fit):
    with ThreadPoolExecutor(5) as threads:
        assert sorted(threads.map(fit, ["race"] * 5)) == [f"race@{n}" for n in range(1, 6)]


def test_evaluate_takes_rows_a_file_or_a_data_set(server, size_model):
    fresh, route = parts(seed=2), f"/models/{size_model}/evaluate"
    by_id = ok(server.http.post(route, json={"dataset": server.upload(fresh)}))
    assert by_id == ok(server.http.post(route, json={"rows": fresh.to_dict("records")}))
    assert by_id == ok(server.http.post(route, content=fresh.to_csv(index=False)))
    errors = server.predict(size_model, fresh.to_dict("records"))["predictions"] - fresh["size"]
    assert by_id["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)), rel=1e-4)
    unlabelled = ok(server.http.post(route, json={"rows": ROWS}))
    assert (unlabelled["task"], "rmse" in unlabelled) == ("check", False)


def test_recalibrating_makes_a_new_version(server, fit):
    first, drifted = fit("drift"), parts(seed=3).eval("size = size + 10")
    reply = server.http.post("/models/drift/recalibrate", content=drifted.to_csv(index=False))
    assert (reply.status_code, reply.json()["model"]) == (201, "drift@2")
    before, after = (server.predict(ref, ROWS)["predictions"] for ref in (first, "drift"))
    assert np.subtract(after, before) == pytest.approx(10, abs=1)


@pytest.mark.slow
def test_recalibrating_an_older_fit_asks_for_a_name(server, fit):
    def recalibrate(ref, **query):
        rows = parts(20, seed=3).to_csv(index=False)
        return server.http.post(f"/models/{ref}/recalibrate", content=rows, params=query)

    fit("probe")
    assert [ok(recalibrate("probe@1"))["model"] for _ in range(2)] == ["probe@2", "probe@3"]
    assert fit("probe") == "probe@4"
    for older in ("probe@1", "probe@3"):
        assert "name=probe" in problem(recalibrate(older), 409)
    assert ok(recalibrate("probe@1", name="probe-b"))["model"] == "probe-b@1"
    assert ok(recalibrate("probe-b"))["model"] == "probe-b@2"
    assert server.predict("probe", ROWS)["model"] == "probe@4"
    assert ok(recalibrate("probe@1", name="probe"))["model"] == "probe@5"
    assert "name" in problem(recalibrate("probe", name="a/b"), 422)
