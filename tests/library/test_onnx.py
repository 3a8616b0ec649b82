import json
import os
import subprocess
import sys
from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np
import pandas as pd
import pytest

import fewdim
from fewdim.export import export_onnx
from fewdim.runtime import operations
from fewdim.runtime.model_file import write_model
from fewdim.schema.cell import to_text
from tests.library.made import LINEAR, sensors

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
if sys.version_info >= (3, 15):  # On the Python of .python-version, these tests never skip.
    pytest.importorskip("onnxruntime", reason="onnxruntime has no build for Python 3.15")
import onnx
import onnxruntime

BANDS = [f"band {k}" for k in range(7)]
PCA = {"type": "pca", "components": 4}
ADAM = {"type": "bpnn", "hidden": [6, 5], "epochs": 3}
ENN = {"type": "enn", "generations": 5}
SAVGOL = {"type": "savgol", "columns": "band*", "window": 5, "derivative": 1}
CASES = {
    "no reducer, linear": {"target": "size", "reducer": "none", "network": "linear"},
    "logistic, a threshold": {"target": "grade", "network": "linear", "threshold": 0.15},
    "ica, full rbf": {"target": "size", "reducer": PCA | {"type": "ica"}, "network": "rbf"},
    "constant rbf, whole labels": {
        "target": "lot",
        "network": {"type": "rbf", "units": 5, "covariance": "diagonal", "experts": "constant"},
    },
    "embedding, boolean labels": {"target": "ok", "network": ADAM | {"embedding": 3}},
    "two targets, log1p": {
        "target": ["size", "weight"],
        "network": ADAM | {"activation": "relu"},
        "target_transform": "log1p",
    },
    "bayesian": {"target": "size", "network": {"type": "bpnn", "solver": "bayesian", "epochs": 5}},
    "paper bpnn": {"target": "grade", "network": {"type": "bpnn", "preset": "paper", "epochs": 5}},
    "enn": {"target": "grade", "network": ENN},
    "a blend with preprocessing": {
        "target": "size",
        "preprocess": [
            *({"type": step, "columns": "band*"} for step in ("detrend", "snv")),
            SAVGOL,
        ],
        "network": {"type": "rbf", "covariance": "spherical"},
        "blend": [{"weight": 0.3, "preprocess": SAVGOL, "reducer": "none", "network": ENN}],
    },
    "scatter correction, pls, kernel": {
        "target": "size",
        "preprocess": {"type": "msc", "columns": "band*"},
        "reducer": {"type": "pls", "components": 3},
        "network": "kernel",
    },
    "column weights, ramps": {
        "target": "grade",
        "reducer": {"type": "weights", "keep": 6},
        "network": {"type": "kernel", "metric": "diagonal", "coding": "ramps"},
    },
    "lags": {"target": "size", "network": "linear", "lags": {"size": [1, 3], "colour": [0, 2]}},
    "categories alone": {
        "target": "size",
        "features": ["colour"],
        "reducer": "none",
        "network": ENN,
    },
    "transform": {"reducer": {"type": "ica", "components": 3, "algorithm": "fastica"}},
}


@cache
def frame(seed, rows=400):
    rng = np.random.default_rng(seed)
    hidden = rng.uniform(-1, 1, (rows, 3))
    bands = hidden @ np.cos(np.arange(21).reshape(3, 7) ** 2) + rng.normal(0, 0.05, (rows, 7))
    return pd.DataFrame(bands, columns=BANDS).assign(
        probe=np.where(rng.random(rows) < 0.1, -999, rng.normal(20, 2, rows)),
        gappy=np.where(rng.random(rows) < 0.2, np.nan, hidden[:, 0]),
        colour=rng.choice(["Red", "blue", "緑", None], rows),
        sealed=rng.random(rows) < 0.5,
        size=np.exp(hidden[:, 0] + hidden[:, 1] ** 2 + rng.normal(0, 0.2, rows)),
        weight=2 + hidden[:, 2],
        grade=np.array(["a", "b", "c"])[np.digitize(hidden[:, 1] + bands[:, 0], [-0.4, 0.4])],
        lot=10 * np.digitize(hidden[:, 2], [0]),
        ok=hidden[:, 0] > 0,
    )


@cache
def model(case):
    features = [*BANDS, "probe", "gappy", "colour", "sealed"]
    return fewdim.fit(frame(0), **{"features": features, "reducer": PCA} | CASES[case])


