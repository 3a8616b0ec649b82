import gzip
import json
from contextlib import closing

import numpy as np
import pytest
import tritonclient.http as triton
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.support.processes import ok
from tests.support.samples import INPUTS, QUICK, ROWS, parts

FRAME = parts(40, seed=3)
NUMBERS = ["a", "b", "c"]


def connect(server):
    return closing(triton.InferenceServerClient(server.url.removeprefix("http://")))


@pytest.fixture
def client(server):
    with connect(server) as connected:
        yield connected


@pytest.fixture(scope="module")
def numbers_model(server, parts_dataset):
    return server.fit(name="oip", dataset=parts_dataset, target="size", features=NUMBERS, **QUICK)


def tensor(name, values, **how):
    made = triton.InferInput(name, list(values.shape), np_to_triton_dtype(values.dtype))
    return made.set_data_from_numpy(values, **how)


def by_column(frame, **how):
    return [tensor(name, frame[[name]].to_numpy(), **how) for name in INPUTS[::-1]]


def native(server, ref, frame=FRAME, **query):
    return server.predict(ref, frame.to_dict("records"), **query)


def test_health_and_metadata(client, grade_model):
    assert client.is_server_live()
    assert client.is_server_ready()
    assert "binary_tensor_data" in client.get_server_metadata()["extensions"]
    assert client.is_model_ready("grade", "1")
    assert not client.is_model_ready("grade", "99")
    about = client.get_model_metadata("grade")
    assert [(i["name"], i["datatype"]) for i in about["inputs"]][2:] == [
        ("c", "FP64"),
        ("line", "BYTES"),
    ]
    outputs = client.infer("grade", by_column(FRAME)).get_response()["outputs"]
    assert about["outputs"] == [
        {"name": o["name"], "datatype": o["datatype"], "shape": [-1, o["shape"][1]]}
        for o in outputs
    ]


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "i8", "i1", "u2", "?"])
def test_a_matrix_gets_the_native_answer(server, client, numbers_model, dtype, binary):
    matrix = FRAME[NUMBERS].abs().to_numpy().astype(dtype)
    result = client.infer("oip", [tensor("x", matrix, binary_data=binary)], request_id="7")
    expected = server.predict(numbers_model, matrix.astype(float).tolist())
    assert result.as_numpy("predict")[:, 0] == pytest.approx(expected["predictions"])
    assert result.as_numpy("intervals") == pytest.approx(np.array(expected["intervals"]))
    assert result.as_numpy("unusual")[:, 0].tolist() == expected["unusual"]
    assert (result.get_response()["id"], result.get_response()["model_version"]) == ("7", "1")


@pytest.mark.parametrize("compression", [None, "gzip", "deflate"])
def test_columns_get_the_native_answer(server, client, grade_model, compression):
    frame = parts(2000, seed=4)
    result = client.infer(
        grade_model,
        by_column(frame),
        request_compression_algorithm=compression,
        response_compression_algorithm=compression,
    )
    expected = native(server, grade_model, frame)
    assert result.as_numpy("predict")[:, 0].astype(str).tolist() == expected["predictions"]
    assert result.as_numpy("predict_proba") == pytest.approx(np.array(expected["probabilities"]))
    assert json.loads(result.get_response()["parameters"]["classes"]) == expected["classes"]


def test_outputs_and_level_can_be_chosen(server, client, size_model):
    outputs = [
        triton.InferRequestedOutput("transform", binary_data=False),
        triton.InferRequestedOutput("intervals"),
    ]
    inputs = by_column(FRAME, binary_data=False)
    result = client.infer("size", inputs, "1", outputs, parameters={"level": 0.5})
    assert result.as_numpy("predict") is None
    assert result.as_numpy("transform").shape == (40, 3)
    expected = native(server, size_model, level=0.5)["intervals"]
    assert result.as_numpy("intervals") == pytest.approx(np.array(expected))


@pytest.mark.slow
@pytest.mark.parametrize("labels", [(False, True), (2, 4), ("später", "tôt")])
def test_labels_keep_their_type(server, client, labels):
    frame = parts().assign(grade=lambda rows: np.where(rows.a > 0, *labels))
    fit = {"target": "grade", "features": ["a"], "reducer": "none", "network": "linear"}
    ref = server.fit(name="oip-labels", dataset=server.upload(frame), **fit)
    found = client.infer(ref, [tensor("a", np.array([3.0, -3.0]))]).as_numpy("predict")[:, 0]
    found = [label.decode() if isinstance(label, bytes) else label for label in found.tolist()]
    assert [(type(label), label) for label in found] == [(type(label), label) for label in labels]


