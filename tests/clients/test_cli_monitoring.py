"""The commands that check rows, keep a log, and bring a model up to date."""

import io
import json

import pandas as pd
import pytest
from typer.testing import CliRunner

from fewdim_service.cli import app
from tests.library.made import plant
from tests.support.samples import INPUTS, SIZE, parts


@pytest.fixture
def fewdim(server, tmp_path, monkeypatch):
    """Runs a command in an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, code=0):
        result = CliRunner().invoke(
            app, arguments, env={"FEWDIM_URL": server.url}, catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in arguments else result

    return run


@pytest.mark.slow
def test_a_monitor_names_a_faulty_sensor_on_the_server_and_from_its_file(fewdim):
    plant(600).to_csv("normal.csv", index=False)
    later = plant(60, seed=1)
    later.loc[30:, "t3"] += 10 * later["t3"].std()
    later.to_csv("later.csv", index=False)
    report = fewdim("fit", "normal.csv", "--name", "cli-plant", "--set", "lags=auto").stdout
    assert "monitor of 8 columns" in report

    arguments = ("later.csv", "--false-alarms", "0.0001", "--top", "1")
    served = fewdim("check", "cli-plant", *arguments)
    checked = pd.read_csv(io.StringIO(served.stdout))
    assert checked["unusual"].tolist() == [False] * 30 + [True] * 30
    assert set(checked["column_1"][30:]) == {"t3"}
    assert "30 of 60" in served.stderr

    fewdim("models", "download", "cli-plant", "--output", "plant.joblib")
    assert fewdim("check", "plant.joblib", *arguments).stdout == served.stdout
    assert "t3" in fewdim("evaluate", "plant.joblib", "later.csv").stdout
    assert ".svg" in fewdim("check", "plant.joblib", "later.csv", "--plot", "a.pdf", code=1).stderr
    fewdim("check", "cli-plant", "later.csv", "--false-alarms", "2", code=1)


@pytest.mark.slow
def test_from_a_log_and_its_labels_to_a_promoted_refit(fewdim, server):
    server.fit(name="cli-live", dataset=server.upload(parts(60)), **SIZE | {"reducer": "none"})
    fewdim("models", "alias", "cli-live", "live")
    later = parts(120, seed=1)
    later["size"] += 4 * later["c"]
    later[["tag", *INPUTS]].to_csv("later.csv", index=False)
    pd.concat([later, parts(1, seed=9)])[["tag", "size"]].to_csv("lab.csv", index=False)

    fewdim("status", "cli-live", code=1)
    assert "7 days" in fewdim("log", "start", "cli-live", "--key", "tag", "--keep-days", "7").stdout
    assert "0 rows" in fewdim("status", "cli-live").stdout
    fewdim("predict", "cli-live@live", "later.csv")
    added = fewdim("label", "cli-live", "lab.csv")
    assert "120 of 121" in added.stdout
    assert "row 120" in added.stderr
    assert fewdim("log", "show", "cli-live", "--json")["labels"] == 121

    fewdim("log", "download", "cli-live", "--output", "log.csv")
    log = pd.read_csv("log.csv")
    rmse = ((log["prediction"] - log["actual_size"]) ** 2).mean() ** 0.5
    assert f"{rmse:.4g}" in fewdim("status", "cli-live", "--period", "month").stdout
    assert fewdim("status", "cli-live", "--since", "2999-01-01", "--json")["rows"] == 0

    assert "cli-live@2" in fewdim("refit", "cli-live@live", "--promote", "live").stdout
    assert fewdim("models", "show", "cli-live@live", "--json")["ref"] == "cli-live@2"
    fewdim("log", "delete", "cli-live")
    fewdim("log", "show", "cli-live", code=1)


@pytest.mark.slow
def test_a_few_rows_recalibrate_and_are_too_few_to_promote_a_refit(fewdim, size_model, grade_model):
    few = parts(40, seed=1)
    few.assign(size=few["size"] + 3).to_csv("few.csv", index=False)
    moved = fewdim("recalibrate", size_model, "few.csv", "--name", "cli-moved", "--json")
    assert (moved["model"], moved["offset"]) == ("cli-moved@1", pytest.approx([3], abs=0.3))
    assert "log_loss" in fewdim("recalibrate", grade_model, "few.csv", "--name", "cli-odds").stdout

    few[:5].to_csv("five.csv", index=False)
    result = fewdim("refit", "cli-moved", "five.csv", "--promote", "live", "--json")
    assert (result["model"], result["promoted"]) == ("cli-moved@2", None)
    assert [each["code"] for each in result["findings"]] == ["not_compared"]
