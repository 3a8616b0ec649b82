"""The code in the manual runs as it is written, but for the server's address."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fewdim.spec import FitSpec
from tests.library.made import wandering
from tests.support.processes import PATIENCE
from tests.support.programs import require
from tests.support.spectra import AXIS, as_jcamp, as_text, samples, spectrum
from tests.tables.helpers import lines

ROOT = Path(__file__).parents[2]
RECIPES = ROOT / "docs/recipes.md"
pytestmark = pytest.mark.slow

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README.md", ['"status":"succeeded"', '"predictions":["A","A"]', "probability_C"]),
        ("docs/tutorial.md", ["Best: pca", "tumour@2 on 119 rows", '"predictions":["malignant"']),
        ("docs/questions.md", ['"row":121', "assay@2", "total_phenols", "difference"]),
        ("docs/clients.md", ["alcohol@2: regression", '{"predictions":[']),
    ],
)
def test_the_code_runs(server, tmp_path, page, printed):
    require("curl")
    output = run_blocks((ROOT / page).read_text(), server, tmp_path)
    assert [text for text in printed if text not in output] == []


def test_the_recipe_for_spectra_and_a_lab_sheet(server, tmp_path):
    known, shifted = samples(), AXIS + 0.4
    for folder in ("spectra", "new"):
        (tmp_path / folder).mkdir()
    for name, (_, values) in known.items():
        (tmp_path / f"spectra/{name}.jdx").write_text(as_jcamp(values))
    results = [(name, fat, 75 - fat) for name, (fat, _) in reversed(known.items())]
    (tmp_path / "lab.csv").write_text(lines([("sample", "fat", "water"), *results[1:]]))
    (tmp_path / "new/X1.txt").write_text(as_text(spectrum(6, axis=shifted), shifted))
    (tmp_path / "new/X2.jdx").write_text(as_jcamp(spectrum(17)))
    output = run_blocks(recipe("A folder of spectra"), server, tmp_path)
    predicted = map(float, re.findall(r'^(?:"X\d",|0 +)([\d.]+)', output, re.MULTILINE))
    assert list(predicted) == pytest.approx([6, 17, known["S000"][0]], abs=0.3)


def test_the_recipe_for_a_historian_and_lab_results(server, tmp_path):
    """The purity follows the flow of twenty minutes before, and the heat of now."""
    random, steps = np.random.default_rng(0), 900
    second = np.timedelta64(1, "s")
    times = np.datetime64("2024-03-01T00:05:00") + np.arange(steps) * 300 * second
    flow, heat = random.normal((50, 180), 2, (steps, 2)).round(2).T
    purity = 97 + 0.3 * (np.roll(flow, 4) - 50) - 0.2 * (heat - 180)
    readings = [
        (time - random.integers(0, 299) * second, tag, value)
        for time, *values in zip(times, flow, heat, strict=True)
        for tag, value in zip(("flow", "heat"), values, strict=True)
    ]
    for name, part in (("historian", readings[:-200]), ("today", readings[-200:])):
        (tmp_path / f"{name}.csv").write_text(lines([("time", "tag", "value"), *part]))
    results = zip(times[6:-100:6] + 120 * second, purity[6:-100:6].round(3), strict=True)
    (tmp_path / "results.csv").write_text(lines([("time", "purity"), *results]))
    output = run_blocks(recipe("A historian export"), server, tmp_path)
    assert float(output.splitlines()[-1].split()[1]) == pytest.approx(purity[-1], abs=0.05)


def test_the_page_on_monitoring(start_server, tmp_path):
    """The purity follows u1 after seven rows. It is 2 higher in the rows that come later."""
    rows = wandering(520, 3, 0, memory=0.7).add_prefix("u")
    rows["purity"] = 90 + rows["u1"].shift(7) + np.random.default_rng(1).normal(0, 0.1, 520)
    later = (
        rows[300:].eval("purity = purity + 2").assign(sample=lambda t: "S" + t.index.astype(str))
    )
    files = {"history": rows[:300], "normal": rows[:300].drop(columns="purity")}
    files |= {
        "today": later[:120].drop(columns="purity"),
        "lab": later[20:120][["sample", "purity"]],
    }
    for name, table in (files | {"fresh": later[:30], "second": later[120:]}).items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)
    output = run_blocks((ROOT / "docs/monitoring.md").read_text(), start_server(), tmp_path)
    printed = ["100 of 100 labels", "Saved purity-b@1", "'column': 'u1', 'delay': 7"]
    assert [each for each in printed if each not in output] == []


def test_the_recipes_bodies_are_valid():
    bodies = re.findall(r"^```json\n(.*?)^```", RECIPES.read_text(), re.DOTALL | re.MULTILINE)
    assert [FitSpec.model_validate_json(body) for body in bodies]


def recipe(title):
    return next(part for part in RECIPES.read_text().split("\n## ") if part.startswith(title))


def run_blocks(text, server, tmp_path):
    """Returns what the code printed."""
    bin_folder = Path(sys.executable).parent
    (tmp_path / ".venv").symlink_to(bin_folder.parent)
    (tmp_path / "docs").mkdir()
    shutil.copy(ROOT / "docs/wine.csv", tmp_path / "docs")
    (tmp_path / ".curlrc").write_text("fail-with-body\n")
    environment = os.environ | {
        "PATH": f"{bin_folder}{os.pathsep}{os.environ['PATH']}",
        "FEWDIM_URL": server.url,
        "CURL_HOME": str(tmp_path),
        "no_proxy": "*",
    }
    output = ""
    for language, code in BLOCK.findall(text):
        if code.startswith("scripts/"):  # One has started the server, and the other runs this test.
            continue
        code = code.replace("127.0.0.1:8000", server.url.removeprefix("http://"))
        assert ":8000" not in code
        command = ["sh", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
        run = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=PATIENCE
        )
        assert run.returncode == 0, f"{code}\n{run.stdout[-2000:]}\n{run.stderr[-2000:]}"
        output += run.stdout
    return output