@pytest.mark.parametrize("query", ["", "?trace=1"])
@pytest.mark.parametrize("missing", ["null", "NaN"])
def test_mlservers_table_layout(server, grade_model, missing, query):
    body = f"""{{"parameters": {{"content_type": "pd"}}, "inputs": [
        {{"name": "a", "shape": [2, 1], "datatype": "FP64", "data": [1.0, {missing}]}},
        {{"name": "b", "shape": [2, 1], "datatype": "INT64", "data": [[-1], [1]]}},
        {{"name": "c", "shape": [2], "datatype": "BYTES", "data": ["0.5", "0"],
          "parameters": {{"content_type": "pd_json"}}}},
        {{"name": "line", "shape": [2, 1], "datatype": "BYTES", "data": ["east", "west"],
          "parameters": {{"content_type": "str"}}}}]}}"""
    reply = ok(server.http.post(f"/v2/models/grade/versions/1/infer{query}", content=body))
    expected = server.predict(grade_model, [ROWS[0], ROWS[1] | {"a": None}])
    assert reply["outputs"][0]["data"] == expected["predictions"]
    assert reply["outputs"][1]["data"] == np.ravel(expected["probabilities"]).tolist()
    assert json.loads(reply["parameters"]["warnings"]) == expected["warnings"]


def test_a_stock_client_reads_the_error(client, grade_model):
    with pytest.raises(InferenceServerException, match=r"^\[404\] There is no model named"):
        client.infer("nobody", by_column(FRAME))
    with pytest.raises(InferenceServerException, match=r"^\[400\] The table has no column 'a'"):
        client.infer(grade_model, by_column(FRAME)[:-1])


def request(tail=b"", outputs=None, **changes):
    given = {"name": "x", "shape": [1, 3], "datatype": "FP64", "data": [1, 2, 3]} | changes
    header = json.dumps({"inputs": [given], "outputs": outputs}).encode()
    return header + tail, {"inference-header-content-length": str(len(header))}


def sized(size):
    return {"data": None, "parameters": {"binary_data_size": size}}


@pytest.mark.parametrize(
    ("sent", "cause"),
    [
        (request(data=[1, "abc", 3]), "Row 0, column 'b'"),
        (request(data=[1, 2]), "2 values"),
        (request(data=[[1, 2], [3]]), "2 values"),
        (request(data=None), "neither data"),
        (request(shape=[1, 2]), "[rows, 3]"),
        (request(shape=[-1, 3]), "shape"),
        (request(datatype="FLOAT"), "FP32"),
        (request(outputs=[{"name": "proba"}]), "predict, intervals"),
        (request(bytes(16), **sized(24)), "end too soon"),
        (request(bytes(23), **sized(23)), "'x'"),
        (request(bytes(25), **sized(24)), "more bytes"),
        (request(b"\xff" * 12, datatype="BYTES", **sized(12)), "end too soon"),
        ((b"{}", {"inference-header-content-length": "3"}), "JSON part"),
        ((b"{}", {"content-encoding": "br"}), "gzip or deflate"),
        ((b"{}", {"content-encoding": "gzip"}), "not gzip"),
        ((gzip.compress(request()[0])[:-4], {"content-encoding": "gzip"}), "whole"),
        ((b'{"rows": []}', {}), "inputs"),
    ],
    ids=range(17),
)
def test_a_bad_request_is_told_the_cause(server, numbers_model, sent, cause):
    response = server.http.post("/v2/models/oip/infer", content=sent[0], headers=sent[1])
    assert (response.status_code, response.headers["content-type"]) == (400, "application/json")
    assert cause in response.json()["error"]


def test_no_rows_give_no_answers(server, numbers_model):
    content, _ = request(shape=[0, 3], data=[])
    reply = ok(server.http.post("/v2/models/oip/infer", content=content))
    assert reply["outputs"][0]["shape"] == [0, 1]


def test_keys_and_limits_are_those_of_predict(strict_server):
    key = {"authorization": "Bearer predict"}
    with connect(strict_server) as client:
        assert client.is_server_ready()
        assert client.get_model_metadata("size", headers=key)["name"] == "size"
        lagged = client.infer("lagged", by_column(FRAME), headers=key).as_numpy("predict")
        assert np.isnan(lagged[:, 0]).tolist() == [True] * 35 + [False] * 5
        with pytest.raises(InferenceServerException, match=r"^\[401\] Send the API key"):
            client.infer("size", by_column(FRAME))
        with pytest.raises(InferenceServerException, match=r"^\[413\] .* 50 rows"):
            client.infer("size", by_column(parts(51)), headers=key)
        with pytest.raises(InferenceServerException, match=r"^\[413\] Once unpacked"):
            client.infer(
                "size",
                [tensor("x", np.zeros((10_000, 4)))],
                headers=key,
                request_compression_algorithm="gzip",
            )
