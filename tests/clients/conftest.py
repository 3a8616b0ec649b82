import socket

import pytest

from tests.support.processes import Server
from tests.support.samples import GRADE, SIZE, parts


@pytest.fixture(scope="session")
def strict_server(tmp_path_factory):
    """It has keys, low limits, and the models `size`, `grade` and `lagged`."""
    keys = {"api_key": "main", "predict_key": "predict"}
    limits = {"max_predict_rows": 50, "max_predict_bytes": 20_000}
    with Server(tmp_path_factory.mktemp("strict") / "data", slots=1, **keys, **limits) as server:
        dataset = server.upload(parts())
        server.fit(name="size", dataset=dataset, **SIZE)
        server.fit(name="grade", dataset=dataset, **GRADE)
        server.fit(name="lagged", dataset=dataset, lags={"a": [0, 1, 35]}, **SIZE)
        yield server


@pytest.fixture
def silent_url():
    """A port of our own on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"
