"""Which columns, categories and labels a fit keeps, and what it says of the upload."""

import numpy as np
import pandas as pd
import pytest

import fewdim
from fewdim.errors import InputError
from fewdim.runtime import encoder
from fewdim.spec import FitSpec
from fewdim.tables.reader import read_frame
from fewdim.training.problem import build_problem
from tests.library.made import LINEAR, findings, fit, inputs, sensors
from tests.tables.helpers import read


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(size=rows)


def problem_of(**columns):
    frame = pd.DataFrame(columns)
    frame["other"] = noise(len(frame), 7)
    return build_problem(read_frame(frame), FitSpec(target="y"))


def codes(problem):
    return [each["code"] for each in problem.findings]


@pytest.mark.parametrize(
    ("name", "cells", "kept"),
    [
        ("area", np.sort(np.random.default_rng(0).choice(np.arange(500, 4000), 120, False)), True),
        ("price_index", np.random.default_rng(0).integers(1000, 5000, 120), True),
        ("age", np.random.default_rng(0).integers(20, 80, 120), True),
        ("switch", np.arange(120) % 2, True),
        ("heat", 20 + 2.5 * np.arange(120), True),
        ("x", np.repeat(range(20, 60), 3), True),
        ("number", [*range(60), None, *range(61, 120)], False),
        ("number", [*range(60), *range(59, 119)], False),
        ("number", np.repeat(range(60), 2), False),
        ("number", np.random.default_rng(0).permutation(170)[:120], False),
        ("stamp", 1.7e9 + np.cumsum(np.random.default_rng(0).uniform(1, 99, 120)), False),
    ],
)
def test_a_column_that_the_target_ignores_goes_only_if_it_counts_rows(name, cells, kept):
    problem = problem_of(**{name: cells, "y": noise(120)})
    assert (problem.inputs[0].name == name) == kept


@pytest.mark.parametrize(("name", "count"), [("store_id", 10), ("store_id", 80), ("doors", 10)])
def test_numbers_that_may_be_codes_are_pointed_out(name, count):
    problem = problem_of(**{name: np.arange(800) % count, "y": noise(800)})
    assert ("codes_as_numbers" in codes(problem)) == (name == "store_id")


PREDICTORS = {
    "in triplicate": np.repeat(np.arange(20, 60), 3),
    "in triplicate from 1": np.repeat(np.arange(1, 41), 3),
    "a ramp": 20 + 0.5 * np.arange(250),
    "a ramp from 0": np.arange(250),
    "a ramp downward": np.arange(300, 50, -1),
    "shuffled settings": np.random.default_rng(0).permutation(np.arange(100, 200)),
    "revenue": np.sort(np.random.default_rng(0).uniform(2e8, 9e9, 150)),
}


@pytest.mark.parametrize("name", PREDICTORS)
@pytest.mark.parametrize("shape", ["line", "exact", "wave", "beside another", "class"])
def test_a_predictor_that_counts_up_is_kept(name, shape):
    x = PREDICTORS[name]
    z, error = (x - x.mean()) / x.std(), 0.3 * noise(len(x))
    y = {
        "line": z + error,
        "exact": np.exp(z),
        "wave": np.sin(3 * z) + error,
        "beside another": 0.3 * z + 5 * noise(len(x), 7) + error,
        "class": np.where(z + error > 0, "fail", "pass"),
    }[shape]
    assert problem_of(x=x, y=y).inputs[0].name == "x"


@pytest.mark.parametrize("first", [0, 1, 37, 1001])
@pytest.mark.parametrize("target", ["y", "grade"])
def test_a_row_number_of_a_table_that_is_sorted_by_its_target_goes(first, target):
    frame = sensors(214).sort_values(target).assign(k=np.arange(214) + first)
    for rows in (frame, frame.sample(frac=1, random_state=0)):
        problem = build_problem(read_frame(rows), FitSpec(target=target, features=["s*", "k*"]))
        assert "k" not in [column.name for column in problem.inputs]


