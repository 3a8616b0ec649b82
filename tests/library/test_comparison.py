"""A model is called better only where the rows can tell."""

import numpy as np
import pytest
from scipy.signal import lfilter

import fewdim
from fewdim.errors import InputError
from tests.library.made import fit, sensors


def codes(comparison):
    return {each["code"] for each in comparison["findings"]}


@pytest.mark.slow
@pytest.mark.parametrize(("target", "metric"), [("y", "rmse"), ("y", "mae"), ("grade", "accuracy")])
def test_the_better_model_is_named_from_either_side_and_no_model_beats_itself(target, metric):
    good, poor = fit(sensors(), target), fit(sensors(), target, features=["s5"])
    rows = sensors(seed=1)
    found = fewdim.compare(good, poor, rows, metric=metric)
    assert found["better"] == "model"
    assert found["score"] == pytest.approx(found["scores"][metric])
    assert found["range"][0] < found["difference"] < found["range"][1]
    assert fewdim.compare(poor, good, rows, metric=metric)["better"] == "against"
    assert fewdim.compare(good, good, rows, metric=metric)["better"] is None


def test_training_rows_are_known_and_scored_by_their_held_out_answers():
    frame = sensors(noise=1)
    frame.loc[3, "s0"] = 9999
    exact = fit(frame, network={"type": "kernel", "metric": "fixed", "ridge": 1e-6})
    found = fewdim.compare(exact, fit(frame), frame)
    assert (found["trained_rows"], found["against_trained_rows"]) == (300, 300)
    assert "trained_rows" in codes(found)
    assert found["score"] == pytest.approx(exact.metrics["test"]["rmse"])
    assert found["better"] != "model"

    holdout = fit(frame, validation="holdout")
    assert fewdim.compare(exact, holdout, frame)["rows"] == holdout.metrics["test"]["rows"]
    assert not codes(fewdim.compare(exact, holdout, sensors(seed=1))) & {"trained_rows"}


@pytest.mark.parametrize(("spoiled", "better"), [([0], None), (range(5), "model")])
def test_one_folds_bad_fit_does_not_decide_a_comparison_on_training_rows(spoiled, better):
    frame = sensors()
    model, twin = fit(frame), fit(frame)
    record = twin.model.training_rows
    record.test_outputs = record.test_outputs + np.isin(record.test_folds, spoiled)[:, None]
    assert fewdim.compare(model, twin, frame)["better"] == better


@pytest.mark.slow
@pytest.mark.parametrize("dependence", ["groups", "time"])
def test_rows_that_err_together_seldom_make_one_of_two_equal_models_better(dependence):
    frame = sensors()
    high, low = fit(frame.assign(y=frame.y + 0.5)), fit(frame.assign(y=frame.y - 0.5))
    verdicts = []
    for seed in range(1, 21):
        rng, rows = np.random.default_rng(seed), sensors(400, seed)
        rows["batch"] = rng.integers(0, 8, 400)
        if dependence == "groups":
            rows["y"] += rng.normal(size=8)[rows.batch]
        else:
            rows["y"] += lfilter([0.3], [1, -0.95], rng.normal(size=400))
        group = "batch" if dependence == "groups" else None
        verdicts.append(fewdim.compare(high, low, rows, group=group)["better"])
    assert verdicts.count(None) >= 17


def test_models_of_different_targets_and_too_few_rows_are_refused():
    model = fit(sensors())
    with pytest.raises(InputError, match="'grade'"):
        fewdim.compare(model, fit(sensors(), "grade"), sensors(seed=1))
    with pytest.raises(InputError, match="needs 8"):
        fewdim.compare(model, model, sensors(5, seed=1))
