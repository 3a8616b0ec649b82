import json

import numpy as np
import pandas as pd
import pytest

import fewdim
from fewdim.errors import InputError
from fewdim.spec import FitSpec
from fewdim.tables.reader import read_frame
from fewdim.training.plans import Round, make_plan
from tests.library.made import LINEAR, QUICK_NETWORKS, REDUCERS, findings, fit, inputs, sensors


@pytest.mark.slow
@pytest.mark.parametrize("network", QUICK_NETWORKS, ids=lambda network: network["type"])
@pytest.mark.parametrize("reducer", REDUCERS, ids=["none", "pca", "ica"])
def test_all_nine_combinations_learn_classes_and_several_targets(reducer, network):
    frame, fresh = sensors(), sensors(seed=1)
    classifier = fit(frame, "grade", reducer=reducer, network=network)
    assert np.mean(classifier.predict(fresh)["predictions"] == fresh.grade) > 0.9
    assert classifier.metrics["test"]["accuracy"] > classifier.metrics["baseline"]["accuracy"] + 0.2

    both = fewdim.fit(frame, target=["y", "s0"], reducer=reducer, network=network)
    misses = fresh[["y", "s0"]] - np.array(both.predict(fresh)["predictions"])
    assert (misses.std() < 0.5 * fresh[["y", "s0"]].std()).all()
    assert list(both.metrics["test"]["per_target"]) == ["y", "s0"]


@pytest.mark.slow
def test_the_order_in_which_tasks_run_does_not_matter_but_the_seed_does():
    table, rows = read_frame(sensors()), sensors(5, seed=1)
    spec = FitSpec(target="y", reducer=REDUCERS[2], network=QUICK_NETWORKS[1])
    results = []
    while isinstance(step := make_plan(table, spec).advance(results), Round):
        tasks = json.loads(json.dumps(step.tasks))
        results += [make_plan(table, spec).run(task) for task in reversed(tasks)]
    answer = fewdim.load(step.model).predict(rows)
    assert fewdim.fit(table, **spec.model_dump()).predict(rows) == answer
    assert fewdim.fit(table, **spec.model_dump() | {"seed": 1}).predict(rows) != answer


@pytest.mark.slow
@pytest.mark.parametrize(
    "reducer", [REDUCERS[1], {"type": "pls", "components": 4}, "weights", None]
)
def test_no_step_of_a_scored_model_sees_its_test_rows(reducer):
    spec = FitSpec(
        target="y", ignore="grade", reducer=reducer, network="linear", validation="ordered"
    )
    frame = sensors(200)
    changed = frame.copy()
    changed.loc[150:, ["s0", "s1", "y"]] *= 50
    first, second = (fewdim.fit(each, **spec.model_dump()).metrics for each in (frame, changed))
    assert first["train"] == second["train"]
    assert second["test"]["rmse"] > 5 * first["test"]["rmse"]


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({}, {"target": "yy"}, "'yy'.*Did you mean 'y'"),
        ({}, {"features": ["t*"]}, r"'t\*', which matches no column"),
        ({}, {"features": ["s0", "y"]}, "is the target"),
        ({}, {"reducer": {"type": "pca", "components": 9}}, "9 components.*at most 8"),
        ({"grade": "ok"}, {"target": "grade"}, "only one class, 'ok'"),
        ({"y": 2.5}, {}, "2.5 in every row"),
        ({}, {"target": "grade", "task": "regression"}, "needs numbers"),
        ({}, {"task": "classification"}, "300 classes in 300 rows"),
        ({}, {"threshold": 0.2}, "need classes"),
        ({}, {"target": "grade", "positive": "fine"}, "classes are 'bad', 'ok'"),
        ({}, {"target_transform": "log1p"}, "above -1"),
        ({}, {"preprocess": "savgol"}, "needs 11 number columns"),
        ({}, {"lags": {"y": [0]}}, "the answer itself"),
        ({}, {"lags": {"s0": [1]}, "validation": "holdout"}, "future leak"),
        ({}, {"validation": {"type": "group", "column": "line"}}, "only 2 groups"),
        ({}, {"network": {"type": "rbf", "units": 2000}}, "limit is 5,000"),
        ({}, {"network": {"type": "enn", "fitness": "f1"}}, "needs classes"),
    ],
)
def test_a_request_that_cannot_work_is_refused_before_any_training(change, settings, message):
    spec = FitSpec(**{"target": "y", "ignore": "grade"} | LINEAR | settings)
    with pytest.raises(InputError, match=message):
        make_plan(read_frame(sensors().assign(**change)), spec)


@pytest.mark.parametrize(
    "settings",
    [{"netwrok": "rbf"}, {"network": {"type": "rbf", "hidden": [3]}}, {"target": 3}],
)
def test_a_misplaced_setting_is_an_error(settings):
    with pytest.raises(InputError):
        fewdim.fit(sensors(), **{"target": "y"} | settings)


