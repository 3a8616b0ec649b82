import numpy as np
import pytest

import fewdim
from fewdim.errors import LimitError
from tests.library.made import fit, sensors

pytestmark = pytest.mark.slow

OPEN = {"reducer": None, "network": None, "effort": "quick"}


@pytest.fixture(scope="module")
def searched():
    return fit(sensors(), **OPEN)


def test_a_search_beats_the_linear_candidate_on_a_curved_target(searched):
    board = searched.metrics["leaderboard"]
    assert "ridge" in [entry["name"] for entry in board]
    assert len({entry["name"] for entry in board}) == len(board)
    assert sum(entry["weight"] for entry in board) == 1
    assert searched.metrics["against_linear_baseline"] == "better"
    assert searched.metrics["test"]["rmse"] < 0.5 * fit(sensors()).metrics["test"]["rmse"]


def test_the_recorded_spec_refits_the_same_model_without_a_search(searched):
    again, rows = fewdim.fit(sensors(), **searched.description["spec"]), sensors(20, seed=1)
    assert "leaderboard" not in again.metrics
    assert again.predict(rows) == searched.predict(rows)
    # Each fold of the search chose a blend of its own, and these folds all take the served one.
    assert again.metrics["test"]["rmse"] == pytest.approx(searched.metrics["test"]["rmse"], rel=0.1)


def test_linear_is_served_when_it_wins():
    frame = sensors(600)
    frame["y"] = frame.s0 - frame.s3 + np.random.default_rng(5).normal(0, 0.001, 600)
    board = fit(frame, **OPEN).metrics["leaderboard"]
    assert {entry["network"]["type"] for entry in board if entry["weight"]} == {"linear"}


def test_prefer_small_gives_one_small_network_that_refits(searched):
    small, rows = fit(sensors(), **OPEN, prefer="small"), sensors(20, seed=1)
    assert small.metrics["parameters"] < min(200, searched.metrics["parameters"] / 20)
    assert small.metrics["test"]["r2"] > 0.95
    assert fewdim.fit(sensors(), **small.description["spec"]).predict(rows) == small.predict(rows)


@pytest.mark.parametrize(
    ("given", "part", "kind"),
    [({"reducer": "ica"}, "reducer", "ica"), ({"network": "rbf"}, "network", "rbf")],
)
def test_what_the_spec_fixes_is_kept_and_the_rest_is_searched(given, part, kind):
    board = fit(sensors(120), **OPEN | given).metrics["leaderboard"]
    assert {entry[part]["type"] for entry in board} == {kind}
    assert len({entry["reducer"].get("components") for entry in board}) > 1


def test_a_search_under_kfold_scores_every_row():
    model = fit(sensors(90), "grade", **OPEN | {"network": "linear", "validation": "kfold"})
    assert model.metrics["test"]["rows"] == 90
    assert model.metrics["test"]["accuracy"] > 0.85


def test_a_sweep_names_the_fewest_dimensions_and_survives_failed_cells():
    wild = {"type": "bpnn", "learning_rate": 1000, "epochs": 3}
    frame = sensors().drop(columns=["line", "grade"])
    result = fewdim.sweep(
        frame, target="y", components=[1, 2, 3, 5, 9], networks=["linear", wild], repeats=3
    )
    errors = {(cell["components"], cell["network"]): cell["error"] for cell in result["cells"]}
    assert "at most 6" in errors[9, "linear"]
    assert "diverged" in errors[3, "bpnn"]
    assert result["fewest"]["components"] == 3
    assert result["fewest"]["deviation"] > 0


def test_a_cell_becomes_the_model_that_it_scored():
    frame = sensors().drop(columns="grade")
    (cell,) = fewdim.sweep(frame, target="y", components=[4], networks="rbf", repeats=1)["cells"]
    assert fewdim.fit(frame, **cell["spec"]).metrics["test"]["rmse"] == pytest.approx(cell["mean"])


def test_a_sweep_past_the_limit_is_refused():
    with pytest.raises(LimitError, match="limit is 5,000"):
        fewdim.sweep(sensors(), target="y", repeats=100, validation={"type": "kfold", "folds": 20})
