import io
import pickle
import subprocess
import sys
from dataclasses import fields

import joblib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fewdim
from fewdim.errors import ModelFileError
from fewdim.runtime.operations import FEW_ROWS, run
from fewdim.runtime.stored_parts import PARTS
from tests.library.made import QUICK_NETWORKS, REDUCERS, fit, sensors

NETWORKS = [
    *QUICK_NETWORKS,
    {"type": "linear"},
    {"type": "rbf", "units": 5, "covariance": "diagonal", "experts": "constant"},
    {"type": "bpnn", "hidden": [8, 8], "embedding": 2, "epochs": 5},
    {"type": "bpnn", "solver": "bayesian", "epochs": 5},
    {"type": "bpnn", "preset": "paper", "epochs": 5},
]
TREATMENTS = [[], ["snv"], ["detrend"], [{"type": "savgol", "window": 5, "derivative": 1}]]
SPECS = st.fixed_dictionaries(
    {
        "reducer": st.sampled_from(REDUCERS),
        "network": st.sampled_from(NETWORKS),
        "target": st.sampled_from(["y", "grade"]),
        "preprocess": st.sampled_from(TREATMENTS),
    }
)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.joblib"
    fit(sensors()).save(path)
    return path


@pytest.mark.slow
@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    spec=SPECS,
    scale=st.sampled_from([1, 10, 1e6]),
    seed=st.integers(0, 99),
)
def test_the_folded_predictor_agrees_with_the_fitted_steps(spec, scale, seed):
    model = fit(sensors(80, seed), **spec).model
    encoded = np.random.default_rng(seed).normal(0, scale, (7, 8))
    stepwise = sum(member.weight * run(member.operations, encoded) for member in model.members)
    assert np.isfinite(stepwise).all()
    np.testing.assert_allclose(model.ensemble(encoded), stepwise, rtol=1e-5, atol=1e-6)
    np.testing.assert_allclose(model.ensemble(encoded[:1]), stepwise[:1], rtol=1e-5, atol=1e-6)


@pytest.mark.slow
@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    spec=SPECS,
    count=st.integers(2, FEW_ROWS),
    seed=st.integers(0, 99),
)
def test_a_row_gets_the_very_same_answer_in_any_company(spec, count, seed):
    table = sensors(80, seed)
    table = table.join(table.filter(regex="^s").map(np.sin).add_prefix("wave "))
    model = fit(table, **spec)
    rows = table[:count].to_dict("records")
    rows[0] |= {"s1": None, "line": "new"}
    rows[1] |= {"s2": None, "s4": None}
    rows[count // 2] |= {"s3": -1e4}
    rows[-1] |= {"s0": 1e4}
    answers = model.answer_each([model.reader.read([row]) for row in rows])
    together = [answer.as_report() for answer in answers]
    assert together == [model.predict([row]) for row in rows]
    assert together[0]["warnings"]
    assert together[-1]["unusual"] == [True]


def test_joblib_finds_only_built_in_types(saved):
    def kinds(value):
        inner = value.values() if isinstance(value, dict) else value
        nested = map(kinds, inner) if isinstance(value, dict | list | tuple) else []
        return {type(value)}.union(*nested)

    plain = joblib.load(saved)
    assert plain["format"] == 2
    assert kinds(plain) <= {dict, list, tuple, str, bytes, int, float, bool, type(None)}


def test_loading_and_predicting_need_numpy_alone(saved):
    script = f"""
import sys, fewdim
row = dict.fromkeys(["s0", "s1", "s2", "s3", "s4", "s5"], 0.0) | {{"line": "east"}}
assert len(fewdim.load({str(saved)!r}).predict([row])["predictions"]) == 1
print(*sorted({{"pandas", "scipy", "sklearn", "numba", "pyarrow"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""


def test_a_file_cannot_run_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    with pytest.raises(ModelFileError):
        fewdim.load(pickle.dumps({"format": 1, "model": Touch()}))
    assert not (tmp_path / "ran").exists()


def test_a_truncated_file_fails_clearly(saved):
    data = saved.read_bytes()
    for size in range(0, len(data), 211):
        with pytest.raises(ModelFileError, match="not a whole"):
            fewdim.load(data[:size])


def test_a_changed_byte_cannot_make_the_reader_reserve_gigabytes():
    whole = pickle.dumps({"format": 3}, protocol=4)  # Were it read, the error would be another.
    changed = whole[:-1] + pickle.LONG_BINPUT + (2**24).to_bytes(4, "little") + pickle.STOP
    with pytest.raises(ModelFileError, match="not a whole"):
        fewdim.load(changed)


def test_a_newer_format_asks_for_an_upgrade():
    file = io.BytesIO()
    joblib.dump({"format": 3}, file)
    with pytest.raises(ModelFileError, match="Upgrade"):
        fewdim.load(file.getvalue())


def test_a_flipped_bit_is_noticed_anywhere(saved):
    data, rng = saved.read_bytes(), np.random.default_rng(0)
    for place in [*range(40), *rng.integers(len(data), size=200), *range(-45, 0)]:
        damaged = bytearray(data)
        damaged[place] ^= 1 << rng.integers(8)
        with pytest.raises(ModelFileError, match="damaged"):
            fewdim.load(bytes(damaged))


@pytest.mark.parametrize("tag", PARTS)
def test_every_attribute_has_a_stored_name(tag):
    kind, attributes = PARTS[tag]
    assert sorted(attributes.values()) == sorted(field.name for field in fields(kind))
