import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import fewdim
from fewdim.errors import InputError
from fewdim_service.client import ApiError, Client, JobError, RowsWarning, UnreachableError
from tests.support.processes import until
from tests.support.samples import ENDLESS, GRADE, INPUTS, QUICK, SIZE, parts

pytestmark = pytest.mark.filterwarnings("ignore::fewdim_service.client.RowsWarning")


@pytest.fixture
def client(server):
    with Client(server.url) as connected:
        yield connected


@pytest.fixture(scope="module")
def strict(strict_server):
    with Client(strict_server.url, "main") as connected:
        yield connected


@pytest.fixture(scope="module")
def lagged(strict, tmp_path_factory):
    strict.models.download("lagged", path := tmp_path_factory.mktemp("lagged") / "model.joblib")
    return fewdim.load(path)


@contextmanager
def losing_first_reply(server):
    """The URL of a relay that hangs up when the server first starts to answer."""

    def relay(caller, lose):
        with caller, socket.create_connection(("127.0.0.1", server.http.base_url.port)) as upstream:
            threading.Thread(target=pour, args=(caller, upstream), daemon=True).start()
            if lose:
                upstream.recv(1)
            else:
                pour(upstream, caller)
            caller.shutdown(socket.SHUT_RDWR)

    def pour(source, sink):
        with suppress(OSError):
            while chunk := source.recv(65536):
                sink.sendall(chunk)

    def serve():
        with suppress(OSError):
            relay(listener.accept()[0], lose=True)
            relay(listener.accept()[0], lose=False)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


def test_a_frame_goes_in_and_a_frame_comes_out(client):
    model = client.fit(parts(), name="client-grade", **GRADE)
    new = parts(30, seed=1).set_index("tag").query("abs(size) > 3")
    answers = client.predict(model, new)
    assert list(answers) == ["prediction", "probability_bad", "probability_ok", "unusual"]
    assert answers["prediction"].to_dict() == new["grade"].to_dict()
    assert answers.attrs["model"] == model.ref
    assert client.evaluate(model, new)["accuracy"] == 1
    assert list(client.transform(model, new)) == ["component_1", "component_2", "component_3"]
    assert client.predict(model, new[:0]).shape == (0, 4)


def test_a_recalibration_makes_a_new_version(client):
    model, new = client.fit(parts(), name="client-size", **SIZE), parts(20, seed=1)
    report = client.recalibrate(model, new.assign(size=new["size"] + 2))
    assert report["model"] == "client-size@2"
    assert report["offset"] == pytest.approx([2], abs=0.3)
    assert client.recalibrate(model, new, name="client-other")["model"] == "client-other@1"


@pytest.mark.parametrize(
    "spec",
    [
        SIZE,
        GRADE | {"lags": {"a": [0, 2]}},
        {"target": ["size", "c"], "features": ["a", "b", "line"], **QUICK},
        {"features": INPUTS, "reducer": {"type": "pca", "components": 2}, "lags": {"a": [0, 1]}},
    ],
)
def test_a_scoring_job_gives_the_same_frame(client, parts_dataset, spec):
    dataset = client.datasets.get(parts_dataset)
    model = client.fit(dataset, name="client-same", **spec)
    ask = client.predict if "target" in spec else client.transform
    assert_frame_equal(ask(model, dataset), ask(model, parts()))


def test_a_frame_keeps_its_types(client):
    frame = pd.DataFrame(
        {
            850: pd.array([1, None, 3] * 10, "Int64"),
            "code": pd.Categorical([1, 2, 3] * 10),
            "mixed": [1.5, "n/a", 2] * 10,
            "day": pd.date_range("2024-01-01", periods=30),
        }
    )
    columns = [(c.name, c.type, c.missing) for c in client.datasets.upload(frame).columns]
    assert columns == [
        ("850", "number", 10),
        ("code", "category", 0),
        ("mixed", "number", 10),
        ("day", "datetime", 0),
    ]


def test_a_sweeps_cell_can_be_fitted(client):
    cells = client.sweep(
        parts(), "size", features=INPUTS, components=[1, 4], networks="linear", repeats=2
    )
    assert cells["components"].tolist() == [1, 4]
    model = client.fit(parts(), **cells.attrs["best"]["spec"] | {"name": "client-cell"})
    assert model.spec["reducer"]["components"] == 4


