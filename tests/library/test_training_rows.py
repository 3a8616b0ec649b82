"""Which rows a regression trains on, and how much each counts."""

import numpy as np
import pandas as pd
import pytest

from fewdim.estimators import BPNNRegressor
from tests.library.made import findings, fit, sensors

FRESH = sensors(1000, seed=100)


def error(model):
    return np.sqrt(np.mean((model.predict(FRESH)["predictions"] - FRESH.y) ** 2))


@pytest.mark.slow
@pytest.mark.parametrize("slips", [{17: 30.5}, {3: 1e9}, {17: -12.0, 80: 9999.0, 250: 20.0}])
def test_mistyped_targets_do_not_bend_the_model(slips):
    table = sensors()
    clean = fit(table, network="rbf")
    table.loc[list(slips), "y"] = list(slips.values())
    model = fit(table, network="rbf")
    assert error(model) < 1.05 * error(clean)
    assert model.metrics["validation"]["served_rows"] == 300 - len(slips)
    assert findings(model)["wild_targets"]["rows"] == list(slips)


def test_an_outlier_that_is_kept_is_pointed_out():
    table = sensors()
    assert "rows_carry_error" not in findings(fit(table, keep_outliers=True))
    table.loc[17, "y"] = 30.5
    model = fit(table, keep_outliers=True)
    assert model.metrics["validation"]["served_rows"] == 300
    assert findings(model)["rows_carry_error"]["rows"] == [17]
    assert findings(fit(table[:20]))["rows_carry_error"]["rows"] == [17]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_true_extremes_are_trained_on(seed):
    table = sensors(seed=seed)
    strong = table.copy()
    strong.loc[5, ["s0", "s1", "s2", "s3", "s4", "s5"]] *= 30
    strong.loc[5, "y"] = 500
    rare_state = table.assign(y=table.y + 30 * (table.s0.abs().rank() <= 6))
    for each in (table.assign(y=np.exp(3 * table.y)), strong, rare_state):
        assert fit(each).metrics["validation"]["served_rows"] == 300


def test_copied_rows_are_trained_on():
    table = sensors(100)
    assert fit(pd.concat([table, table[:40]])).metrics["validation"]["served_rows"] == 140


def test_a_mistyped_target_is_not_trained_on_as_a_lag_either():
    table = sensors()
    table["y"] = table.y.ewm(alpha=0.5).mean()
    clean = fit(table, lags={"y": [1, 2]}).predict(table)["predictions"][2:]
    model = fit(table.assign(y=table.y.mask(table.index == 100, 500)), lags={"y": [1, 2]})
    assert model.predict(table)["predictions"][2:] == pytest.approx(clean, abs=0.05)


def test_a_slip_that_most_rows_look_back_on_costs_only_its_own_row():
    table = sensors(160)
    model = fit(table.assign(y=table.y.mask(table.index == 82, 500)), lags={"y": [*range(1, 81)]})
    assert model.metrics["validation"]["served_rows"] == 79
    assert 82 in findings(model)["wild_targets"]["rows"]


def test_many_far_targets_are_named_and_kept():
    table = sensors()
    model = fit(table.assign(y=table.y.mask(table.index % 60 == 7, 40)))
    assert model.metrics["validation"]["served_rows"] == 300
    assert sorted(findings(model)["rows_carry_error"]["rows"]) == list(range(7, 300, 60))


def test_a_tiny_network_leans_on_its_precise_rows(monkeypatch):
    def mean_error():
        errors = []
        for rng in map(np.random.default_rng, range(10)):
            x, fresh = rng.normal(size=(2, 150, 6)) / np.sqrt(6)
            y = x.sum(axis=1) + rng.normal(0, 0.1 * np.exp(0.6 * x.sum(axis=1)))
            network = BPNNRegressor(solver="bayesian", hidden=2).fit(x, y)
            errors.append(np.abs(network.predict(fresh) - fresh.sum(axis=1)).mean())
        return np.mean(errors)

    weighted = mean_error()
    monkeypatch.setattr("fewdim.networks.bayesian.FEW_ROWS", 0)
    assert weighted < 0.9 * mean_error()
