"""`lags: "auto"`, and the finding that suggests it."""

import numpy as np
import pytest

import fewdim
from fewdim.errors import InputError
from tests.library.made import delayed, findings, fit, wandering


def found(model):
    return {each["column"]: each["delay"] for each in model.description.get("delays", ())}


@pytest.mark.parametrize(("seed", "every"), [(0, 1), (1, 1), (2, 20), (3, 20)])
def test_planted_delays_are_found_also_from_sparse_labels(seed, every):
    frame, delays = delayed(seed, every)
    frame.iloc[::37, 1] = np.nan
    model = fit(frame, lags="auto")
    assert delays.items() <= found(model).items()
    assert set(delays) <= set(findings(model)["delays_found"]["columns"])
    assert model.metrics["validation"]["type"] == "ordered"


def test_the_delays_of_classes_are_found_and_the_recorded_spec_holds_them():
    frame = wandering(1000, 3, 0, memory=0.8).add_prefix("u")
    frame["grade"] = np.where(frame["u1"].shift(12) > 0, "ok", "bad")
    model = fit(frame, "grade", lags="auto")
    assert found(model)["u1"] == 12
    assert fewdim.fit(frame, **model.description["spec"]).predict(frame) == model.predict(frame)


def test_no_test_row_has_a_say_in_the_delays():
    frame, _ = delayed(4, rows=1200)
    changed = frame.copy()
    changed.loc[960:, "y"] = 3 * frame["u0"].shift(70)
    assert found(fit(frame, lags="auto")) == found(fit(changed, lags="auto"))


def test_a_fit_says_when_lags_would_help_and_only_then():
    frame, delays = delayed(5, rows=1500)
    assert set(findings(fit(frame))["lags_would_help"]["columns"]) == set(delays)
    frame["y"] = frame["u0"] + np.random.default_rng(0).normal(0, 0.3, len(frame))
    assert "lags_would_help" not in findings(fit(frame, validation="ordered"))
    prompt = fit(frame, lags="auto")
    assert (prompt.history, prompt.metrics["validation"]["type"]) == (0, "ordered")
    assert "no_delays" in findings(prompt)
    with pytest.raises(InputError, match="ordered"):
        fit(frame, lags="auto", validation="kfold")
