"""Whatever a protocol's body holds, it gets an answer or a refusal, and never meets a fault."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.samples import INPUTS

QUICKLY = settings(max_examples=150, deadline=None, derandomize=True)
NAMES = st.sampled_from(INPUTS)
CELLS = st.sampled_from(
    [None, True, 0, 1.5, float("nan"), 10**400, "", "east", "1", "\ud800", {}, []]
)
ROWS = st.lists(CELLS, min_size=4, max_size=4) | st.fixed_dictionaries(dict.fromkeys(INPUTS, CELLS))
TABLES = st.lists(ROWS | CELLS, max_size=2) | st.fixed_dictionaries(
    dict.fromkeys(INPUTS, CELLS | st.lists(CELLS, max_size=1))
)
TENSORS = st.fixed_dictionaries(
    {
        "name": NAMES,
        "shape": st.sampled_from([[1, 4], [4], [0, 4], [1, 1], [2, 4]]),
        "datatype": st.sampled_from(["FP64", "FP16", "INT64", "BOOL", "BYTES"]),
        "data": st.lists(CELLS, min_size=4, max_size=4) | st.lists(ROWS, max_size=2),
        "parameters": st.sampled_from([None, {"content_type": "pd_json"}, {"binary_data_size": 0}]),
    }
)


@pytest.mark.slow
@QUICKLY
@given(
    st.lists(TENSORS, max_size=2),
    st.sampled_from(["predict", "transform", "\ud800"]),
    st.sampled_from(["7", "\ud800"]),
)
def test_open_inference(server, grade_model, inputs, output, id):
    body = json.dumps({"inputs": inputs, "outputs": [{"name": output}], "id": id})
    response = server.http.post(f"/v2/models/{grade_model}/infer", content=body)
    assert response.status_code in (200, 400), response.text


@pytest.mark.slow
@QUICKLY
@given(
    st.fixed_dictionaries({"inputs": TABLES})
    | st.fixed_dictionaries(
        {
            "dataframe_split": st.fixed_dictionaries(
                {"data": TABLES, "columns": st.none() | st.lists(NAMES)}
            )
        }
    )
)
def test_mlflow(server, grade_model, body):
    response = server.http.post(f"/models/{grade_model}/invocations", content=json.dumps(body))
    assert response.status_code in (200, 400), response.text
