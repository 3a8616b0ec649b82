"""The figures that calibration work reports, each in its own target's units."""

import numpy as np
import pytest
from scipy import stats

import fewdim
from fewdim.errors import InputError
from tests.library.made import fit, sensors


def test_each_target_has_its_own_figures_and_no_headline_mixes_units():
    frame = sensors().assign(grade=lambda rows: 1000 * rows.s0**2 + 2000 * rows.s1)
    model = fit(frame, ["y", "grade"], ignore=[])
    test, rows = model.metrics["test"], fewdim.training_rows(model, frame).to_pandas()
    assert [test[name] for name in ("rmse", "mae", "bias", "sep")] == [None] * 4
    assert test["confidence"]["rmse"] is None
    for target, scores in test["per_target"].items():
        actual, predicted = rows[f"actual_{target}"], rows[f"prediction_{target}"]
        assert scores["sep"] == pytest.approx((predicted - actual).std())
        assert scores["slope"] == pytest.approx(np.polyfit(actual, predicted, 1)[0])
        assert scores["rpd"] == pytest.approx(actual.std() / scores["sep"])
        assert scores["rpiq"] == pytest.approx(stats.iqr(actual) / scores["rmse"])
        assert scores["confidence"]["rmse"][0] < scores["rmse"] < scores["confidence"]["rmse"][1]


def test_a_sweep_of_several_targets_is_scored_without_units():
    grid = {"target": ["y", "s0"], "networks": "linear", "components": [2], "repeats": 1}
    assert fewdim.sweep(sensors(), **grid)["metric"] == "r2"
    with pytest.raises(InputError, match="r2"):
        fewdim.sweep(sensors(), metric="rmse", **grid)
