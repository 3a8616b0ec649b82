import io
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress
from functools import partial

import pandas as pd
import pytest
from typer.testing import CliRunner

from fewdim_service.cli import app
from tests.support.processes import PATIENCE, until
from tests.support.samples import ENDLESS, parts

COMMAND = [sys.executable, "-m", "fewdim_service"]
FIXED = ["--components", "3", "--network", "linear"]
ODD_LABEL, FORMULA = "[/bold] :smile: \x1b[2J", "=1+1"


@pytest.fixture
def fewdim(server, tmp_path, monkeypatch):
    """Runs a command in a folder with parts.csv and new.csv, and checks its exit code."""
    monkeypatch.chdir(tmp_path)
    parts().drop(columns="grade").to_csv("parts.csv", index=False)
    parts(30, seed=1).to_csv("new.csv", index=False)

    def run(*arguments, code=0, url=server.url, input=None):
        result = CliRunner().invoke(
            app, arguments, input=input, env={"FEWDIM_URL": url}, catch_exceptions=False
        )
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in arguments and not code else result

    return run


def frame_of(result):
    return pd.read_csv(io.StringIO(result.stdout))


@pytest.mark.slow
def test_from_a_file_to_predictions_and_back_to_nothing(fewdim):
    report = fewdim("fit", "parts.csv", "--target", "size", *FIXED).stdout
    assert "parts-size@1" in report
    assert "rmse" in report
    answers = frame_of(fewdim("predict", "parts-size", "new.csv", "--keep", "size"))
    assert list(answers) == ["size", "prediction", "low", "high", "unusual"]
    assert answers["size"].corr(answers["prediction"]) > 0.9
    assert fewdim("evaluate", "parts-size", "new.csv", "--json")["r2"] > 0.8
    assert "on 30 rows" in fewdim("evaluate", "parts-size", "new.csv").stdout

    fewdim("models", "alias", "parts-size", "live")
    model = fewdim("models", "show", "parts-size@live", "--json")
    assert f"{model['metrics']['test']['rmse']:.4g}" in fewdim("models", "list").stdout
    assert "parts.csv" in fewdim("datasets", "show", model["dataset"]).stdout
    assert "succeeded" in fewdim("jobs", "show", model["job"]).stdout
    fewdim("models", "alias", "parts-size", "live", "--remove")
    for kind, id in {
        "datasets": model["dataset"],
        "jobs": model["job"],
        "models": model["ref"],
    }.items():
        assert id in fewdim(kind, "list").stdout
        fewdim(kind, "delete", id)
        assert id not in fewdim(kind, "list").stdout
        fewdim(kind, "show", id, code=1)


@pytest.mark.slow
def test_options_go_over_a_spec_file(fewdim, parts_dataset, tmp_path):
    spec = {"name": "cli", "target": "size", "seed": 1, "reducer": "ica", "network": "linear"}
    (tmp_path / "spec.json").write_text(json.dumps(spec))
    options = [
        "--spec",
        "spec.json",
        "--seed",
        "2",
        "--components",
        "2",
        "--set",
        "network.ridge=3",
    ]
    job = fewdim("fit", parts_dataset, *options, "--no-wait").stdout.strip()
    assert fewdim("jobs", "wait", job, "--json")["request"] == spec | {
        "dataset": parts_dataset,
        "seed": 2,
        "reducer": {"type": "ica", "components": 2},
        "network": {"type": "linear", "ridge": 3},
    }


def test_a_sweep_names_its_best_cell(fewdim):
    grid = ["--components", "1,4", "--networks", "linear", "--repeats", "2"]
    assert "Best: pca 4 + linear" in fewdim("sweep", "parts.csv", "-t", "size", *grid).stdout


@pytest.mark.slow
def test_a_model_file_needs_no_server(fewdim, size_model, silent_url):
    fewdim("models", "download", size_model, "-o", "m.joblib")
    rows = parts(30, seed=1).assign(a=-1).to_csv(index=False, sep=";", decimal=",")
    for command in (["predict", "--level", "0.5"], ["transform"], ["check"], ["evaluate"]):
        command += ["--read", "missing=-1", "--json"]
        local = fewdim(*command, "m.joblib", "-", input=rows, url=silent_url)
        assert local | {"model": size_model} == fewdim(*command, size_model, "-", input=rows)
    assert local["drift"][0]["missing"] == 1
    fewdim("predict", "m.joblib", "new.csv", "-o", "out.parquet", url=silent_url)
    assert len(pd.read_parquet("out.parquet")) == 30
    assert "pca 3 + linear" in fewdim("models", "show", "m.joblib", url=silent_url).stdout


