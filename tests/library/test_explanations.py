"""Contributions add up to the answer, and agree with the exact ones where those are known."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

from fewdim.errors import InputError, LimitError
from tests.library.made import QUICK_NETWORKS, fit, inputs, sensors

NUMBERS = [f"s{number}" for number in range(6)]


def predictions(model, rows):
    return np.array(model.predict(rows)["predictions"])


@pytest.mark.parametrize("reducer", ["none", {"type": "pls", "components": 3}])
def test_a_linear_models_contributions_are_its_coefficients_times_the_deviations(reducer):
    frame = sensors()
    model, rows = fit(frame, reducer=reducer), frame[:5]
    found, answers = model.explain(rows), predictions(model, rows)
    slopes = [predictions(model, rows.assign(**{n: rows[n] + 1})) - answers for n in NUMBERS]
    exact = np.transpose(slopes) * (rows[NUMBERS] - frame[NUMBERS].mean())
    np.testing.assert_allclose(np.array(found["contributions"])[:, :6], exact, atol=1e-6)
    np.testing.assert_allclose(found["base"], predictions(model, frame).mean(), atol=1e-6)


def test_a_curved_models_contributions_are_near_its_shapley_values():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3)), columns=["a", "b", "c"])
    frame["y"] = frame.a * frame.b + np.sin(2 * frame.c)
    model = fit(frame, network={"type": "kernel", "function": "gaussian"})
    rows, exact = frame[inputs(model)].to_numpy()[:10], np.zeros((10, 3))
    for order in permutations(range(3)):
        for row, values in zip(rows, exact, strict=True):
            mixed = model.model.background.rows
            for column in order:
                before = model.model.outputs(mixed).mean()
                mixed[:, column] = row[column]
                values[column] += (model.model.outputs(mixed).mean() - before) / 6
    found = np.array(model.explain(frame[:10])["contributions"])
    assert np.abs(found - exact).mean() < 0.1 * np.abs(exact).mean()


@pytest.mark.parametrize("network", [*QUICK_NETWORKS, {"type": "kernel", "coding": "ramps"}])
def test_each_class_is_explained_through_gaps_and_categories(network):
    frame = sensors(120)
    model = fit(frame, "grade", network=network, validation="holdout", average=False)
    rows = frame[:6].assign(s1=[None, 0, 1, 2, 3, 1e9], line=["east", None, "north"] * 2)
    chances = np.array(model.predict(rows)["probabilities"])
    bad, ok = (model.explain(rows, of=label) for label in ("bad", "ok"))
    np.testing.assert_allclose(
        bad["base"] + np.sum(bad["contributions"], 1), chances[:, 0], atol=1e-9
    )
    np.testing.assert_allclose(bad["contributions"], np.negative(ok["contributions"]), atol=1e-4)


def test_lags_add_up_by_column_and_a_target_can_be_named():
    frame = sensors()
    model = fit(frame, ["y", "s5"], ignore=["grade"], lags={"s0": [0, 2]})
    found = model.explain(frame[:4], of="s5")
    assert found["columns"] == inputs(model)
    assert found["contributions"][:2] == [None, None]
    total = found["base"][3] + sum(found["contributions"][3])
    assert total == pytest.approx(model.predict(frame[:4])["predictions"][3][1])
    assert model.explain(frame[:0])["contributions"] == []
    with pytest.raises(InputError, match="not a target"):
        model.explain(frame[:4], of="s0")
    with pytest.raises(LimitError):
        model.explain(sensors(10_010))


def test_huge_contributions_that_cancel_come_with_a_warning():
    frame = sensors()
    frame["twin"] = frame.s0 + frame.y / 1000
    found = fit(frame, features=["s0", "twin"]).explain(frame[:5])
    assert [each["code"] for each in found["warnings"]] == ["contributions_cancel"]
    assert fit(sensors()).explain(frame[:5])["warnings"] == []
