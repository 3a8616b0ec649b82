"""Which code is running."""

from functools import cache
from hashlib import sha256
from pathlib import Path

import fewdim


@cache
def build_id() -> str:
    """It changes with any change to the source, so nobody has to remember to change it."""
    digest = sha256()
    for package in (Path(fewdim.__file__).parent, Path(__file__).parents[1]):
        for source in sorted(package.rglob("*.py")):
            digest.update(source.read_bytes())
    return digest.hexdigest()[:12]