@settings(max_examples=15, deadline=None, derandomize=True)
@given(rows=st.integers(1, 140), blanks=st.lists(st.integers(0, 139), max_size=5))
def test_parts_add_up_to_one_request(strict_server, lagged, rows, blanks):
    frame = parts(140, seed=2)
    frame.loc[blanks, "a"] = np.nan
    with Client(strict_server.url, "predict") as client:
        answers, whole = client.predict("lagged", frame[:rows]), lagged.predict(frame[:rows])
    np.testing.assert_allclose(answers["prediction"], np.array(whole["predictions"], float))
    assert sorted(map(str, answers.attrs["warnings"])) == sorted(map(str, whole["warnings"]))


def test_a_file_past_the_limits_is_scored_as_a_job(strict, lagged, tmp_path):
    (frame := parts(600, seed=2)).to_csv(path := tmp_path / "rows.csv", index=False)
    before = list(strict.datasets.list()), list(strict.jobs.list())
    expected = np.array(lagged.predict(frame)["predictions"], float)
    np.testing.assert_allclose(strict.predict("lagged", path)["prediction"], expected)
    assert strict.evaluate("size", path)["rows"] == strict.evaluate("size", frame)["rows"] == 600
    assert (list(strict.datasets.list()), list(strict.jobs.list())) == before


def test_a_bad_cell_in_a_later_part_can_be_found(strict):
    frame = parts(100).astype({"b": object})
    frame.loc[60, "b"] = "abc"
    with pytest.raises(ApiError, match="Counting from row 50: Row 10, column 'b'"):
        strict.predict("size", frame)


def test_a_missing_value_is_not_scored_in_silence(client, size_model):
    with pytest.warns(RowsWarning, match="Row 0, column 'a'"):
        client.predict(size_model, parts(2).assign(a=[None, 1]))


def test_a_refusal_carries_the_servers_words_and_leaves_nothing(strict):
    before = list(strict.datasets.list())
    with pytest.raises(ApiError, match="'nope'") as refusal:
        strict.fit(parts(), "nope", name="x")
    assert (refusal.value.status, len(refusal.value.request_id)) == (422, 16)
    assert list(strict.datasets.list()) == before


@pytest.mark.slow
def test_a_job_that_fails_raises_its_error(client):
    with pytest.raises(JobError, match="limit") as failure:
        client.fit(parts(), name="client-slow", time_limit=0.2, **SIZE | ENDLESS)
    assert failure.value.job.status == "failed"


@pytest.mark.parametrize("name", ["", "..", "size/aliases/live", "size?all_versions=true"])
def test_a_name_cannot_reach_another_route(client, name):
    with pytest.raises(InputError):
        client.models.delete(name)


def test_a_lost_reply_starts_no_second_job(strict_server, strict):
    request = {"name": "once", "dataset": next(strict.datasets.list()).id, **SIZE}
    with losing_first_reply(strict_server) as url, Client(url, "main") as client:
        job = client.jobs.start("fit", **request)
    strict.jobs.wait(job)
    assert [j.id for j in strict.jobs.list() if j.request.get("name") == "once"] == [job.id]


def test_a_lost_reply_deletes_no_second_version(server, client, parts_dataset):
    first, _ = (server.fit(name="client-twice", dataset=parts_dataset, **SIZE) for _ in range(2))
    with (
        losing_first_reply(server) as url,
        Client(url) as relayed,
        pytest.raises(UnreachableError),
    ):
        relayed.models.delete("client-twice")
    assert [model.ref for model in client.models.list("client-twice")] == [first]


def test_waiting_outlasts_a_restart(start_server):
    server = start_server("--no-worker")
    with Client(server.url, patience=120) as client, ThreadPoolExecutor() as pool:
        fitting = pool.submit(client.fit, parts(), name="size", **SIZE)
        until(lambda: fitting.done() or list(client.jobs.list()))
        server.stop()
        start_server("--no-worker", port=server.http.base_url.port)
        client.jobs.cancel(next(client.jobs.list()))
        with pytest.raises(JobError, match="was cancelled"):
            fitting.result()


def test_loopback_goes_around_a_proxy(server, size_model, silent_url, monkeypatch):
    monkeypatch.setenv("http_proxy", silent_url)
    monkeypatch.setenv("no_proxy", "")
    with Client(server.url) as client:
        assert client.models.get(size_model).ref == size_model
