"""What comes with every answer: intervals, probabilities, the unusual flag and warnings."""

import numpy as np
import pandas as pd
import pytest

from fewdim.evaluation.labelled import evaluate
from tests.library.made import QUICK_NETWORKS, findings, fit, sensors

FRESH = sensors(3000, seed=100)


def coverage(answer, actual):
    low, high = np.transpose(answer["intervals"])
    return np.mean((low <= actual) & (actual <= high))


@pytest.mark.slow
def test_intervals_cover_what_they_say():
    models = [fit(sensors(seed=seed), network="rbf") for seed in range(12)]
    for level in (None, 0.5, 0.99):
        covered = [coverage(model.predict(FRESH, level=level), FRESH.y) for model in models]
        assert np.mean(covered) == pytest.approx(level or 0.9, abs=0.03)


@pytest.mark.slow
def test_few_rows_that_chose_the_epoch_do_not_narrow_the_intervals():
    models = [fit(sensors(40, seed, noise=0.5), network="bpnn") for seed in range(20)]
    fresh = sensors(1000, seed=100, noise=0.5)
    assert 0.87 < np.mean([coverage(model.predict(fresh), fresh.y) for model in models]) < 0.96


@pytest.mark.slow
def test_intervals_of_a_skewed_target_widen_with_it_and_stay_positive():
    def skewed(frame):
        return frame.assign(y=np.exp(frame.y + np.random.default_rng(1).normal(0, 0.4, len(frame))))

    fresh = skewed(FRESH)
    answer = fit(skewed(sensors(2000)), network="rbf", target_transform="log1p").predict(fresh)
    highest = np.argsort(answer["predictions"])[-300:]
    intervals = np.array(answer["intervals"])
    assert coverage({"intervals": intervals[highest]}, fresh.y[highest]) > 0.83
    assert np.mean(intervals[:, 0] < 0) < 0.01


@pytest.mark.slow
@pytest.mark.parametrize(
    "lost",
    [
        {"heat": np.nan},
        {"s0": np.nan},
        dict.fromkeys(["s0", "s1", "s2", "s3"], np.nan),
        {"line": "new"},
    ],
)
def test_intervals_allow_for_what_a_row_lacks(lost):
    def heated(frame):
        heat = np.random.default_rng(len(frame)).normal(size=len(frame))
        return frame.assign(heat=heat, y=frame.y + heat + 2 * (frame.line == "east"))

    model, fresh = fit(heated(sensors(600)), network="rbf"), heated(FRESH)
    covered = coverage(model.predict(fresh.assign(**lost)), fresh.y)
    assert 0.84 < covered <= (1 if "line" in lost else 0.96)
    assert evaluate(model, model.labelled.read(fresh.assign(**lost)))["coverage"] == covered
    assert coverage(model.predict(fresh), fresh.y) == pytest.approx(0.9, abs=0.04)


def test_intervals_allow_for_twin_sensors_that_die_together():
    def with_twins(frame):
        heat, *noise = np.random.default_rng(len(frame)).normal(size=(3, len(frame)))
        twins = {f"twin {k}": heat + 0.02 * each for k, each in enumerate(noise)}
        return frame.assign(y=frame.y + 2 * heat, **twins)

    model, fresh = fit(with_twins(sensors(600))), with_twins(FRESH)
    one, both = (
        model.predict(fresh.assign(**{f"twin {k}": np.nan for k in range(n)})) for n in (1, 2)
    )
    assert [coverage(one, fresh.y), coverage(both, fresh.y)] == pytest.approx([0.9, 0.9], abs=0.06)


@pytest.mark.slow
def test_a_gap_that_the_model_understands_widens_little():
    def blank_when_low(frame):
        return frame.assign(
            dose=np.where(frame.y > 0, 1.0 + frame.s0, np.nan), y=frame.y + 9 * (frame.y > 0)
        )

    model, fresh = fit(blank_when_low(sensors(600)), network="rbf"), blank_when_low(FRESH)
    assert np.ptp(model.predict(fresh[fresh.dose.isna()])["intervals"], axis=1).mean() < 1


