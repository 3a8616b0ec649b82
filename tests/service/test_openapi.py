"""The OpenAPI document describes every reply, and real replies fit it."""

import re

import jsonschema_rs
import pytest

from tests.support.processes import ok
from tests.support.samples import GRADE, INPUTS, QUICK, SIZE, parts

JSON = "application/json"
TENSOR = {"name": "x", "shape": [4], "datatype": "BYTES", "data": ["1", "2", "3", "east"]}


@pytest.fixture(scope="module")
def document(server):
    return ok(server.http.get("/openapi.json"))


def successes(document):
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            for status, reply in operation["responses"].items():
                if status in ("200", "201", "202"):
                    yield method, path, reply["content"]


def closed(schema):
    """With no room for a field that it does not name."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, dict):
        return schema
    inner = {key: closed(value) for key, value in schema.items()}
    is_record = schema.get("type") == "object" and "properties" in schema
    return inner | {"additionalProperties": False} if is_record else inner


def mismatches(errors):
    """Where a value fits none of several schemas, how it differs from the nearest."""
    for error in errors:
        branches = [list(mismatches(branch)) for branch in getattr(error.kind, "context", ())]
        own = [f"{error.instance_path}: {error.message[-200:]}"]
        yield from min(branches, key=lambda found: len("".join(found)), default=own)


@pytest.mark.slow
def test_every_json_reply_has_a_named_type(document):
    for method, path, content in successes(document):
        assert content, (method, path)
        if JSON in content:
            schema = content[JSON]["schema"]
            assert all("$ref" in each for each in schema.get("anyOf", [schema])), (method, path)
    assert not [name for name in document["components"]["schemas"] if "__" in name]


@pytest.mark.slow
def test_real_replies_fit_their_schemas(server, document, parts_dataset):
    """Each route is tried on each kind of model and job, and must work for at least one."""
    data, rows = {"dataset": parts_dataset}, parts(30, seed=1).to_dict("records")
    # Not the shared model, since refits and recalibrations add versions to it.
    grade_model = server.fit(name="typed-grade", **data | GRADE)
    rows[0] |= {"a": None, "b": 1e3}
    fit = data | SIZE | {"name": "typed"}
    sweep = data | {"target": "size", "features": INPUTS, "components": [2], "networks": ["linear"]}
    scoring = {"model": grade_model, "dataset": server.upload(parts(5).assign(a=None))}
    fits = [
        fit | {"reducer": None},  # A search, which has a leaderboard.
        data | QUICK | {"name": "typed-2", "target": ["size", "c"], "features": ["a", "b", "line"]},
        data | {"name": "typed-0", "features": INPUTS, "reducer": "pca", "lags": {"a": [0, 1]}},
    ]
    jobs = [server.run(**each) for each in fits]
    refs = [grade_model, *(job["model"] for job in jobs)]
    jobs += [server.run("/sweeps", **sweep), server.run("/scorings", **scoring)]
    places = {"ref": refs, "id": [parts_dataset, *(job["id"] for job in jobs)], "name": ["typed"]}
    # Any other route takes rows.
    bodies = {"fits": [fit], "sweeps": [sweep], "scorings": [scoring], "cancel": [None]}
    bodies |= {"{alias}": [{"version": 1}], "infer": [{"inputs": [TENSOR]}]}
    bodies["derive"] = [{"append": parts_dataset}, {"read": {"missing": ["-1"]}}]
    bodies["log"] = [{"key": "tag"}]
    bodies["refit"] = [{"add": server.upload(parts(30, seed=2))}]
    bodies["invocations"] = [
        {"inputs": rows, "params": {"details": is_on}} for is_on in (False, True)
    ]

    ok(server.http.put("/models/typed/log", json={"key": "tag"}))
    components, faults = closed(document["components"]), set()
    for method, path, content in successes(document):
        if JSON not in content:
            continue
        schema = jsonschema_rs.validator_for(content[JSON]["schema"] | {"components": components})
        first = next(iter(re.findall("{(.*?)}", path)), "")
        sent = [None] if method == "get" else bodies.get(path.rpartition("/")[2], [{"rows": rows}])
        replies = [
            server.http.request(
                method,
                path.format(alias="live", **{first or "_": p}),
                json=body,
                params={"against": p} if path.endswith("compare") else {},
            )
            for p in places.get(first, [""])
            for body in sent
        ]
        assert all(reply.status_code < 500 for reply in replies), path
        found = [r.json() for r in replies if r.is_success and r.headers["content-type"] == JSON]
        assert found, (method, path, replies[0].text)
        faults |= {f"{path} {m}" for reply in found for m in mismatches(schema.iter_errors(reply))}
    for job in ok(server.http.get("/jobs?limit=8"))["jobs"]:
        server.wait(job["id"])
    assert not faults, "\n".join(sorted(faults))
