"""The reported score must hold on new rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

import fewdim
from fewdim.evaluation.labelled import evaluate
from fewdim.spec import FitSpec
from fewdim.tables.reader import read_frame
from fewdim.training.plans import make_plan
from tests.library.made import LINEAR, findings, fit, sensors

MEMORISER = {"type": "rbf", "units": 100, "experts": "constant", "width": 0.5}


def plan(frame, **spec):
    return make_plan(read_frame(frame), FitSpec(**LINEAR | spec))


def first_split(frame, **spec):
    return plan(frame, **spec).splits.scored[0].whole


def noise(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return frame.assign(y=rng.normal(size=rows))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    rows=st.integers(30, 120),
    target=st.sampled_from(["y", "grade"]),
    validation=st.sampled_from(
        ["holdout", "kfold", "ordered", {"type": "group", "column": "batch", "folds": 3}]
    ),
)
def test_splits_partition_the_rows_and_keep_groups_whole(rows, target, validation):
    frame = sensors(rows).assign(batch=np.arange(rows) % 11)
    splits = plan(frame, target=target, validation=validation).splits
    assert sorted(splits.served.whole.train) == list(range(rows))
    for split in splits.scored:
        train, test = split.whole.train, split.whole.held_out
        assert sorted([*train, *test]) == list(range(rows))
        tuned_on = np.concatenate([fold.held_out for fold in split.tuning])
        assert sorted(np.setdiff1d(tuned_on, test)) == sorted(train)
        assert not any(np.isin(fold.train, test).any() for fold in split.tuning)
        if validation == "ordered":
            assert train.max() < test.min()
        elif isinstance(validation, dict):
            assert not set(frame.batch[train]) & set(frame.batch[test])
    if len(splits.scored) > 1:
        tested = np.concatenate([split.whole.held_out for split in splits.scored])
        assert sorted(tested) == list(range(rows))


def test_a_holdout_is_stratified():
    frame = sensors(400).assign(grade=["rare"] * 20 + ["ok"] * 380)
    for seed in range(5):
        test = first_split(frame, target="grade", validation="holdout", seed=seed).held_out
        assert (len(test), (test < 20).sum()) == (100, 5)


@pytest.mark.slow
@pytest.mark.parametrize("jitter", [0, 0.02])
def test_duplicates_and_replicates_do_not_flatter(jitter):
    frame = pd.concat([noise(80, 6)] * 3).sample(frac=1, random_state=0)
    frame += np.random.default_rng(1).normal(0, jitter, frame.shape)
    model = fit(frame, network=MEMORISER)
    assert model.metrics["train"]["r2"] > 0.8
    assert model.metrics["test"]["r2"] < 0.2
    assert "replicates" in findings(model)


@pytest.mark.slow
def test_rows_that_coincide_by_chance_are_split_like_any_others():
    frame = (noise(400, 3) > 0).assign(y=lambda f: np.where(f.x0 ^ f.x1 ^ f.x2, "a", "b"))
    assert fit(frame, network="rbf").metrics["test"]["accuracy"] == 1


@pytest.mark.slow
def test_a_random_walk_is_not_shuffled():
    walk = noise(600, 5).cumsum()
    honest, flattered = (fit(walk, network=MEMORISER, validation=v) for v in (None, "holdout"))
    assert honest.metrics["validation"]["type"] == "ordered"
    assert honest.metrics["test"]["r2"] < 0.3 < 0.8 < flattered.metrics["test"]["r2"]


@pytest.mark.parametrize("target", ["y", "grade"])
def test_a_file_sorted_by_its_target_is_no_time_series(target):
    validation = fit(sensors().sort_values(target), target).metrics["validation"]
    assert (validation["type"], validation["block"]) == ("kfold", 1)


def test_a_file_sorted_by_a_category_is_no_time_series_unless_it_also_wanders():
    kind = np.repeat([0, 2, 1], 60)
    plants = noise(180, 8).add(3 * kind, axis=0).assign(kind=kind)
    assert not plan(plants, target="y").inspection.is_ordered
    assert plan(noise(180, 8).cumsum().assign(kind=kind), target="y").inspection.is_ordered


def test_recordings_sorted_by_class_are_held_out_in_runs():
    frame = noise(600, 5).cumsum().assign(y=np.repeat(["a", "b", "c"], 200))
    model = fit(frame)
    assert model.metrics["validation"]["block"] > 1
    assert all(each["support"] for each in model.metrics["test"]["per_class"])


@pytest.mark.slow
@pytest.mark.parametrize("classes", [False, True])
def test_a_search_on_wide_noise_scores_as_chance(classes):
    frame = noise(60, 2000)
    frame["y"] = np.where(frame.y > 0, "up", "down") if classes else frame.y
    model = fewdim.fit(frame, target="y", effort="quick")
    low, _ = model.metrics["test"]["confidence"]["accuracy" if classes else "r2"]
    assert low < (0.5 if classes else 0)
    assert {"no_better_than_baseline", "worse_than_baseline"} & set(findings(model))


def test_a_small_error_on_a_few_alike_rows_is_clearly_better():
    frame = sensors(60, noise=0.02)
    frame = frame.iloc[np.argsort(-frame.y.to_numpy()).tolist()[:4][::-1]]
    model = fit(pd.concat([sensors(200), frame]), validation={"type": "ordered", "test_size": 0.02})
    assert model.metrics["test"]["confidence"]["r2"][0] < model.metrics["baseline"]["r2"]
    assert not {"no_better_than_baseline", "worse_than_baseline"} & set(findings(model))


@pytest.mark.slow
def test_confidence_intervals_hold_the_error_on_fresh_rows():
    fresh, held = sensors(4000, seed=500), 0
    for seed in range(30):
        model = fit(sensors(seed=seed))
        low, high = model.metrics["test"]["confidence"]["rmse"]
        held += (
            low < sk.root_mean_squared_error(fresh.y, model.predict(fresh)["predictions"]) < high
        )
    assert held >= 25


def test_class_metrics_agree_with_scikit_learn():
    def graded(seed):
        frame = sensors(seed=seed, noise=0.8)
        return frame.assign(grade=np.array(["a", "b", "c"])[np.digitize(frame.y, [0, 1.5])])

    model, fresh = fit(graded(0), "grade"), graded(1)
    answer, ours = model.predict(fresh), evaluate(model, model.labelled.read(fresh))
    chosen, chances = answer["predictions"], answer["probabilities"]
    assert ours["confusion_matrix"] == sk.confusion_matrix(fresh.grade, chosen).tolist()
    assert [ours[key] for key in ("accuracy", "balanced_accuracy", "log_loss", "roc_auc")] == (
        pytest.approx(
            [
                sk.accuracy_score(fresh.grade, chosen),
                sk.balanced_accuracy_score(fresh.grade, chosen),
                sk.log_loss(fresh.grade, chances),
                sk.roc_auc_score(fresh.grade, chances, multi_class="ovr"),
            ]
        )
    )
    keys = ("precision", "recall", "f1", "support")
    per_class = [[each[key] for each in ours["per_class"]] for key in keys]
    theirs = sk.precision_recall_fscore_support(fresh.grade, chosen, average=None)
    np.testing.assert_allclose(per_class, theirs)


def test_regression_metrics_agree_with_scikit_learn():
    model, fresh = fit(sensors()), sensors(seed=1)
    ours = evaluate(model, model.labelled.read(fresh))
    predicted = model.predict(fresh)["predictions"]
    theirs = {"mse": sk.mean_squared_error, "mae": sk.mean_absolute_error, "r2": sk.r2_score}
    for key, measure in theirs.items():
        assert ours[key] == pytest.approx(measure(fresh.y, predicted))


def test_a_label_that_the_model_lacks_counts_as_a_miss():
    model, fresh = fit(sensors(), "grade"), sensors(100, seed=1)
    fresh.loc[:49, "grade"] = "scrap"
    assert 0.4 < evaluate(model, model.labelled.read(fresh))["accuracy"] <= 0.5


@pytest.mark.parametrize(
    ("samples", "copies", "columns", "jitter"),
    [(20, 15, 30, 0.01), (8, 3, 50, 0.01), (30, 3, 50, 0.3), (40, 3, 3, 0.01)],
)
def test_replicates_are_found_in_any_layout(samples, copies, columns, jitter):
    frame = noise(samples, columns).loc[np.repeat(range(samples), copies)]
    frame.iloc[:, :-1] += np.random.default_rng(1).normal(0, jitter, (len(frame), columns))
    frame["run"] = np.resize(["a", "b", "c"], len(frame))
    split = first_split(frame, target="y")
    assert not set(frame.index[split.train]) & set(frame.index[split.held_out])


def test_tight_classes_are_not_taken_for_replicates():
    frame = noise(10, 8).loc[np.repeat(range(10), 12)].assign(y=lambda f: "k" + f.index.astype(str))
    frame.iloc[:, :-1] += np.random.default_rng(1).normal(0, 0.05, (120, 8))
    assert fit(frame).metrics["test"]["accuracy"] == 1


def test_series_are_found_behind_noise_a_rising_target_or_a_shuffle():
    walk = noise(400, 4).cumsum()
    among_noise = walk.join(noise(400, 16, seed=1).drop(columns="y").add_prefix("n"))
    rising = walk.assign(y=np.random.default_rng(2).random(400).cumsum())
    for frame in (among_noise, rising):
        assert plan(frame, target="y").inspection.is_ordered
    dated = walk.assign(day=pd.date_range("2020-01-01", periods=400)).sample(frac=1, random_state=0)
    assert sorted(dated.index[first_split(dated, target="y").held_out]) == list(range(300, 400))


def test_a_factorial_design_and_a_sorted_calibration_are_no_series():
    design = pd.DataFrame(np.argwhere(np.ones((4, 4, 3, 3)))).add_prefix("x")
    design["y"] = 5.1 * design.x0 + design.x1 * design.x2
    amounts = np.sort(np.random.default_rng(0).random(100))
    calibration = (noise(100, 6) * 0.002).add(amounts, axis=0).assign(y=amounts)
    for frame in (design, calibration):
        assert plan(frame, target="y").inspection.validation.type == "kfold"


def test_ordered_validation_keeps_copies_on_one_side():
    assert fit(pd.concat([noise(40, 50)] * 2), validation="ordered").metrics["test"]["r2"] < 0.2


def test_one_test_group_gives_a_note_and_no_interval_of_zero_width():
    frame = sensors(60).assign(batch=np.repeat(["a", "b", "c"], 20))
    model = fit(frame, validation={"type": "group", "column": "batch"})
    low, high = model.metrics["test"]["confidence"]["rmse"]
    assert low < high
    assert "few_test_groups" in findings(model)
