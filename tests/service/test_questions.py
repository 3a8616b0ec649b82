"""Questioning a model over HTTP, through the client and from the command line."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from fewdim_service.cli import app
from fewdim_service.client import Client
from tests.support.processes import ok, problem
from tests.support.samples import INPUTS, ROWS, SIZE, parts


@pytest.fixture(scope="module")
def poor_model(server, parts_dataset):
    return server.fit(name="size-poor", dataset=parts_dataset, **SIZE | {"features": INPUTS[1:]})


@pytest.fixture
def fewdim(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    parts(40, seed=1).to_csv("new.csv", index=False)

    def run(*arguments):
        result = CliRunner().invoke(app, arguments, env={"FEWDIM_URL": server.url})
        assert result.exit_code == 0, result.output
        return result.stdout

    return run


def test_an_explanation_adds_up_to_the_probability_of_the_class_asked_for(server, grade_model):
    path, predicted = f"/models/{grade_model}/explain", server.predict(grade_model, ROWS)
    default = ok(server.http.post(path, json={"rows": ROWS}))
    assert (default["columns"], default["explained"]) == (INPUTS, predicted["predictions"])
    asked = ok(server.http.post(path, params={"class": "bad"}, json={"rows": ROWS}))
    chances = np.array(predicted["probabilities"])[:, predicted["classes"].index("bad")]
    np.testing.assert_allclose(asked["base"] + np.sum(asked["contributions"], axis=1), chances)
    assert "'ok'" in problem(server.http.post(f"{path}?class=good", json={"rows": ROWS}), 422)


def test_the_client_and_a_model_file_explain_alike(server, size_model, fewdim):
    frame = parts(40, seed=1).set_index("tag")
    with Client(server.url) as client:
        explained = client.explain(size_model, frame)
        stored = client.explain(size_model, client.datasets.upload(frame))
        client.models.download(size_model, "size.joblib")
    assert list(explained.index) == list(frame.index)
    assert list(explained) == ["explained", "value", "base", *INPUTS]
    np.testing.assert_allclose(stored[INPUTS], explained[INPUTS])
    for model in (size_model, "size.joblib"):
        printed = pd.read_csv(io.StringIO(fewdim("explain", model, "new.csv")))
        np.testing.assert_allclose(printed[INPUTS], explained[INPUTS])


def test_a_comparison_names_the_better_version(server, size_model, poor_model, fewdim):
    rows = {"rows": parts(40, seed=1).to_dict("records")}
    reply = ok(server.http.post("/models/size-poor/compare?against=size", json=rows))
    assert (reply["model"], reply["better"]) == (poor_model, reply["against"])
    scores = ok(server.http.post(f"/models/{poor_model}/evaluate", json=rows))
    assert reply["score"] == pytest.approx(scores["rmse"])
    printed = fewdim("compare", poor_model, size_model, "new.csv", "--group", "tag", "--json")
    assert json.loads(printed)["better"] == size_model
    assert f"{size_model} is better" in fewdim("compare", size_model, poor_model, "new.csv")
    problem(server.http.post("/models/size/compare?against=nobody", json=rows), 404)
    problem(server.http.post("/models/size/compare", json=rows), 422)
