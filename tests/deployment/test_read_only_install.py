"""An unprivileged user with no home, who cannot write where fewdim is installed."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from fewdim import compiled
from tests.support.programs import unavailable
from tests.support.samples import ROWS, SIZE, parts


@pytest.fixture
def data_dir():
    if os.geteuid():
        unavailable("Running as another user needs root")
    if subprocess.run(["test", "-x", sys.executable], user="nobody").returncode:
        pytest.skip("This Python is closed to other users; scripts/check-install runs this test")
    with tempfile.TemporaryDirectory() as folder:
        shutil.chown(folder, "nobody")
        yield Path(folder, "data")


@pytest.mark.unprivileged
def test_it_fits_and_keeps_its_kernels_in_the_data_folder(data_dir, start_server):
    homeless = {"HOME": "/nonexistent", "XDG_CACHE_HOME": "", "NUMBA_CACHE_DIR": ""}
    server = start_server(data_dir=data_dir, user="nobody", environment=homeless)
    network = {"network": {"type": "bpnn", "hidden": [2], "epochs": 5}}
    ref = server.fit(name="unprivileged", dataset=server.upload(parts()), **SIZE | network)
    assert server.predict(ref, ROWS)["predictions"]
    assert server.http.get(f"/models/{ref}/plots/importance.png").is_success
    assert list(data_dir.glob("cache/fewdim/kernels-*/*/*.nbc"))
    assert '"level": "warning"' not in server.log
    assert server.stop() == 0


def test_each_release_has_a_cache_of_its_own(tmp_path, monkeypatch):
    """Even two that have the same version number, as two commits may."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    folders = set()
    for digest in ("one", "another", "one"):
        installed = Path(tempfile.mkdtemp(dir=tmp_path), "fewdim-0.1.0.dist-info")
        installed.mkdir()
        (installed / "METADATA").write_text("Name: fewdim\nVersion: 0.1.0\n")
        (installed / "RECORD").write_text(f"fewdim/runtime/operations.py,sha256={digest},1\n")
        monkeypatch.syspath_prepend(installed.parent)
        folders.add(compiled.cache_folder.__wrapped__())
    assert [folder.parent for folder in folders] == [tmp_path] * 2
