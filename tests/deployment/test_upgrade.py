"""A data folder that the first release left in the middle of a search."""

import shutil
from pathlib import Path

from tests.support.processes import ok, problem, until
from tests.support.samples import ROWS, parts

SAMPLE = Path(__file__).with_name("formats") / "1-search-in-flight.zip"


def test_jobs_in_flight_start_again_and_old_reports_are_brought_up_to_date(start_server, tmp_path):
    shutil.unpack_archive(SAMPLE, tmp_path / "data")
    assert list((tmp_path / "data/files/scratch").glob("*/*")), "Some trials had finished."
    server = start_server()
    listed = ok(server.http.get("/jobs"))["jobs"]
    sweep, scoring, search, old_scoring, old_sweep, _ = (server.wait(job["id"]) for job in listed)
    assert [job["status"] for job in (sweep, scoring, search)] == ["succeeded"] * 3
    assert scoring["result"]["columns"][0] == "tag"

    fresh = server.run(**search["request"])
    assert search["result"]["leaderboard"] == fresh["result"]["leaderboard"]
    resumed, again = (server.predict(job["model"], ROWS) for job in (search, fresh))
    assert resumed | {"model": "searched@2"} == again
    until(lambda: not server.files("scratch"))

    dataset = ok(server.http.get(f"/datasets/{search['request']['dataset']}"))
    for report in (dataset, old_sweep["result"], ok(server.http.get("/models/linear"))):
        assert [finding["message"] for finding in report["findings"]] == report["notes"]
    assert {warning["code"] for warning in old_scoring["result"]["warnings"]} == {"note"}
    assert ok(server.http.get("/models/linear/metrics"))["test"]["task"] == "regression"
    assert (
        'job_seconds_count{kind="sweep",status="succeeded"} 2' in server.http.get("/metrics").text
    )

    # linear@2 was recalibrated from linear@1, so the two count as one fit.
    labelled = parts(20, seed=2).to_csv(index=False)
    ok(server.http.post("/models/linear@1/recalibrate", content=labelled))
    server.fit(**listed[-1]["request"])
    problem(server.http.post("/models/linear@2/recalibrate", content=labelled), 409)