def awkward_rows():
    rows = frame(1).copy()
    rows.loc[5, BANDS[0]], rows.loc[6, BANDS[1]], rows.loc[7, BANDS] = 40, np.inf, np.nan
    rows.loc[8:11, "colour"] = ["RED", "never seen", "N/A", ""]
    return rows


def run(predictor, rows):
    file = export_onnx(predictor)
    onnx.checker.check_model(file, full_check=True)
    session = onnxruntime.InferenceSession(file)
    feed = {
        column.name: (
            rows[column.name].fillna("").map(to_text).to_numpy(object)
            if column.coded
            else rows[column.name].to_numpy(float)
        )[:, None]
        for column in predictor.inputs
    }
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, feed), strict=True))


def assert_alike(predictor, rows):
    ours = predictor.predict(rows) if predictor.targets else {}
    ours = ours or {"unusual": predictor.check(rows)["unusual"]}
    if "components" in predictor.description["reducer"]:
        ours |= predictor.transform(rows)
    theirs = run(predictor, rows)
    assert set(theirs) == set(ours) - {"task", "classes", "targets", "warnings"}
    for name, answer in theirs.items():
        expected = ours[name][predictor.history :]
        if answer.dtype == float:
            np.testing.assert_allclose(answer, expected, rtol=1e-9, atol=1e-10, strict=True)
        else:
            assert repr(answer.tolist()) == repr(expected)
    return theirs


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_onnxruntime_answers_as_the_predictor_does(case):
    assert_alike(model(case), awkward_rows())


@pytest.mark.slow
def test_the_cases_reach_every_operation_and_rule():
    models = [model(case).model for case in CASES]
    used = [step for each in models for member in each.members for step in member.operations]
    assert set(map(type, used)) == set(get_args(operations.Operation))
    activations = {step.name for step in used if isinstance(step, operations.Activation)}
    assert activations == set(operations.ACTIVATIONS)
    assert any(column.sentinels for column in models[0].inputs)
    assert len(models[0].intervals.knots) > 1
    answer = run(model("logistic, a threshold"), awkward_rows())
    assert answer["unusual"][[5, 7]].all()
    assert answer["unusual"].mean() < 0.2
    likeliest = np.array(["a", "b", "c"])[answer["probabilities"].argmax(axis=1)]
    assert (answer["predictions"] != likeliest).any()


def test_a_model_with_lags_takes_no_rows():
    assert run(model("lags"), frame(1)[:0])["predictions"].shape == (0,)


def test_a_recalibrated_model_keeps_its_offset():
    predictor = model("no reducer, linear")
    shifted = frame(2).assign(size=frame(2)["size"] + 3)
    moved = fewdim.recalibrate(predictor, shifted)
    assert assert_alike(moved, shifted)["predictions"].mean() > 3


def test_a_recalibrated_classifier_keeps_its_odds():
    predictor = fewdim.fit(sensors(), target="grade", ignore="y", **LINEAR)
    later = sensors(60, seed=1)
    moved = fewdim.recalibrate(predictor, later.assign(grade="ok"))
    assert moved.predict(later)["predictions"] != predictor.predict(later)["predictions"]
    assert_alike(moved, later)


def test_lags_answer_only_the_rows_with_history():
    metadata = onnx.load_from_string(export_onnx(model("lags"))).metadata_props
    assert {entry.key: json.loads(entry.value) for entry in metadata}["history"] == 3
    for count, answered in ((4, 1), (2, 0)):
        assert len(run(model("lags"), frame(1)[:count])["predictions"]) == answered


def test_a_column_may_have_the_name_of_an_output_or_a_node():
    original = model("no reducer, linear")
    names = {BANDS[0]: "predictions", BANDS[1]: "constant_1"}
    inputs = [replace(c, name=names.get(c.name, c.name)) for c in original.inputs]
    renamed = fewdim.load(write_model(replace(original.model, inputs=inputs)))
    answer = run(renamed, frame(1).rename(columns=names))
    assert answer["predictions_"] == pytest.approx(original.predict(frame(1))["predictions"])


def test_without_the_extra_the_error_says_what_to_install():
    code = "import sys; sys.modules['onnx'] = None; import fewdim.export as e; e.export_onnx(0)"
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "InputError: ONNX export needs the onnx extra" in ended.stderr
