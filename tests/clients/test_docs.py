"""The code in the manual runs as it is written, but for the server's address."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.processes import PATIENCE
from tests.support.programs import require

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow

BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    ("page", "printed"),
    [
        ("README.md", ['"status":"succeeded"', '"predictions":["A","A"]', "probability_C"]),
        ("docs/tutorial.md", ["Best: pca", "tumour@2 on 119 rows", '"predictions":["malignant"']),
        ("docs/clients.md", ["alcohol@2: regression", '{"predictions":[']),
    ],
)
def test_the_code_runs(server, tmp_path, page, printed):
    require("curl")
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
    for language, code in BLOCK.findall((ROOT / page).read_text()):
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
    assert [text for text in printed if text not in output] == []