def test_users_text_stays_text(fewdim):
    table = parts().drop(columns="size").rename(columns={"a": "[red]a"})
    table.replace({"ok": ODD_LABEL, "bad": FORMULA}).to_parquet("odd.pq")
    assert "[red]a" in fewdim("fit", "odd.pq", "-t", "grade", *FIXED).stdout
    assert set(frame_of(fewdim("predict", "odd-grade", "odd.pq"))["prediction"]) == {
        ODD_LABEL,
        f"'{FORMULA}",
    }
    assert "[/b]" in fewdim("fit", "odd.pq", "-t", "[/b]", code=1).stderr


@pytest.mark.slow
def test_a_terminal_gets_a_bar_and_a_table(fewdim, server):
    pty = pytest.importorskip("pty")

    def screen(*arguments):
        ours, theirs = pty.openpty()
        environment = os.environ | {"FEWDIM_URL": server.url, "TERM": "xterm", "COLUMNS": "200"}
        with subprocess.Popen(
            [*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=environment
        ):
            os.close(theirs)
            shown = b""
            with suppress(OSError), os.fdopen(ours, "rb", buffering=0) as terminal:
                while chunk := terminal.read(4096):
                    shown += chunk
        return shown.decode()

    parts().replace({"ok": ODD_LABEL}).to_csv("shown.csv", index=False)
    assert "━" in screen("fit", "shown.csv", "-t", "grade", *FIXED)
    table = screen("predict", "shown-grade", "new.csv")
    assert r"probability_[/bold] :smile: \x1b[2J" in table
    assert "The first 20 of 30 rows" in table


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["fit", "absent.csv", "-t", "size"], 1, "absent.csv: No such file"),
        (["fit", "parts.csv", "-t", "sise"], 1, "'sise'"),
        (["fit", "parts.csv", "-t", "size", "--set", "efort=quick"], 1, "'efort'"),
        (["fit", "parts.csv", "-t", "size", "--read", "sep=;"], 1, "separator"),
        (["fit", "parts.csv", "-t", "size", "--spec", "new.csv"], 1, "not valid JSON"),
        (["fit", "parts.csv", "-t", "size", "--set", "quick"], 2, "NAME=VALUE"),
        (["predict", "nobody", "new.csv"], 1, "no model named 'nobody'"),
        (["predict", "./parts.csv", "new.csv"], 1, "model"),
        (["predict", "size", "new.csv", "-o", "new.csv"], 1, "would replace"),
        (["predict", "size", "new.csv", "-o", "out.xlsx"], 1, ".parquet"),
        (["predict", "size", "new.csv", "--keep", "serial"], 1, "'serial'"),
        (["predict", "size", "new.csv", "--level", "95"], 2, "0.95"),
    ],
)
def test_a_failure_names_its_cause(fewdim, size_model, arguments, code, cause):
    result = fewdim(*arguments, code=code)
    assert cause in result.stderr
    assert not result.stdout


def test_no_server_and_no_key_are_explained(fewdim, silent_url, strict_server):
    assert "fewdim serve" in fewdim("fit", "parts.csv", url=silent_url, code=3).stderr
    assert "FEWDIM_API_KEY" in fewdim("jobs", "list", url=strict_server.url, code=1).stderr


@pytest.mark.slow
def test_ctrl_c_cancels_the_fit(fewdim, server, tmp_path):
    def running():
        jobs = fewdim("jobs", "list", "--status", "running", "--json")
        return [job["id"] for job in jobs if job["request"].get("name") == "cli-endless"]

    (tmp_path / "spec.json").write_text(json.dumps({"name": "cli-endless", **ENDLESS}))
    fit = ["fit", "parts.csv", "-t", "size", "--spec", "spec.json", "--url", server.url]
    # A test run in the background inherits a SIGINT that is ignored.
    heeding = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*COMMAND, *fit], preexec_fn=heeding) as process:
        [job] = until(running)
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE) == 130
    assert "was cancelled" in fewdim("jobs", "wait", job, code=1).stderr


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [["--help"], ["serve", "--help"]])
def test_help_imports_no_numerics(arguments):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "pyarrow", "httpx", "pydantic_settings"}
    assert not imported & {"fastapi", "sqlalchemy"}
