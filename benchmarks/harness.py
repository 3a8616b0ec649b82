"""What every benchmark needs: peers' environments, pinned processes and tables of results."""

import io
import json
import os
import subprocess
import sys
import tarfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

PEERS = Path(__file__).parent / "peers"
FIRST_RELEASE = "5168482"
OURS = Path(sys.executable)
UV = OURS.with_name("uv")
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
NO_TELEMETRY = {"ORT_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}


def peer_python(name: str) -> Path:
    """The interpreter of an environment that holds just the packages in peers/NAME.txt."""
    folder, wanted = PEERS.parent / ".envs" / name, PEERS / f"{name}.txt"
    python, stamp = folder / "bin" / "python", folder / "installed.txt"
    if not stamp.exists() or stamp.read_text() != wanted.read_text():
        subprocess.run([UV, "venv", "--quiet", "--clear", "--python", OURS, folder], check=True)
        subprocess.run([UV, "pip", "install", "-q", "--python", python, "-r", wanted], check=True)
        stamp.write_text(wanted.read_text())
    return python


def first_release() -> Path:
    """A folder with the source of the first release, taken from this repository's history."""
    folder = PEERS.parent / ".envs" / FIRST_RELEASE
    if not folder.exists():
        archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=PEERS.parents[1])
        tarfile.open(fileobj=io.BytesIO(archive)).extractall(folder, filter="data")  # noqa: SIM115
    return folder


def on_core(index: int) -> list[str]:
    return ["taskset", "--cpu-list", str(sorted(os.sched_getaffinity(0))[index])]


def report_of(*command: Any, **variables: str) -> Any:
    """The JSON on the last line that a command prints."""
    environment = os.environ | NO_TELEMETRY | variables
    output = subprocess.check_output(list(map(str, command)), env=environment, text=True)
    return json.loads(output.splitlines()[-1])


def seconds(work: Callable[[], Any], repeats: int = 1) -> float:
    """The median."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times)


def heading(*names: str) -> None:
    print(f"\n| {' | '.join(names)} |\n|{'---|' * len(names)}", flush=True)


def row(*cells: Any) -> None:
    shown = [
        cell if not isinstance(cell, float) else f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"
        for cell in cells
    ]
    print(f"| {' | '.join(map(str, shown))} |", flush=True)
