"""Fits with no target, checks of rows, drift, and recalibration of classifiers."""

import numpy as np
import pandas as pd
import pytest

import fewdim
from fewdim.errors import InputError
from tests.library.made import findings, fit, plant, sensors


@pytest.fixture(scope="module")
def static():
    return fewdim.fit(plant(1500))


@pytest.fixture(scope="module")
def dynamic():
    return fewdim.fit(plant(1500), lags="auto")


def rate(model, rows, **settings):
    return np.mean(model.check(rows, top=0, **settings)["unusual"])


@pytest.mark.parametrize("lags", [{}, "auto"])
def test_later_normal_rows_pass_the_limits_at_about_the_stated_rate(lags):
    models, later = [fewdim.fit(plant(1500, seed), lags=lags) for seed in range(6)], plant(4000, 77)
    assert 0.005 < np.mean([rate(model, later) for model in models]) < 0.02
    assert 0.07 < np.mean([rate(model, later, false_alarms=0.1) for model in models]) < 0.13


def test_a_rate_set_in_the_fit_is_the_same_as_one_set_in_the_check():
    later = sensors(500, seed=1)
    later[:20] = later[:20].assign(s0=3.0)
    usual, lax = fit(sensors()), fit(sensors(), false_alarms=0.1)
    assert lax.predict(later)["unusual"] == usual.check(later, false_alarms=0.1)["unusual"]
    assert usual.predict(later)["unusual"] == usual.check(later)["unusual"]
    np.testing.assert_allclose(lax.predict(later)["intervals"], usual.predict(later)["intervals"])
    with pytest.raises(InputError, match="false_alarms"):
        usual.check(later, false_alarms=1)


@pytest.mark.parametrize("column", ["t0", "t3", "t7"])
def test_a_sensor_that_leaves_the_others_is_caught_and_named(static, column):
    later = plant(200, seed=2)
    later[column] += later[column].std()
    checked = static.check(later, top=8)
    assert np.mean(checked["unusual"]) > 0.9
    assert np.mean([row[0]["column"] == column for row in checked["contributions"]]) > 0.9
    assert sum(each["share"] for each in checked["contributions"][0]) == pytest.approx(1)
    by_limit = [np.divide(checked[name], limit) for name, limit in checked["limits"].items()]
    np.testing.assert_allclose(checked["score"], np.max(by_limit, axis=0))


def test_only_a_monitor_of_dynamics_notices_rows_that_move_too_fast(static, dynamic):
    restless = plant(300, seed=3).sample(frac=1, random_state=0)
    assert rate(static, restless) < 0.05
    assert rate(dynamic, restless) > 0.8


def test_a_window_of_the_monitors_memory_scores_its_last_row_as_the_whole_run_does(dynamic):
    later, memory = plant(60, seed=4), dynamic.description["monitor"]["memory"]
    window = dynamic.check(later[-memory - 1 :])
    assert window["score"][-1] == pytest.approx(dynamic.check(later)["score"][-1])
    assert not window["warnings"]
    assert dynamic.check(later[-1:])["warnings"][0]["code"] == "short_history"


def test_ica_catches_a_bounded_source_that_leaves_its_range():
    rng = np.random.default_rng(0)
    mixing, sources = rng.normal(size=(4, 4)), rng.uniform(-1, 1, (2300, 4))
    sources[2000:, 0] = 1.25
    rows = pd.DataFrame(sources @ mixing).add_prefix("t")
    by_pca, by_ica = (fewdim.fit(rows[:2000], reducer=kind) for kind in ("pca", "ica"))
    assert rate(by_ica, rows[2000:]) > 0.9 > 0.5 > rate(by_pca, rows[2000:])
    assert len(set(by_ica.check(rows[2000:])["component"])) == 1


def test_a_mistyped_normal_row_does_not_blind_the_monitor():
    normal, later = plant(600), plant(100, seed=5)
    normal.loc[70, "t2"] = 9999
    model = fewdim.fit(normal)
    assert findings(model)["wild_inputs"]["rows"] == [70]
    assert rate(model, later.assign(t2=later["t2"] + 2)) > 0.9


@pytest.mark.parametrize("length", [30, 200, 700])
def test_drift_spares_windows_of_the_training_rows_and_catches_a_shifted_sensor(static, length):
    def drifted(rows):
        return [
            each["column"] for each in fewdim.evaluate(static, rows)["drift"] if each["drifted"]
        ]

    windows = [plant(1500)[start : start + length] for start in range(0, 800, 40)]
    assert sum(len(drifted(each)) for each in windows) <= 0.1 * 8 * len(windows)
    shift = 4 * plant(1500)["t5"].std()
    assert np.mean(["t5" in drifted(w.assign(t5=w["t5"] + shift)) for w in windows]) >= 0.9


def test_without_labels_an_evaluation_has_drift_and_the_unusual_rate():
    model, later = fit(sensors()), sensors(100, seed=1).assign(s1=4.0)
    labelled = fewdim.evaluate(model, later)
    for rows in (later.drop(columns="y"), later.assign(y=None)):
        found = fewdim.evaluate(model, rows)
        assert (found["drift"], found["unusual_rate"]) == (labelled["drift"], 1)
        assert "rmse" not in found
        assert found["warnings"][0]["code"] == "no_labels"
    with pytest.raises(InputError, match="'s0'"):
        fewdim.evaluate(model, later.drop(columns=["y", "s0"]))


def graded(rows, seed, shift=0.0):
    frame = sensors(rows, seed)
    noise = np.random.default_rng(seed).logistic(size=rows)
    return frame.assign(grade=np.where(2 * frame["y"] + shift + noise > 0, "ok", "bad"))


@pytest.mark.slow
@pytest.mark.parametrize(("shift", "least", "most"), [(-3, 0, 0.6), (0, 0.9, 1.08)])
def test_a_classifier_follows_a_change_in_its_classes_and_is_otherwise_left_alone(
    shift, least, most
):
    model, few, later = fit(graded(400, 0), "grade"), graded(80, 1, shift), graded(2000, 2, shift)
    few.loc[0, "grade"] = "scrap"
    new = fewdim.recalibrate(model, few)
    before, after = (fewdim.evaluate(each, later)["log_loss"] for each in (model, new))
    assert least < after / before < most
    assert new.metrics["recalibration"]["ignored_rows"] == [0]
    again = fewdim.recalibrate(new, graded(80, 3, shift))
    assert fewdim.evaluate(again, later)["log_loss"] < 1.1 * after
