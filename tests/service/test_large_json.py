"""A large JSON array of numbers takes a faster path, which must never change what a body means."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from fewdim_service.http.codecs import _decode, _decode_numbers
from tests.support.processes import ok, problem
from tests.support.samples import SIZE

PADDING = " " * 5000
NUMBERS = st.floats() | st.integers(-(2**70), 2**70) | st.integers(0, 9)
CELLS = NUMBERS | st.sampled_from([None, True, "1", "]", "}", [], [1], [[1], 2], {"rows": [[1]]}])
ROWS = st.one_of(
    st.lists(st.lists(NUMBERS, min_size=2, max_size=2), max_size=4),
    st.lists(st.lists(CELLS, max_size=2) | CELLS, max_size=3),
    st.fixed_dictionaries({"rows": st.lists(NUMBERS, max_size=3)}),
)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(ROWS, st.sampled_from([["a", "b"], ['"rows": [[1]]', "t [C]"]]), st.booleans())
@example([[1, 2], [3]], [], True)
@example([[1, [2]], [3, 4]], [], True)
@example([[[1, 2]], 3], [], True)
@example([], [], True)
def test_both_paths_read_the_same(rows, columns, rows_first):
    fields = [("rows", rows), ("columns", columns)]
    content = (json.dumps(dict(fields if rows_first else fields[::-1])) + PADDING).encode()
    quick, plain = _decode_numbers(content), _decode(content)
    assert quick.columns == plain.columns
    if isinstance(quick.rows, np.ndarray):
        assert quick.rows.size or plain.rows
        assert bool not in set(map(type, np.array(plain.rows, object).flat))
        assert quick.rows.tolist() == np.array(plain.rows, float).tolist()
    else:
        assert repr(quick.rows) == repr(plain.rows)


def test_plain_numbers_take_the_faster_path():
    content = f'{{"rows": [[1, 2.5],\n [3e2, -4]], "columns": ["a", "b"]}}{PADDING}'
    assert _decode_numbers(content.encode()).rows.tolist() == [[1, 2.5], [300, -4]]


@pytest.mark.slow
def test_every_protocol_answers_a_large_matrix_as_it_does_records(server, parts_dataset):
    spec = SIZE | {"features": ["a", "b"], "reducer": "none"}
    ref = server.fit(name="numeric", dataset=parts_dataset, **spec)
    rows = np.random.default_rng(0).normal(size=(300, 2)).tolist()
    expected = server.predict(ref, [{"a": a, "b": b} for a, b in rows])["predictions"]

    def post(path, body):
        return server.http.post(path.format("models/numeric"), json=body)

    swapped = {"columns": ["b", "a"], "rows": [row[::-1] for row in rows]}
    assert ok(post("/{}/predict", swapped))["predictions"] == pytest.approx(expected)
    split = {"dataframe_split": {"columns": ["a", "b"], "data": rows}}
    assert ok(post("/{}/invocations", split))["predictions"] == pytest.approx(expected)
    for data in (rows, np.ravel(rows).tolist()):
        tensor = {"name": "x", "shape": [300, 2], "datatype": "FP64", "data": data}
        outputs = ok(post("/v2/{}/infer", {"inputs": [tensor]}))["outputs"]
        assert outputs[0]["data"] == pytest.approx(expected)
    assert "Row 300" in problem(post("/{}/predict", {"rows": [*rows, [1.0]]}), 422)

    ok(server.http.put("/models/numeric/log", json={"key": "serial"}))
    keyed = [[2**62 + number, *row] for number, row in enumerate(rows)]
    ok(post("/{}/predict", {"columns": ["serial", "a", "b"], "rows": keyed}))
    logged = server.http.get("/models/numeric/log/rows?format=parquet").content
    assert pd.read_parquet(io.BytesIO(logged))["key"].tolist() == [str(row[0]) for row in keyed]
