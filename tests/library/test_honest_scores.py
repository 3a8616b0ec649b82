"""Tables on which a score could flatter, or could describe another model than the one served."""

import numpy as np
import pandas as pd
import pytest

import fewdim
from fewdim.errors import InputError
from fewdim.evaluation.labelled import evaluate
from tests.library.made import LINEAR, findings, fit, inputs, sensors

FRESH = sensors(1000, seed=100)


def test_a_short_table_is_scored_on_every_row():
    metrics = fit(sensors(25)).metrics
    assert (metrics["validation"]["type"], metrics["test"]["rows"]) == ("kfold", 25)
    assert metrics["linear_baseline"]["rows"] == 25


def test_the_users_own_split_is_the_test():
    frame = sensors().assign(set=np.where(np.arange(300) % 3, "calibration", "Test"))
    model = fit(frame, validation={"type": "given", "column": "set"})
    test = frame[frame.set == "Test"]
    alone = fit(frame[frame.set != "Test"].drop(columns="set")).predict(test)["predictions"]
    assert "set" not in inputs(model)
    assert model.metrics["test"]["mse"] == pytest.approx(np.mean((alone - test.y) ** 2))
    with pytest.raises(InputError, match="It has 'Test', 'calibration'"):
        fit(frame, validation={"type": "given", "column": "set", "test": "holdout"})


@pytest.mark.slow
@pytest.mark.parametrize("row", [0, 1, 2, 3])
@pytest.mark.parametrize("target", ["y", "grade"])
def test_one_wild_input_costs_nothing_wherever_it_falls(row, target):
    frame = sensors(400)
    clean = fit(frame, target, validation="holdout")
    frame.loc[row, "s0"] = 7777
    model = fit(frame, target, validation="holdout")
    loss = "rmse" if target == "y" else "log_loss"
    ours, best = (evaluate(each, each.labelled.read(FRESH))[loss] for each in (model, clean))
    assert ours < 1.02 * best
    assert (findings(model)["wild_inputs"]["rows"], findings(model)["wild_inputs"]["columns"]) == (
        [row],
        ["s0"],
    )


def test_each_target_uses_its_own_rows():
    frame = sensors().drop(columns="grade")
    frame["rare"] = (frame.s1 + frame.s2).where(frame.index < 40)
    both, alone = fewdim.fit(frame, target=["y", "rare"], **LINEAR), fit(frame.drop(columns="rare"))
    scores = both.metrics["test"]["per_target"]
    assert (scores["y"]["labelled"], scores["rare"]["labelled"]) == (300, 40)
    together = np.array(both.predict(FRESH)["predictions"])[:, 0]
    np.testing.assert_allclose(together, alone.predict(FRESH)["predictions"])


def test_a_held_lab_value_does_not_flatter():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(960, 5)).cumsum(axis=0)).add_prefix("tag")
    model = fit(frame.assign(y=rng.normal(size=40).repeat(24)), network="kernel")
    assert "held_values" in findings(model)
    assert model.metrics["test"]["r2"] < 0.1


def test_shutdown_rows_that_carry_the_score_are_named():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(100, 1, (400, 4)), columns=["a", "b", "c", "y"])
    frame.iloc[::10] = rng.normal(0, 0.1, (40, 4))
    assert findings(fit(frame))["rows_carry_score"]["rows"] == list(range(0, 400, 10))


def test_a_mixture_tested_at_several_ages_stays_on_one_side():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(0, 0.1, (40, 5)).cumsum(axis=0).repeat(6, axis=0))
    frame = frame.add_prefix("part")
    frame["age"] = np.resize([1, 3, 7, 28, 90, 365], 240)
    model = fit(frame.assign(y=frame.part0 + np.log(frame.age) / 5), network="kernel")
    assert model.metrics["validation"]["type"] == "kfold"
    assert model.metrics["validation"]["test_groups"] <= 40
    assert model.metrics["test"]["r2"] > 0.8


@pytest.mark.parametrize("layout", ["blank dates", "newest first"])
def test_the_latest_rows_are_the_test(layout):
    frame = sensors(200).assign(day=pd.date_range("2024-01-01", periods=200))
    frame.loc[150:, "y"] += 100
    frame = frame[::-1] if layout == "newest first" else frame.assign(day=frame.day[20:])
    column = "day" if layout == "blank dates" else None
    model = fit(frame, validation={"type": "ordered", "column": column})
    assert model.metrics["test"]["bias"] == pytest.approx(-100, abs=1)


@pytest.mark.slow
def test_a_process_value_beside_a_spectrum_is_no_channel():
    rng = np.random.default_rng(0)
    level = rng.normal(size=(60, 1))
    frame = pd.DataFrame(level + rng.normal(0, 0.05, (60, 40))).add_prefix("nm")
    frame = frame.assign(pressure=50 + level + rng.normal(0, 0.1, (60, 1)), y=level)
    board = fewdim.fit(frame, target="y", effort="quick").metrics["leaderboard"]
    treated = {name for each in board for step in each["preprocess"] for name in step["columns"]}
    assert treated == {f"nm{k}" for k in range(40)}


def test_copies_and_gaps_leave_one_encoder():
    frame = sensors(100)
    frame.loc[:3, "s1"] = np.nan
    model = fit(pd.concat([frame, frame[:1]]), reducer={"type": "pca", "components": 3})
    assert np.shape(model.transform(frame)["components"]) == (100, 3)


def test_a_sweeps_log_loss_is_that_of_the_fit():
    frame = sensors().drop(columns="y")
    settings = {"components": [3], "networks": "linear", "repeats": 1, "metric": "log_loss"}
    (cell,) = fewdim.sweep(frame, target="grade", **settings)["cells"]
    fitted = fewdim.fit(frame, **cell["spec"])
    assert fitted.metrics["test"]["log_loss"] == pytest.approx(cell["mean"])


def test_intervals_widen_far_from_the_training_rows_and_a_clipped_answer_says_so():
    frame = sensors().assign(y=lambda f: np.exp(f.s0))
    model, row = fit(frame), frame.iloc[frame.s0.argmax()].to_dict()
    answer = model.predict([row, row | {"s0": row["s0"] + 5}, row | {"s0": -50}])
    near, far, _ = np.ptp(answer["intervals"], axis=1)
    assert far > 3 * near
    assert answer["predictions"][2] == 0
    assert [each["row"] for each in answer["warnings"] if each["code"] == "clipped"] == [2]
