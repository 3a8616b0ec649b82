import pytest

from tests.support.processes import ok, problem

CSV = b"a,b\n1.5,x\n,y\n3,x\n4,y\n"
RECORDS = [{"a": 1.5, "b": "x"}, {"a": None, "b": "y"}, {"a": 3, "b": "x"}, {"a": 4, "b": "y"}]
AS_CURL_SENDS = {"content-type": "application/x-www-form-urlencoded"}


@pytest.mark.parametrize(
    "sent",
    [
        {"content": CSV},
        {"content": CSV, "headers": AS_CURL_SENDS},
        {"files": {"file": ("table.csv", CSV)}},
        {"json": {"rows": RECORDS}},
        {"json": {"rows": RECORDS}, "headers": AS_CURL_SENDS},
    ],
)
def test_every_way_to_upload_gives_the_same_table(server, sent):
    response = server.http.post("/datasets", **sent)
    assert response.status_code == 201
    dataset = ok(server.http.get(response.headers["location"]))
    assert dataset == response.json()
    assert dataset["rows"] == 4
    columns = [(c["name"], c["type"], c["missing"]) for c in dataset["columns"]]
    assert columns == [("a", "number", 1), ("b", "category", 0)]
    assert ok(server.http.get(f"/datasets/{dataset['id']}/rows"))["rows"] == RECORDS


@pytest.mark.parametrize(
    ("sent", "remedy"),
    [
        ({"content": CSV.replace(b"\n", b""), "headers": AS_CURL_SENDS}, "--data-binary"),
        ({}, "no body"),
        ({"files": {"file": CSV}, "data": {"separator": ";"}}, "in the query"),
        ({"content": CSV, "params": {"seperator": ";"}}, "seperator"),
        ({"content": CSV, "headers": {"content-type": "multipart/form-data"}}, "boundary"),
    ],
)
def test_a_mistaken_upload_is_told_the_remedy(server, sent, remedy):
    assert remedy in problem(server.http.post("/datasets", **sent), 422)


def test_read_options_come_from_the_query(server):
    id = server.upload(b"zip,n\n1,5\n2,6\n1,7\n", types="zip:category")
    assert ok(server.http.get(f"/datasets/{id}"))["columns"][0]["type"] == "category"


def test_lists_and_rows_are_paged(server):
    older, newer = server.upload(CSV), server.upload(CSV)
    first = ok(server.http.get("/datasets", params={"limit": 1}))
    second = ok(server.http.get("/datasets", params={"limit": 1, "offset": 1}))
    assert [d["id"] for d in first["datasets"] + second["datasets"]] == [newer, older]
    page = ok(server.http.get(f"/datasets/{older}/rows", params={"offset": 1, "limit": 2}))
    assert (page["rows"], page["total"]) == (RECORDS[1:3], 4)


def test_a_delete_frees_the_file(server):
    before = server.files("datasets")
    id = server.upload(CSV)
    assert server.files("datasets") != before
    ok(server.http.delete(f"/datasets/{id}"))
    assert server.files("datasets") == before
    assert id in problem(server.http.get(f"/datasets/{id}"), 404)
