import httpx
import pandas as pd
import pytest

from tests.support.processes import ok
from tests.support.samples import ROWS

FRAME = pd.DataFrame(ROWS)
LISTS = FRAME.to_numpy().tolist()


@pytest.mark.slow
@pytest.mark.parametrize(
    "sent",
    [
        {"json": {"dataframe_split": FRAME[FRAME.columns[::-1]].to_dict("split")}},
        {"json": {"dataframe_split": pd.DataFrame(LISTS).to_dict("split")}},
        {"json": {"dataframe_split": {"data": LISTS}}},
        {"json": {"dataframe_records": ROWS, "params": None}},
        {"json": {"instances": ROWS}},
        {"json": {"instances": LISTS}},
        {"json": {"inputs": LISTS}},
        {"json": {"inputs": FRAME.to_dict("list")}},
        {"content": FRAME.to_csv(), "headers": {"content-type": "text/csv"}},
        {"content": FRAME.to_parquet()},
    ],
    ids=range(10),
)
def test_every_body_gets_the_native_answer(server, size_model, sent):
    reply = ok(server.http.post(f"/models/{size_model}/invocations", **sent))
    assert reply == {"predictions": pytest.approx(server.predict(size_model, ROWS)["predictions"])}


def test_details_give_the_whole_native_reply(server, size_model):
    body = {"inputs": ROWS[0], "params": {"details": True, "level": 0.5}}
    reply = ok(server.http.post(f"/models/{size_model}/invocations", json=body))
    assert reply == server.predict(size_model, ROWS[:1], level=0.5)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (ROWS, "dataframe_records"),
        ({"rows": ROWS}, "exactly one"),
        ({"inputs": LISTS, "instances": LISTS}, "exactly one"),
        ({"inputs": LISTS, "params": {"levle": 0.5}}, "levle"),
        ({"inputs": {"a": [1], "b": 2, "c": 3, "line": "east"}}, "'b'"),
        ({"dataframe_records": [{"a": 1}]}, "'line'"),
    ],
)
def test_a_bad_request_is_told_the_cause(server, size_model, body, cause):
    response = server.http.post(f"/models/{size_model}/invocations", json=body)
    assert (response.status_code, response.json()["error_code"]) == (400, "BAD_REQUEST")
    assert cause in response.json()["message"]


def test_keys_and_limits_are_those_of_predict(strict_server):
    def invoke(rows, key="predict"):
        body, headers = {"inputs": LISTS[:1] * rows}, {"x-api-key": key}
        return http.post("/invocations", json=body, headers=headers)

    with httpx.Client(base_url=f"{strict_server.url}/models/lagged", trust_env=False) as http:
        assert http.get("/ping", headers={"x-api-key": "predict"}).text == "\n"
        assert [p is None for p in ok(invoke(36))["predictions"]] == [True] * 35 + [False]
        assert invoke(1, "wrong").json()["error_code"] == "UNAUTHENTICATED"
        assert invoke(51).status_code == 413
