"""`max_features` chooses columns inside the folds."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import fewdim
from fewdim.errors import InputError
from fewdim.selection import stepwise
from fewdim.selection.base import Candidates
from fewdim.selection.methods import SELECTORS
from tests.library.made import findings, fit, inputs, sensors


def noise(rows, columns, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, columns))).add_prefix("g")


def planted(rows=90, columns=150):
    frame = noise(rows, columns)
    return frame.assign(y=frame.g3 + frame.g40 - frame.g99 + noise(rows, 1, seed=1).g0 / 4)


@pytest.mark.parametrize("method", SELECTORS)
def test_each_method_keeps_to_its_counts_and_finds_plain_causes(method):
    x = noise(200, 40).to_numpy()
    y = x[:, [4]] - x[:, [21]]
    sources = np.arange(40) // 2
    subsets = SELECTORS[method](Candidates(x, y - y.mean(), sources), [1, 2, 5])
    assert [len(set(subset)) for subset in subsets[:2]] == [1, 2]
    assert set(subsets[1]) == {2, 10} < set(subsets[2])
    assert len(subsets[2]) <= 5


@pytest.mark.parametrize("seed", range(5))
def test_no_single_swap_betters_a_stepwise_choice(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(40, 4)) @ rng.normal(size=(4, 9)) + rng.normal(size=(40, 9)) / 3
    y = x @ rng.normal(size=(9, 2))
    (chosen,) = stepwise.select(Candidates(x, y, np.arange(9)), [3])

    def error(columns):
        return np.linalg.lstsq(x[:, columns], y)[1].sum()

    rivals = [list(each) for each in combinations(range(9), 3) if len({*each} & {*chosen}) == 2]
    assert min(map(error, rivals)) > (1 - stepwise.LEAST_GAIN) * error(chosen) - 1e-6


def test_planted_causes_are_chosen_and_the_model_needs_no_other_column():
    frame = planted()
    model = fit(frame, max_features=10, selection="stepwise")
    assert inputs(model) == ["g3", "g40", "g99"]
    report = model.metrics["selection"]
    errors = {point["count"]: point["error"] for point in report["curve"]}
    assert errors[1] > errors[2] > 2 * errors[3]
    assert [(each["share"], each["used"]) for each in report["chosen"]] == [(1, True)] * 3
    assert {each["column"] for each in model.metrics["importance"]} == {*inputs(model)}
    again = fewdim.fit(frame, **model.description["spec"])
    assert again.predict(frame[inputs(model)]) == model.predict(frame)


def test_columns_that_fit_by_luck_earn_no_score():
    frame = noise(60, 400).assign(y=noise(60, 1, seed=1).g0)
    model = fit(frame, max_features=5, selection={"type": "stepwise", "count": 5})
    assert model.metrics["test"]["r2"] < 0 < 0.4 < model.metrics["train"]["r2"]


def test_a_category_and_a_lagged_input_each_count_once():
    frame = sensors()
    frame["y"] = frame.s1.shift(2) + frame.s1 + 2 * (frame.line == "east") + frame.y / 50
    model = fit(frame, max_features=2, selection="stepwise", lags={"s*": [0, 2]})
    assert (inputs(model), model.history) == (["s1", "line"], 2)
    assert model.metrics["test"]["r2"] > 0.99


def test_a_chosen_column_that_no_other_can_replace_is_called_a_leak():
    frame = planted()
    model = fit(frame.assign(after=frame.y + frame.g0 / 100), max_features=1, selection="stepwise")
    assert findings(model)["possible_leak"]["columns"] == ["after"]


@pytest.mark.parametrize(
    "settings",
    [
        {"max_features": 0},
        {"max_features": 3, "preprocess": "snv"},
        {"max_features": 3, "selection": {"count": 4}},
        {"max_features": 3, "reducer": {"type": "pca", "components": 4}},
        {"selection": "trees"},
    ],
)
def test_a_request_that_cannot_work_is_refused(settings):
    with pytest.raises(InputError, match="max_features"):
        fit(sensors(), **settings)


@pytest.mark.slow
def test_the_search_finds_columns_that_matter_only_together():
    frame = noise(400, 12)
    frame["y"] = np.where(frame.g2 * frame.g9 > 0, "same", "apart")
    model = fewdim.fit(frame, target="y", max_features=3, effort="quick")
    assert inputs(model) == ["g2", "g9"]
    assert model.metrics["test"]["accuracy"] > 0.9
