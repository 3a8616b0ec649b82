"""However rows reach a model, each gets one answer, in order."""

import io

import numpy as np
import pandas as pd
import pytest

from tests.support.processes import ok
from tests.support.samples import parts

FILES = {
    "an empty row": (lambda rows: rows.reindex([0, -1, 1, 2]).to_csv(index=False), 4),
    "other case": (lambda rows: rows.rename(columns=str.upper).to_csv(index=False), 5),
    "no header": (lambda rows: rows.to_csv(index=False, header=False), 5),
}


@pytest.fixture(scope="module")
def rows(server, size_model):
    inputs = ok(server.http.get(f"/models/{size_model}"))["inputs"]
    return parts()[[column["name"] for column in inputs]][:5]


@pytest.mark.parametrize("name", FILES)
def test_every_route_gives_the_same_answers(server, size_model, rows, name):
    write, count = FILES[name]
    content, url = write(rows).encode(), f"/models/{size_model}"
    expected = ok(server.http.post(f"{url}/predict", content=content))["predictions"]
    assert len(expected) == count
    dataset = server.upload(content)
    job = server.run("/scorings", model=size_model, dataset=dataset)
    scores = server.http.get(f"/jobs/{job['id']}/result?format=csv").content
    for answers in (
        ok(server.http.post(f"{url}/invocations", content=content))["predictions"],
        ok(server.http.post(f"{url}/explain", json={"dataset": dataset}))["values"],
        pd.read_csv(io.BytesIO(scores))["prediction"],
    ):
        np.testing.assert_allclose(answers, expected, rtol=1e-5)


def test_a_total_is_left_out_only_where_a_warning_can_say_so(server, size_model, rows):
    total = pd.DataFrame([rows.select_dtypes("number").sum()], index=["Total"])
    content, url = pd.concat([rows, total]).to_csv().encode(), f"/models/{size_model}"
    native = ok(server.http.post(f"{url}/predict", content=content))
    assert len(native["predictions"]) == 5
    assert "summary_rows" in [warning["code"] for warning in native["warnings"]]
    assert len(ok(server.http.post(f"{url}/invocations", content=content))["predictions"]) == 6