def test_identifiers_dates_and_text_are_left_out_unless_named():
    frame = sensors().sort_values("grade").reset_index(drop=True)
    frame = frame.assign(
        number=range(1, 301),
        sample_id=np.random.default_rng(0).permutation(9000)[:300],
        day=pd.date_range("2020-01-01", periods=300),
        remark=[f"looked at part {k} twice" for k in range(300)],
    )
    model = fit(frame, "grade")
    assert inputs(model) == ["s0", "s1", "s2", "s3", "s4", "s5", "line"]
    left_out = [findings(model)[f"{kind}_left_out"] for kind in ("identifier", "date", "text")]
    assert [each["columns"] for each in left_out] == [["number", "sample_id"], ["day"], ["remark"]]
    assert inputs(fit(frame, "grade", features=["s1", "number"])) == ["s1", "number"]


@pytest.mark.parametrize("kind", ["pca", "ica"])
def test_components_are_cut_to_rank_and_are_of_order_one(kind):
    frame = sensors()[["s0", "s1", "y"]]
    frame = frame.assign(copy=frame.s0, total=frame.s0 + frame.s1, flat=3.3)
    model = fit(frame, reducer={"type": kind, "components": 4})
    assert model.description["reducer"]["components"] == 2
    assert "components_cut_to_rank" in findings(model)
    assert findings(model)["constant_left_out"]["columns"] == ["flat"]
    np.testing.assert_allclose(np.std(model.transform(frame)["components"], axis=0), 1, atol=0.01)


@pytest.mark.slow
def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    causes = rng.normal(size=(90, 3))
    frame = pd.DataFrame(causes @ rng.normal(size=(3, 400)) + rng.normal(size=(90, 400)))
    frame = frame.add_prefix("x").assign(y=causes[:, 0])
    model = fit(frame[:50], reducer={"type": "pca", "components": 0.7}, network="rbf")
    assert np.corrcoef(model.predict(frame[50:])["predictions"], frame.y[50:])[0, 1] > 0.95


@pytest.mark.slow
def test_a_single_row_class_and_missing_targets_fit_with_notes():
    frame = sensors()
    frame.loc[0, "grade"], frame.loc[1:3, "grade"] = "odd", None
    for network in ("linear", *QUICK_NETWORKS):
        model = fit(frame, "grade", network=network)
        assert model.description["classes"] == ["bad", "odd", "ok"]
        assert findings(model)["unlabelled_rows"]["rows"] == [1, 2, 3]
        assert "'odd'" in findings(model)["class_with_one_row"]["message"]


@pytest.mark.slow
@pytest.mark.parametrize("network", ["linear", *QUICK_NETWORKS])
def test_the_units_of_columns_and_target_do_not_matter(network):
    frame = sensors()
    rescaled = frame.assign(s0=frame.s0 * 1e-6, s1=frame.s1 * 1e6, y=frame.y + 1e9)
    plain, scaled = (fit(each, network=network).metrics["test"]["r2"] for each in (frame, rescaled))
    assert scaled == pytest.approx(plain, abs=0.02)


def test_with_no_target_it_separates_sources_and_names_the_matrices():
    rng = np.random.default_rng(0)
    sources = np.column_stack([rng.laplace(size=3000), rng.uniform(size=3000)])
    frame = pd.DataFrame(sources @ [[1, 20], [2, 5]], columns=["a", "b"])
    model = fewdim.fit(frame.assign(time=np.arange(3000) / 250), reducer="ica")
    components, reducer = (
        np.array(model.transform(frame)["components"]),
        model.description["reducer"],
    )
    assert np.abs(np.corrcoef(components.T, sources.T)[:2, 2:]).max(axis=1).min() > 0.999
    assert reducer["kinds"] == ["super-gaussian", "sub-gaussian"]
    centred = frame - frame.mean()
    np.testing.assert_allclose(centred @ pd.DataFrame(reducer["unmixing"]).T, components, atol=1e-8)
    np.testing.assert_allclose(components @ pd.DataFrame(reducer["mixing"]), centred, atol=1e-8)
    with pytest.raises(InputError, match="no target"):
        model.predict(frame)


def test_ica_on_gaussian_noise_says_that_it_did_not_converge():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 4))).add_prefix("x")
    model = fewdim.fit(frame, reducer="ica")
    assert model.metrics["converged"] is False
    assert "ica_not_converged" in findings(model)


@pytest.mark.parametrize("labels", [("ok", "bad"), (True, False), (2, 4)])
def test_labels_come_back_as_they_were_given(labels):
    frame = sensors()
    frame["grade"] = [labels[int(grade == "ok")] for grade in frame.grade]
    answer = fit(frame, "grade").predict(frame)
    assert {(label, type(label)) for label in answer["predictions"]} == {
        (label, type(label)) for label in labels
    }