def test_probabilities_are_calibrated():
    def drawn(frame):
        chance = 1 / (1 + np.exp(-2 * frame.s0))
        return frame.assign(grade=np.random.default_rng(1).random(len(frame)) < chance)

    # The paper's squared-error network is poorly calibrated by itself.
    network = {"type": "bpnn", "preset": "paper", "epochs": 100}
    fresh = drawn(FRESH)
    answer = fit(drawn(sensors(1500)), "grade", network=network).predict(fresh)
    confidence = np.max(answer["probabilities"], axis=1)
    assert confidence.mean() == pytest.approx(
        np.mean(answer["predictions"] == fresh.grade), abs=0.03
    )


@pytest.mark.parametrize("rows", [60, 1000])
def test_few_ordinary_rows_are_unusual(rows):
    rates = [np.mean(fit(sensors(rows, seed)).predict(FRESH)["unusual"]) for seed in range(5)]
    assert np.mean(rates) < 0.02


@pytest.mark.parametrize("reducer", ["none", {"type": "pca", "components": 2}])
def test_two_sensors_that_disagree_within_range_are_named(reducer):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(500, 12))).add_prefix("x")
    frame = frame.assign(twin=frame.x3 + rng.normal(0, 0.05, 500), y=frame.x0)
    agreeing = dict.fromkeys(frame, 0.0) | {"x3": 1.0, "twin": 1.0}
    answer = fit(frame, reducer=reducer).predict([agreeing, agreeing | {"twin": -1.0}])
    assert answer["unusual"] == [False, True]
    (warning,) = answer["warnings"]
    assert warning["row"] == 1
    assert set(warning["message"].rstrip(".").split(" in ")[-1].split(", ")) == {"x3", "twin"}


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("target", ["y", "grade"])
@pytest.mark.parametrize("network", ["linear", *QUICK_NETWORKS])
def test_a_far_or_mostly_missing_row_gets_a_finite_answer_and_a_flag(network, target):
    row = sensors(1).iloc[0].to_dict()
    rows = [row | {"s0": 1e308, "s1": -1e300}, dict.fromkeys(row) | {"line": "east"}]
    answer = fit(sensors(), target, network=network).predict(rows)
    assert np.isfinite(answer.get("intervals") or answer["probabilities"]).all()
    assert answer["unusual"] == [True, True]


def test_a_null_or_new_category_is_scored_with_a_warning_alone_as_in_a_batch():
    model, rows = fit(sensors(), network="rbf"), sensors(4, seed=1).to_dict("records")
    rows[2] |= {"s4": None, "line": "north"}
    batch, alone = model.predict(rows), model.predict(rows[2:3])
    assert batch["predictions"][2] == pytest.approx(alone["predictions"][0], rel=1e-12)
    assert {(2, "s4"), (2, "line")} <= {(w["row"], w["column"]) for w in batch["warnings"]}


@pytest.mark.slow
def test_no_rows_give_no_answers():
    for target in ("y", "grade"):
        assert fit(sensors(), target, network="rbf").predict([])["predictions"] == []


def test_a_column_that_carries_the_score_is_named():
    frame = sensors()
    frame["after"] = frame.y + np.random.default_rng(3).normal(0, 0.01, 300)
    model = fit(frame)
    assert model.metrics["importance"][0]["column"] == "after"
    assert findings(model)["possible_leak"]["columns"] == ["after"]


def test_evaluate_reports_drift_only_in_the_columns_that_moved():
    model, fresh = fit(sensors()), sensors(seed=1)
    fresh = fresh.assign(s2=fresh.s2 + 2 * fresh.s2.std(), line="east")
    drift = evaluate(model, model.labelled.read(fresh))["drift"]
    assert {each["column"] for each in drift if each["drifted"]} == {"s2", "line"}
