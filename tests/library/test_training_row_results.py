"""Every training row's held-out answer, and leaving rows out."""

import numpy as np
import pytest

import fewdim
from fewdim.errors import InputError
from tests.library.made import findings, fit, sensors


def named(rows=120, **settings):
    frame = sensors(rows, **settings)
    return frame.assign(sample=[f"S-{number:04}" for number in range(rows)])


def rows_of(model, frame, **settings):
    return fewdim.training_rows(model, frame, **settings).to_pandas()


def test_a_wrong_label_is_found_and_left_out_by_its_id():
    frame = named()
    frame.loc[17, "y"] += 4
    first = fit(frame)
    rows = rows_of(first, frame)
    assert np.sqrt((rows.residual**2).mean()) == pytest.approx(first.metrics["test"]["rmse"])
    worst = rows.loc[rows.error.idxmax()]
    assert (worst.row, worst["sample"], worst.actual) == (17, "S-0017", frame.y[17])
    assert "large_residual" in worst["flags"].split()

    by_id, by_number = (fit(frame, exclude_rows=each) for each in ({"sample": "S-0017"}, [17]))
    assert findings(by_id)["excluded_rows"]["rows"] == [17]
    assert by_id.metrics["test"] == by_number.metrics["test"]
    assert by_id.metrics["test"]["rmse"] < 0.8 * first.metrics["test"]["rmse"]
    assert rows_of(by_id, frame).row.tolist() == [row for row in range(120) if row != 17]


@pytest.mark.parametrize(
    "rows", [[120], [-1], {"sample": ["S-0001", "S-9"]}, {"s0": "x"}, {"no": 1}]
)
def test_leaving_out_a_row_that_is_not_there_is_refused(rows):
    with pytest.raises(InputError, match="exclude_rows"):
        fit(named(), exclude_rows=rows)


@pytest.mark.parametrize("settings", [{}, {"max_features": 3, "selection": "correlation"}])
def test_rows_that_were_not_tested_get_answers_from_models_that_lack_them(settings):
    frame = named().assign(y=np.random.default_rng(1).normal(size=120))
    exact = {"type": "kernel", "metric": "fixed", "ridge": 1e-6}
    model = fit(frame, network=exact, validation="holdout", **settings)
    rows = rows_of(model, frame)
    assert model.metrics["train"]["r2"] > 0.95
    assert rows.tested.sum() == model.metrics["test"]["rows"] < len(rows)
    assert rows.residual[~rows.tested].std() > 0.9 * frame.y.std()


def test_classes_several_targets_and_lags_each_have_their_columns():
    frame = named().rename(columns={"sample": "score"})
    model = fit(frame, "grade")
    rows = rows_of(model, frame, keep=["y"])
    assert list(rows)[:5] == ["row", "score_", "y", "actual", "prediction"]
    assert (rows.actual == rows.prediction).mean() == model.metrics["test"]["accuracy"]
    assert rows["flags"].str.contains("misclassified").equals(rows.actual != rows.prediction)

    frame.loc[:9, "s5"] = np.nan
    rows = rows_of(fit(frame, ["y", "s5"], ignore=["grade"]), frame)
    assert rows.residual_s5.isna().sum() == 10
    assert rows[["prediction_s5", "residual_y", "error"]].notna().all(axis=None)

    rows = rows_of(fit(frame, lags={"s0": [0, 3]}), frame)
    assert rows.row.tolist() == list(range(3, 120))
    np.testing.assert_array_equal(rows.actual, frame.y[3:])


def test_a_wild_cell_is_flagged_and_another_table_is_refused():
    frame = named()
    frame.loc[5, "s1"] = 9999
    model = fit(frame)
    row = rows_of(model, frame).loc[5]
    assert "wild_inputs" in row["flags"].split()
    assert row.unusual
    for other in (named(seed=1), frame[:60]):
        with pytest.raises(InputError, match="not the table"):
            rows_of(model, other)
