"""Spectra, soft sensors, rare classes and drift."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import savgol_filter

import fewdim
from fewdim.errors import InputError
from fewdim.evaluation.labelled import evaluate
from fewdim.runtime.lags import LagFeatures
from fewdim.schema.columns import Column
from fewdim.spec import SNV, Detrend, SavitzkyGolay
from fewdim.tables.reader import read_cells, read_frame
from fewdim.training.preprocessing import Preprocessor
from tests.library.made import findings, fit, inputs, sensors


def treated(step, numbers, x):
    return Preprocessor(numbers, ()).fit((step,), "standard", x).treatments[0](x)


def test_preprocessing_agrees_with_scipy_and_spares_other_columns():
    x = np.random.default_rng(0).normal(size=(4, 21))
    numbers = [Column("heat", "number"), *(Column(f"w{k}", "number") for k in range(20))]
    step = SavitzkyGolay(columns="w*", window=7, order=3, derivative=2)
    filtered, scaled = (treated(each, numbers, x) for each in (step, SNV(columns="w*")))
    np.testing.assert_allclose(filtered[:, 1:], savgol_filter(x[:, 1:], 7, 3, deriv=2), atol=1e-10)
    np.testing.assert_allclose(scaled[:, 1:].mean(axis=1), 0, atol=1e-12)
    np.testing.assert_allclose(scaled[:, 1:].std(axis=1), 1)
    assert filtered[:, 0].tolist() == scaled[:, 0].tolist() == x[:, 0].tolist()


def test_detrending_leaves_what_a_polynomial_cannot_fit():
    x, place = np.random.default_rng(0).normal(size=(4, 21)), np.arange(20)
    numbers = [Column("heat", "number"), *(Column(f"w{k}", "number") for k in place)]
    flat = treated(Detrend(columns="w*"), numbers, x)
    for before, after in zip(x, flat, strict=True):
        baseline = np.polyval(np.polyfit(place, before[1:], 2), place)
        np.testing.assert_allclose(after, [before[0], *(before[1:] - baseline)], atol=1e-10)


@pytest.fixture(scope="module")
def meat():
    rng, waves = np.random.default_rng(0), np.linspace(0, 1, 40)
    share = rng.uniform(0, 1, (90, 1))
    peaks = np.exp(-(((waves - 0.3) / 0.15) ** 2)) + share * np.exp(-(((waves - 0.7) / 0.1) ** 2))
    spectra = peaks * rng.lognormal(0, 0.7, (90, 1)) + rng.normal(0, 2, (90, 1))
    frame = pd.DataFrame(spectra + rng.normal(0, 0.001, spectra.shape)).add_prefix("w")
    return frame.assign(y=share)


@pytest.fixture(scope="module")
def calibration(meat):
    return fewdim.fit(meat, target="y", effort="quick")


@pytest.mark.slow
def test_the_search_corrects_scatter_where_columns_are_a_spectrum(calibration):
    steps = calibration.metrics["leaderboard"][0]["preprocess"]
    assert {"snv", "msc"} & {step["type"] for step in steps}
    assert calibration.metrics["test"]["r2"] > 0.999


@pytest.mark.slow
def test_dead_channels_cost_a_calibration_nothing(meat, calibration):
    answer = calibration.predict(meat.assign(w3=np.nan, w27=np.nan, w28=np.nan))
    assert answer["predictions"] == pytest.approx(meat.y.tolist(), abs=0.02)
    assert np.mean(answer["unusual"]) < 0.05


@pytest.mark.slow
def test_a_dead_band_costs_a_calibration_little(meat, calibration):
    answer = calibration.predict(meat.assign(**{f"w{k}": np.nan for k in range(8, 22)}))
    assert answer["predictions"] == pytest.approx(meat.y.tolist(), abs=0.03)


@pytest.mark.slow
def test_a_blank_spectrum_is_unusual(meat, calibration):
    assert calibration.predict(meat[:1] * 0)["unusual"] == [True]


def test_standards_are_a_quantity_and_codes_are_classes():
    table = sensors(120)
    standards, codes = (np.resize(levels, 120) for levels in ([0, 5, 10, 20, 50], [1, 2, 3, 5, 6]))
    assert fit(table.assign(y=standards)).description["task"] == "regression"
    assert fit(table.assign(y=codes)).description["task"] == "classification"


@pytest.fixture(scope="module")
def plant():
    rng = np.random.default_rng(0)
    u = pd.Series(rng.normal(size=400))
    y = (u.shift(2) + rng.normal(0, 0.05, 400)).fillna(0).ewm(alpha=0.3).mean()
    return pd.DataFrame({"u1": u, "u2": rng.normal(size=400), "y": y})


@pytest.fixture(scope="module")
def soft_sensor(plant):
    return fit(plant, lags={"u*": [0, 1, 2], "y": [1, 3]})


def test_lags_find_a_delayed_cause(plant, soft_sensor):
    metrics = soft_sensor.metrics
    assert fit(plant).metrics["test"]["r2"] < 0.1 < 0.99 < metrics["test"]["r2"]
    assert metrics["validation"]["type"] == "ordered"
    steps = plant.y.diff().to_numpy()[-metrics["test"]["rows"] :]
    assert metrics["baseline"]["mse"] == pytest.approx(np.mean(steps**2))


def test_a_gap_takes_the_reading_before_it_from_within_the_history():
    gap, window = np.nan, LagFeatures(sources=np.array([0, 1, 1]), lags=np.array([0, 1, 2]))
    values = np.array([[1, 10], [2, gap], [gap, gap], [gap, 40], [gap, gap], [6, 60]])
    expected = [[gap, 10, 10], [gap, gap, gap], [gap, 40, gap], [6, 40, 40]]
    np.testing.assert_array_equal(window(values), expected)
    for row, features in enumerate(expected):
        np.testing.assert_array_equal(window(values[row : row + 3]), [features])


def test_lags_check_the_rows_against_their_time(timed):
    lags, shuffled = {"u*": [0, 2]}, timed.sample(frac=1, random_state=0)
    assert "time_breaks" not in findings(fit(timed, lags=lags))
    assert findings(fit(timed.drop([50, 51, 200]), lags=lags))["time_breaks"]["rows"] == [50, 198]
    with pytest.raises(InputError, match="not in the order of 'time'"):
        fit(shuffled, lags=lags)
    assert "time_breaks" not in findings(fit(shuffled, lags=lags, ignore="time"))
    with pytest.raises(InputError, match="By 'at' the newest row is first"):
        fit(shuffled.assign(at=timed.time.to_numpy()[::-1]), lags=lags, ignore="time")


@pytest.fixture(scope="module")
def timed(plant):
    return plant.assign(time=pd.date_range("2024-01-01", periods=len(plant), freq="min"))


@pytest.fixture(scope="module")
def clocked(timed):
    return fit(timed, lags={"u*": [0, 2]})


def as_frame(model, rows):
    return model.reader.read(rows)


def as_records(model, rows):
    return model.reader.read(rows.astype({"time": str}).to_dict("records"))


def as_file(model, rows):
    file = rows.to_csv(index=False, date_format="%d/%m/%Y %H:%M").encode()
    return read_cells(file, model.inputs, clock=model.reader.clock)


def as_data_set(model, rows):
    return read_frame(rows).cells(model.inputs, model.reader.clock)


@pytest.mark.parametrize("read", [as_frame, as_records, as_file, as_data_set])
def test_a_window_is_held_to_its_times(timed, clocked, read):
    window = timed[100:110]
    assert clocked.predict(read(clocked, window))["warnings"] == []
    with pytest.raises(InputError, match="By 'time' the newest row is first"):
        read(clocked, window[::-1])
    with pytest.raises(InputError, match="not in the order of 'time'"):
        read(clocked, window.sample(frac=1, random_state=0))
    (warning,) = clocked.predict(read(clocked, window.drop([104, 105])))["warnings"]
    assert (warning["row"], warning["column"]) == (4, "time")


def test_a_window_needs_no_times(timed, clocked):
    window = timed[100:110]
    assert clocked.predict(window.drop(columns="time")) == clocked.predict(window)
    unread = clocked.predict(window.assign(time="soon"))
    assert unread["predictions"] == clocked.predict(window)["predictions"]
    assert "not checked. Row 0, column 'time': 'soon'" in unread["warnings"][0]["message"]


@pytest.mark.parametrize("read", [as_frame, as_file])
def test_times_are_checked_despite_blanks_and_case(timed, clocked, read):
    window = timed[100:110].assign(time=timed.time[::2]).rename(columns={"time": "Time"})
    assert read(clocked, window).warnings == []
    with pytest.raises(InputError, match="newest row is first"):
        read(clocked, window[::-1])


def test_another_date_does_not_vouch_for_the_order(timed):
    dated = timed.assign(exported=timed.time.max(), sampled=timed.time[::8])
    with pytest.raises(InputError, match="By 'time' the newest row is first"):
        fit(dated[::-1], lags={"u*": [0, 2]})


def test_nights_off_are_no_breaks_and_another_pace_is(plant):
    hours = pd.date_range("2024-01-01", periods=1200, freq="h")
    shifts = plant.assign(time=hours[hours.hour < 8])
    model = fit(shifts, lags={"u*": [0, 2]})
    assert "time" not in {each["column"] for each in model.predict(shifts)["warnings"]}
    hurried = shifts[:5].assign(time=pd.date_range("2025-01-01", periods=5, freq="min"))
    assert len(model.predict(hurried)["warnings"]) == 4


def recalibration(model, rows):
    return fewdim.recalibrate(model, rows).metrics["recalibration"]


def test_recalibration_skips_rows_whose_history_is_broken(timed, clocked):
    windows = timed[timed.index % 20 < 4]
    assert recalibration(clocked, windows)["rows"] == 40
    scattered = clocked.labelled.read(timed[::25])
    assert "jumps" in evaluate(clocked, scattered)["warnings"][0]["message"]
    with pytest.raises(InputError, match="each after 2 consecutive rows"):
        fewdim.recalibrate(clocked, scattered)


def test_a_soft_sensor_passes_on_what_a_file_left_out(plant, soft_sensor):
    file = plant[:5].to_csv(index=False) + plant[5:10].to_csv(index=False)
    (warning,) = soft_sensor.predict(read_cells(file.encode(), soft_sensor.inputs))["warnings"]
    assert "Left out" in warning["message"]


def test_a_pattern_never_lags_the_target(plant):
    assert inputs(fit(plant, lags={"*": [0, 1]})) == ["u1", "u2"]


def test_a_window_answers_as_the_whole_file_and_never_reads_ahead(plant, soft_sensor):
    whole = soft_sensor.predict(plant)["predictions"]
    window = plant[100:105].to_dict("records")
    window[-1]["y"] = None
    answer = soft_sensor.predict(window)
    assert answer["predictions"][:3] == answer["intervals"][:3] == [None] * 3
    assert answer["predictions"][3:] == pytest.approx(whole[103:105])
    assert answer["warnings"] == []


def test_too_short_a_window_says_how_much_is_needed(plant, soft_sensor):
    answer = soft_sensor.predict(plant[:2])
    assert answer["predictions"] == [None, None]
    assert "3 rows back" in answer["warnings"][0]["message"]


@pytest.mark.slow
def test_a_threshold_trades_precision_for_recall():
    frame = sensors(2000, noise=1.0)
    frame["grade"] = np.where(frame.y > 2.6, "fault", "ok")
    plain, cut, tuned = (fit(frame, "grade", threshold=each) for each in (None, 0.2, "f2"))
    recall = [model.metrics["test"]["per_class"][0]["recall"] for model in (plain, cut, tuned)]
    assert recall[0] + 0.2 < min(recall[1:])
    table = {row["threshold"]: row["recall"] for row in plain.metrics["test"]["thresholds"]}
    assert [table[0.5], table[0.2]] == recall[:2]
    answer = cut.predict(frame)
    called = np.array(answer["probabilities"])[:, 0] >= 0.2
    assert (np.array(answer["predictions"]) == "fault").tolist() == called.tolist()


@pytest.mark.slow
def test_recalibration_follows_a_shift_and_leaves_a_sound_model_alone():
    model, fresh = fit(sensors(), network="rbf"), sensors(1040, seed=1, noise=0.3)
    read = model.labelled.read
    shifted = fresh.assign(y=fresh.y + 1)
    new = fewdim.recalibrate(model, shifted[:40])
    before, after = (evaluate(m, read(shifted[40:])) for m in (model, new))
    assert new.metrics["recalibration"]["offset"] == pytest.approx([1], abs=0.15)
    assert before["coverage"] < 0.1
    assert 0.8 < after["coverage"] < 0.98
    assert abs(recalibration(model, fresh[:40])["offset"][0]) < 0.1


@pytest.mark.slow
def test_time_blocks_show_where_a_model_went_wrong():
    model, fresh = fit(sensors(), network="rbf"), sensors(400, seed=1)
    fresh.loc[360:, "s0"] += 3
    *sound, last = evaluate(model, model.labelled.read(fresh))["blocks"]
    assert (last["first_row"], last["unusual_rate"]) == (360, 1)
    assert last["rmse"] > 2 * max(block["rmse"] for block in sound)


def test_a_soft_sensor_is_evaluated_from_a_file_as_from_a_frame(plant, soft_sensor):
    from_file = read_cells(plant.to_csv(index=False).encode(), soft_sensor.labelled.columns)
    from_frame = soft_sensor.labelled.read(plant)
    assert evaluate(soft_sensor, from_file) == evaluate(soft_sensor, from_frame)


def test_the_last_known_value_bridges_gaps_and_serves_classes_too(plant):
    gappy = plant.assign(y=plant.y.mask(plant.index % 5 == 0))
    baseline = fit(gappy, lags={"y": [1]}).metrics["baseline"]
    steps = gappy.y.dropna().diff()[-baseline["rows"] :]
    assert baseline["mse"] == pytest.approx(np.mean(steps**2))
    modes = plant.assign(y=np.where(plant.index // 20 % 2, "on", "off"))
    assert fit(modes, lags={"y": [1]}).metrics["baseline"]["accuracy"] == 0.95


def test_lags_refuse_a_file_with_the_newest_row_first(plant):
    with pytest.raises(InputError, match="oldest first"):
        fit(plant.assign(day=pd.date_range("2020-01-01", periods=400))[::-1], lags={"u1": [1]})


def test_no_threshold_is_chosen_on_two_positive_rows():
    frame = sensors(200).assign(grade="ok")
    frame.loc[:1, ["s0", "grade"]] = 9.0, "fault"
    model = fit(frame, "grade", threshold="f1")
    assert model.predict(frame)["predictions"].count("fault") <= 2
    assert model.description["threshold"] is None


def test_an_amount_is_never_predicted_below_zero():
    frame = sensors().assign(y=lambda f: np.exp(f.y) * (f.s1 > 0))
    answer = fit(frame).predict(frame)
    assert min(answer["predictions"]) == np.min(answer["intervals"]) == 0


@pytest.mark.slow
def test_a_mistyped_label_does_not_move_a_recalibration():
    model, fresh = fit(sensors(), network="rbf"), sensors(20, seed=1)
    fresh["y"] += 4
    fresh.loc[7, "y"] *= 10
    result = recalibration(model, fresh)
    assert result["ignored_rows"] == [7]
    assert result["offset"] == pytest.approx([4], abs=0.1)
    repeated = recalibration(model, fresh.loc[[0, 1, 2, 3] + [7] * 5])
    assert repeated["offset"] == pytest.approx([4], abs=0.2)


@pytest.mark.slow
def test_a_step_in_the_process_is_no_slip():
    model, fresh = fit(sensors(), network="rbf"), sensors(20, seed=1)
    fresh.loc[11:, "y"] += 10
    assert recalibration(model, fresh)["ignored_rows"] == []


def by_the_hour(frame, start="2024-01-01"):
    return frame.assign(time=pd.date_range(start, periods=len(frame), freq="h"))


@pytest.fixture(scope="module")
def ordered():
    return fit(by_the_hour(sensors()), network="rbf", validation={"type": "ordered"})


def test_recalibration_forgets_labels_from_before_the_level_moved(ordered):
    steady = by_the_hour(sensors(96, seed=1), "2025-01-01").eval("y = y + 1")
    assert recalibration(ordered, steady)["rows"] == 96
    moved = steady.assign(y=steady.y + (steady.index >= 48))
    blanks = moved.assign(time=moved.time[30:])
    for rows in (moved, moved[::-1], moved.drop(columns="time"), blanks, blanks[::-1]):
        result = recalibration(ordered, rows)
        assert (result["rows"], result["offset"]) == (48, pytest.approx([2], abs=0.05))


@pytest.mark.slow
def test_intervals_keep_up_with_a_wandering_level(ordered):
    rng, covered = np.random.default_rng(0), []
    for seed in range(1, 201):
        later = sensors(28, seed)
        later["y"] += rng.normal(0, 0.05, 28).cumsum()
        model = fewdim.recalibrate(ordered, later[:24])
        covered.append(later.y[24:].between(*np.transpose(model.predict(later[24:])["intervals"])))
    assert 0.85 < np.mean(covered) < 0.95


def test_one_row_sent_three_times_recalibrates_nothing():
    model = fit(sensors())
    with pytest.raises(InputError, match="distinct"):
        fewdim.recalibrate(model, sensors(1).loc[[0, 0, 0]])
