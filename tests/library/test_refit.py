"""A refit with further rows, and the labelled rows of a log as such rows."""

import io
import time

import numpy as np
import pandas as pd
import pytest

import fewdim
from fewdim.errors import InputError
from fewdim.prediction_log.entries import Entries, LoggedPredictor
from fewdim.prediction_log.labelled_rows import labelled_rows
from fewdim.prediction_log.log import PredictionLog
from fewdim.prediction_log.parts import labels_part, rows_part, write_part
from fewdim.runtime.model_file import write_model
from fewdim.schema.rows import RowReader
from tests.library.made import findings, fit, inputs, sensors, wandering


def second_instrument(rows, seed):
    frame = sensors(rows, seed)
    return frame.assign(s0=frame["s0"] + 3, s3=frame["s3"] + 2)


def log_of(model, requests, labels):
    """The log that a server would keep, with the key `id`."""
    model = LoggedPredictor(write_model(model.model), "id", None)
    layout, read = model.layout, map(model.reader.read, requests)
    entries = Entries.of([(time.time(), cells, model.answer(cells)) for cells in read])
    cells = RowReader(layout.targets, carry=layout.carried_with(layout.targets)).read(labels)
    files = io.BytesIO(), io.BytesIO()
    write_part(rows_part(layout, "m@1", [entries]), files[0])
    write_part(labels_part(layout, cells, time.time()), files[1])
    return PredictionLog([files[0]], [files[1]])


def test_a_few_rows_move_a_calibration_to_a_second_instrument():
    training, later = sensors(100), second_instrument(300, 2)
    old = fit(training)
    result = fewdim.refit(old, training, second_instrument(20, 1))
    before, after = (fewdim.evaluate(each, later)["rmse"] for each in (old, result.model))
    assert after < before / 2
    assert result.is_better
    assert result.comparison["rows"] == 20
    assert result.comparison["score"] == pytest.approx(after, rel=0.4)
    assert inputs(result.model) == inputs(old)


@pytest.mark.slow
def test_rows_that_the_new_model_has_merely_memorised_do_not_make_it_better():
    training, added = sensors(80, noise=1), sensors(40, 1, noise=1)
    flexible = {"network": {"type": "rbf", "units": 30}}
    assert not fewdim.refit(fit(training, **flexible), training, added).is_better


def test_a_refit_in_time_order_learns_from_each_step_before_it_is_tested_on_the_next():
    """The change starts with the test rows, so a model that stopped before them would not gain."""
    training, added = sensors(200), pd.concat([sensors(50, 1), second_instrument(50, 2)])
    result = fewdim.refit(fit(training, validation="ordered"), training, added)
    assert (result.comparison["rows"], result.model.metrics["validation"]["steps"]) == (50, 5)
    first, *later = (block["rmse"] for block in result.model.metrics["blocks"])
    assert later[-1] < first / 2
    assert result.comparison["score"] < 0.7 * result.comparison["against_score"]


def test_no_step_is_scored_by_a_model_that_saw_its_rows_or_later_ones():
    frame, stepped = sensors(200), {"type": "ordered", "test_size": 0.2, "steps": 4}
    changed = frame.assign(y=frame["y"] + (frame.index >= 180))
    records = (fit(each, validation=stepped).model.training_rows for each in (frame, changed))
    ours, theirs = (each.test_outputs[each.test_rows.argsort(), 0] for each in records)
    assert np.isclose(ours, theirs, atol=1e-4).tolist() == [True] * 30 + [False] * 10


def test_rows_are_added_once_and_must_have_the_models_columns():
    training, added = sensors(60), sensors(5, seed=1)
    old = fit(training)
    result = fewdim.refit(old, training, pd.concat([training[:30], added]))
    assert (result.model.description["rows"], result.comparison) == (65, None)
    with pytest.raises(InputError, match="no labelled row"):
        fewdim.refit(old, training, training[:30])
    with pytest.raises(InputError, match="'s2'"):
        fewdim.refit(old, training, added.drop(columns="s2"))


def test_a_refit_learns_a_logs_new_category_and_new_class():
    training, later = sensors(), sensors(60, seed=1).assign(id=range(60))
    later.loc[np.random.default_rng(0).random(60) < 0.5, ["line", "grade"]] = "north", "scrap"
    old = fit(training, "grade")
    log = log_of(old, [later], later.loc[::2, ["id", "grade"]])
    result = fewdim.refit(old, training, labelled_rows(log, old.model, "id"))
    unlabelled = later[1::2].query("line == 'north'")
    assert result.model.predict(unlabelled)["predictions"].count("scrap") > 0.7 * len(unlabelled)
    assert result.is_better


@pytest.mark.slow
@pytest.mark.parametrize("every", [1, 3, 25])
def test_overlapping_windows_in_a_log_give_each_label_its_own_history(every):
    frame = wandering(1200, 2, 0, memory=0.7).add_prefix("u").assign(id=range(1200))
    frame["y"] = frame["u0"].shift(5) + np.where(frame["id"] < 300, 0, 2 * frame["u1"])
    old = fit(frame[:300], features=["u*"], lags={"u0": [0, 5]})
    windows = [frame[row - 5 : row + 1].drop(columns="y") for row in range(600, 1200, 1)]
    labels = frame.loc[600::every, ["id", "y"]]
    added = labelled_rows(log_of(old, windows, labels), old.model, "id")

    rows = added.to_arrow().to_pandas()
    known = rows["y"].notna()
    assert len(rows) == min(6, every) * (len(labels) - 1) + 6
    np.testing.assert_allclose((rows["u0"].shift(5) + 2 * rows["u1"])[known], labels["y"])
    new = fewdim.refit(old, frame[:300], added).model
    assert (new.history, new.metrics["validation"]["type"]) == (5, "ordered")
    assert "time_breaks" not in findings(new)
