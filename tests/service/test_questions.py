"""Questioning a model over HTTP, through the client and from the command line."""

import hashlib
import html
import io
import json
import re
from pathlib import Path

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


def test_training_rows_are_sorted_paged_and_downloaded(server, size_model):
    path = f"/models/{size_model}/rows"
    every = ok(server.http.get(path))
    assert (every["model"], every["ids"][0], every["total"]) == (size_model, "tag", 200)
    assert [row["tag"] for row in every["rows"]] == parts().tag.tolist()
    worst = sorted(every["rows"], key=lambda row: -row["error"])
    page = ok(server.http.get(path, params={"sort": "-error", "offset": 1, "limit": 2}))
    assert page["rows"] == worst[1:3]
    download = pd.read_csv(io.StringIO(server.http.get(f"{path}?format=csv&sort=-error").text))
    assert download.row.tolist() == [row["row"] for row in worst]
    assert "'residual'" in problem(server.http.get(f"{path}?sort=size"), 422)


@pytest.mark.slow
def test_a_review_takes_two_commands_and_ends_with_its_data_set(server, fewdim):
    frame = parts(60)
    frame.loc[7, "size"] += 3
    frame.to_csv("lab.csv", index=False)
    fit = [
        "fit",
        "lab.csv",
        "-t",
        "size",
        "--name",
        "review",
        "--ignore",
        "grade",
        "--reducer",
        "none",
        "--network",
        "linear",
    ]
    fewdim(*fit)
    worst = pd.read_csv(io.StringIO(fewdim("rows", "review"))).loc[0]
    assert worst.tag == frame.tag[7]
    assert "chosen" in fewdim(*fit, "--exclude", f"tag={worst.tag}", "--max-features", "2")
    with Client(server.url) as client:
        model, rows = client.models.get("review"), client.training_rows("review", sort="-error")
        client.models.download(model, "review.joblib")
        client.datasets.delete(model.dataset)
    assert [each["name"] for each in model.inputs] == ["a", "b"]
    assert sorted(rows.row) == [row for row in range(60) if row != 7]
    offline = pd.read_csv(io.StringIO(fewdim("rows", "review.joblib", "--data", "lab.csv")))
    np.testing.assert_allclose(offline.prediction, rows.prediction)
    assert "deleted" in problem(server.http.get("/models/review/rows"), 404)


@pytest.mark.slow
def test_a_report_is_one_inert_file_that_names_its_data(server, fewdim):
    markup = "<script>alert(1)</script>"
    parts(60).rename(columns={"size": markup}).to_csv("lab.csv", index=False)
    checksum = hashlib.sha256(Path("lab.csv").read_bytes()).hexdigest()
    with Client(server.url) as client:
        first, more = (client.datasets.upload(Path("lab.csv")) for _ in range(2))
        joined = client.datasets.append(first, more)
        model = client.fit(joined, **SIZE | {"target": markup}, name="reviewed")
        alone = client.fit(first, **SIZE | {"target": markup}, name="alone")
        client.models.download(alone, "alone.joblib")
        fewdim("report", "reviewed", "-o", "served.html")
        client.datasets.delete(joined)
        assert "not at hand" in client.models.report_html(model)
    fewdim("report", "alone.joblib", "--data", "lab.csv", "-o", "offline.html")
    served, offline = (Path(f"{name}.html").read_text("utf-8") for name in ("served", "offline"))
    for text in (served, offline):
        assert all(part in text for part in (checksum, "lab.csv", "in 5 folds", "RPIQ", "Baseline"))
        assert "<script" not in text
        assert {link[:5] for link in re.findall('(?:src|href)="(.*?)"', text)} == {"data:"}
    request = json.loads(html.unescape(re.search("<pre.*?>(.*?)</pre>", served, re.DOTALL)[1]))
    assert request == model.spec
