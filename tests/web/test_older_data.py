"""The pages of what the first release stored."""

import shutil
from pathlib import Path

from fewdim.runtime.upgrade import upgrade_description
from fewdim.wording import against_baseline
from tests.support.processes import ok

STORED = Path(__file__).parents[1] / "deployment/formats/1.zip"


def test_a_model_that_did_not_beat_the_baseline_is_not_said_to():
    stored = {"notes": ["The model is not clearly better than the mean."]}
    assert against_baseline(upgrade_description(stored)["findings"]) == "level"


def test_every_page_opens_and_every_model_answers(start_server, tmp_path):
    shutil.unpack_archive(STORED, tmp_path / "data")
    http = start_server("--no-worker").http
    paths = ["/", "/ui/datasets", "/ui/jobs", "/ui/models"]
    for dataset in ok(http.get("/datasets"))["datasets"]:
        paths.append(f"/ui/datasets/{dataset['id']}")
    for job in ok(http.get("/jobs"))["jobs"]:
        paths += [f"/ui/jobs/{job['id']}", f"/ui/datasets/{dataset['id']}?job={job['id']}"]
    for model in ok(http.get("/models"))["models"]:
        url = f"/ui/models/{model['ref']}"
        paths += [url + tab for tab in ("", "/predict?row=20", "/check", "/live", "/versions")]
        paths += [f"{url}/samples"] if model["target"] else []
    assert {path: reply.text for path in paths if (reply := http.get(path)).is_error} == {}
