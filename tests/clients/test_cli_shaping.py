"""The commands that derive data sets."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fewdim_service.cli import app
from tests.support.processes import ok
from tests.support.spectra import as_text, samples
from tests.tables.helpers import lines

FIXED = ["--components", "2", "--network", "linear", "--set", "preprocess=[]"]


@pytest.fixture
def fewdim(server, tmp_path, monkeypatch):
    """Runs a command beside a folder of spectra and their lab sheet."""
    monkeypatch.chdir(tmp_path)
    Path("scans").mkdir()
    for name, (_, values) in samples().items():
        Path(f"scans/{name}.csv").write_text(as_text(values))
    results = [(name, fat, 90 - fat) for name, (fat, _) in samples().items()]
    Path("lab.csv").write_text(lines([("sample", "fat", "water"), *results]))

    def run(*arguments, code=0):
        result = CliRunner().invoke(
            app, [*arguments, "--json"], env={"FEWDIM_URL": server.url}, catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return result.output if code else json.loads(result.stdout)

    return run


@pytest.mark.slow
def test_one_command_fits_on_spectra_and_not_on_the_labs_other_results(fewdim, server):
    model = fewdim("fit", "scans", "--join", "lab.csv", "--on", "sample", "-t", "fat", *FIXED)
    assert all(column["name"].isdigit() for column in model["inputs"])
    download = ["models", "download", model["ref"], "-o", "fat.joblib"]
    assert CliRunner().invoke(app, [*download, "--url", server.url]).exit_code == 0
    for source in (model["ref"], "fat.joblib"):
        rows = fewdim("predict", source, "scans", "--keep", "sample")["rows"]
        expected = {name: fat for name, (fat, _) in samples().items()}
        assert {r["sample"]: r["prediction"] for r in rows} == pytest.approx(expected, abs=0.3)


@pytest.mark.slow
def test_each_derivation_takes_files_or_ids(fewdim):
    two = fewdim("datasets", "upload", "scans/S001.csv", "scans/S000.csv")
    assert fewdim("datasets", "append", two["id"], "scans")["rows"] == 42
    joined = fewdim("datasets", "join", two["id"], "lab.csv", "--on", "sample")
    assert (joined["parents"][0], joined["column_count"]) == (two["id"], 43)
    turned = fewdim("datasets", "reread", joined["parents"][1], "--read", "transpose=true")
    assert turned["rows"] == 2
    Path("long.csv").write_text("site,tag,value\nA,pH,7\nA,O2,9\nB,pH,6\n")
    names = ["--index", "site", "--columns", "tag", "--values", "value"]
    wide = fewdim("datasets", "pivot", "long.csv", *names)
    assert [column["name"] for column in wide["columns"]] == ["site", "pH", "O2"]


def test_a_refused_command_leaves_no_data_set(fewdim, server):
    before = ok(server.http.get("/datasets"))["total"]
    join = ["fit", "scans", "--join", "lab.csv"]
    assert "--on" in fewdim(*join, "-t", "fat", code=2)
    assert "no such column" in fewdim(*join, "--on", "lot", "-t", "fat", code=1)
    assert "'protein'" in fewdim(*join, "--on", "sample", "-t", "protein", code=1)
    assert ok(server.http.get("/datasets"))["total"] == before
