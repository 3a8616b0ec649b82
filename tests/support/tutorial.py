"""Runs the monitoring tutorial's own code, for its test and for its benchmark."""

import os
import re
import subprocess
import sys
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs/monitoring-tutorial.md"


def run_tutorial(server, folder):
    """`folder` holds AirQualityUCI.csv. Returns its lines, and the old and new RMSE."""
    code = "\n".join(
        re.findall(r"^```python\n(.*?)^```", PAGE.read_text(), re.DOTALL | re.MULTILINE)
    )
    run = subprocess.run(
        [sys.executable, "-c", f"{code}\nprint(old, new)"],
        cwd=folder,
        env=os.environ | {"FEWDIM_URL": server.url, "no_proxy": "*"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, f"{run.stdout}\n{run.stderr[-3000:]}"
    *printed, errors = run.stdout.splitlines()
    return printed, *map(float, errors.split())