def test_a_ramp_that_crosses_a_threshold_is_kept_with_a_word():
    ramp = np.arange(20, 270)
    assert codes(problem_of(x=ramp, y=ramp > 100)) == ["counter_kept"]


def stores(count, rows):
    store = np.arange(rows) % count
    effect = np.random.default_rng(0).normal(0, 10, count)[store]
    x = noise(rows, 1)
    return pd.DataFrame({"store": [f"s{k}" for k in store], "x": x, "y": effect + x})


def test_each_category_with_a_few_rows_is_learned_and_any_other_is_warned_of():
    frame = stores(80, 800)
    frame.loc[5, "store"] = "rare"
    model = fit(frame)
    answer = model.predict(frame)
    assert np.abs(answer["predictions"] - frame.y).drop(5).max() < 1
    assert findings(model)["categories_pooled"]["rows"] == [5]
    pooled = [w for w in answer["warnings"] if w["code"] == "pooled_category"]
    assert [(w["row"], w["column"]) for w in pooled] == [(5, "store")]
    singles = [model.reader.read(frame[row : row + 1]) for row in (4, 5)]
    assert [len(model.pooled_warnings(cells)) for cells in singles] == [0, 1]
    assert "pooled_category" in [w["code"] for w in model.answer_each(singles)[1].warnings]


def test_thousands_of_categories_give_a_bounded_row(monkeypatch):
    monkeypatch.setattr(encoder, "MAX_ONE_HOT_COLUMNS", 100)
    problem = build_problem(read_frame(stores(300, 1500)), FitSpec(target="y"))
    assert (problem.width, codes(problem)) == (101, ["categories_pooled"])


@pytest.mark.parametrize(("name", "task"), [("y", "regression"), ("fault_code", "classification")])
def test_a_dozen_uneven_codes_are_classes_by_name_or_get_a_word_on_the_task(name, task):
    frame = pd.DataFrame({name: np.repeat(3 * np.arange(12), np.arange(3, 15)), "x": noise(102)})
    model = fewdim.fit(frame, target=name, **LINEAR)
    assert model.description["task"] == task
    assert "`task`" in findings(model)["task_guessed"]["message"]


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        (["1.10", "1.20"], None),
        (["+1", "-1"], None),
        (["1E5", "2E3"], None),
        (["1.0", "2.5"], [1, 2.5]),
    ],
)
def test_classes_that_are_numbers_come_back_as_they_were_written(written, labels):
    text = "x,y\n" + "".join(f"{n % 2 + n / 100},{written[n % 2]}\n" for n in range(40))
    model = fewdim.fit(read(text), target="y", **LINEAR)
    assert model.predict([[0.2], [1.2]])["predictions"] == (labels or written)


def test_inputs_too_large_to_fit_are_refused_and_an_overflow_code_is_missing():
    with pytest.raises(InputError, match="'x' has values beyond"):
        problem_of(x=1e35 * noise(50), y=noise(50, 1))
    assert codes(problem_of(x=[9.9e37, *noise(49)], y=noise(50, 1))) == ["sentinel"]


def test_what_the_upload_did_to_a_models_rows_and_columns_shows_in_its_report():
    frame = sensors(60).round(2).astype({"s0": object, "s1": object, "y": object})
    frame.loc[3, ["s0", "s1", "y"]] = ["Bad", "Bad", "<-5"]
    table = read(frame.to_csv(index=False) + ",,,,,,,,\n")
    model = fewdim.fit(table, target="y", features=["s0", "s2"], **LINEAR)
    told = {code: each["columns"] for code, each in findings(model).items()}
    assert told | {"empty_rows": [], "words_as_missing": ["s0"], "detection_limits": ["y"]} == told
    assert not any("'s1'" in note for note in model.description["notes"])
    assert inputs(model) == ["s0", "s2"]
