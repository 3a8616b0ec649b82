"""Each column has an importance of its own, at any width."""

import numpy as np
import pandas as pd
import pytest

from tests.library.made import findings, fit, sensors


def noise(rows, columns, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("g")


def by_column(model):
    return {each["column"]: each for each in model.metrics["importance"]}


@pytest.mark.parametrize(("columns", "method"), [(6, "shuffling"), (60, "gradients")])
def test_both_methods_give_a_linear_cause_twice_its_share_of_the_variance(columns, method):
    frame = noise(1500, columns)
    frame["y"] = 3 * frame.g1 - 2 * frame.g4 + noise(1500, 1, seed=1).g0
    model = fit(frame)
    found = by_column(model)
    assert model.metrics["importance_method"] == method
    assert list(found)[:2] == ["g1", "g4"]
    for name, weight in (("g1", 3), ("g4", 2)):
        assert found[name]["importance"] == pytest.approx(2 * weight**2 / 14, rel=0.2)
        assert found[name]["range"][0] > 0
    holds_zero = [each["range"][0] <= 0 for each in list(found.values())[2:]]
    assert np.mean(holds_zero) >= 0.75


def test_a_doubtful_rise_keeps_its_share():
    frame = noise(60, 8)
    found = by_column(
        fit(frame.assign(y=frame.g0 + frame.sum(axis=1) / 3 + noise(60, 1, seed=1).g0))
    ).values()
    rises = np.array([each["importance"] for each in found]).clip(0)
    np.testing.assert_allclose([each["share"] for each in found], rises / rises.sum(), atol=1e-3)
    assert any(each["range"][0] < 0 < each["share"] for each in found)


def test_a_separating_column_among_many_leads_alone_and_is_called_a_leak():
    frame = noise(80, 400)
    frame["y"] = np.where(frame.g7 + frame.g8 > 0, "ill", "well")
    frame["g200"] = (frame.y == "ill") + frame.g200 / 20
    model = fit(frame, reducer={"type": "weights", "power": 6})
    found = by_column(model)
    assert found["g200"]["share"] > 0.9 > 100 * found["g201"]["share"]
    assert findings(model)["possible_leak"]["columns"] == ["g200"]


def test_a_column_is_no_leak_if_a_refit_does_as_well_without_it():
    frame = noise(200, 8)
    frame["g1"] = frame.g0 + frame.g1 / 20
    frame["y"] = frame.g0 + noise(200, 1, seed=1).g0 / 8
    best = {"type": "weights", "keep": 1}
    with_spare, alone = fit(frame, reducer=best), fit(frame.drop(columns="g1"), reducer=best)
    assert with_spare.metrics["importance"][0]["share"] == 1
    assert "possible_leak" not in findings(with_spare)
    assert "possible_leak" in findings(alone)


@pytest.mark.parametrize(("scatter", "as_classes"), [(0.35, False), (1, False), (1, True)])
def test_the_main_input_of_an_ordinary_model_is_named_but_not_called_a_leak(scatter, as_classes):
    frame = noise(400, 8)
    y = frame.g0 + frame.g1 / 4 + scatter * noise(400, 1, seed=1).g0
    found = findings(fit(frame.assign(y=y > 0 if as_classes else y)))
    assert found["dominant_column"]["columns"] == ["g0"]
    assert "possible_leak" not in found


def test_a_copy_of_the_class_with_a_few_slips_is_called_a_leak():
    frame = noise(400, 8)
    y = frame.g0 + noise(400, 1, seed=1).g0 > 0
    model = fit(frame.assign(y=y, treated=y ^ (frame.index % 50 == 0)))
    assert findings(model)["possible_leak"]["columns"] == ["treated"]


@pytest.mark.parametrize("deepest", [4, 50])
def test_a_lagged_input_is_split_by_lag(deepest):
    frame = sensors(600)
    frame["y"] = frame.s0.shift(3) + frame.y / 20
    first = fit(frame, lags={"s0": list(range(deepest + 1))}).metrics["importance"][0]
    shares = {each["lag"]: each["share"] for each in first["lags"]}
    assert (first["column"], max(shares, key=shares.get)) == ("s0", 3)
    assert sum(shares.values()) == pytest.approx(first["share"], abs=1e-4)


def test_a_spectrum_has_its_regression_vector_and_bands():
    rng, axis = np.random.default_rng(0), np.arange(900, 1100, 2)
    amounts = rng.uniform(0, 1, (80, 3))
    peaks = np.exp(-(((axis - np.array([[930], [1000], [1070]])) / 12) ** 2))
    spectra = amounts @ peaks + rng.normal(0, 0.1, (80, 1)) + rng.normal(0, 0.002, (80, 100))
    frame = pd.DataFrame(spectra, columns=axis.astype(str)).assign(y=amounts[:, 1] + 9)
    model = fit(frame, preprocess={"type": "savgol", "derivative": 1}, scaling="centre")
    found = model.metrics["spectrum"]
    nudged = spectra[0] + np.vstack([np.zeros(100), np.eye(100)])
    answers = np.array(model.predict(nudged, found["columns"])["predictions"])
    np.testing.assert_allclose(found["slopes"]["y"], answers[1:] - answers[0], rtol=1e-3)
    band = max(found["bands"], key=lambda each: each["share"])
    assert 980 <= int(band["first"]) < int(band["last"]) <= 1020
    assert "spectrum" not in fit(noise(80, 100).assign(y=amounts[:, 1])).metrics
