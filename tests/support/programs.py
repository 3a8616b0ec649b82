"""Programs from outside Python that some tests need. `.ci/run` installs them all."""

import os
import shutil
from pathlib import Path

import pytest

_TOOLS = Path(__file__).parents[2] / ".tools" / "bin"


def unavailable(reason):
    """Skips the test, except in CI, where every test must run."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(name):
    """The program's path."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [_TOOLS, *debian, os.environ["PATH"], "/usr/sbin"]
    path = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    return path or unavailable(f"{name} is not installed; scripts/install-tools installs it")
