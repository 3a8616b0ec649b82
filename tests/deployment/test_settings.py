import re
from pathlib import Path

import psutil

from fewdim_service.settings import Settings, usable_memory


def test_the_docs_list_every_setting():
    page = (Path(__file__).parents[2] / "docs/deployment.md").read_text()
    listed = re.findall(r"^\| `FEWDIM_(\w+)` \|", page, re.MULTILINE)
    assert sorted(listed) == sorted(name.upper() for name in Settings.model_fields)


def test_a_container_with_a_memory_limit_has_no_more_than_that(tmp_path):
    limit, machine = tmp_path / "memory.max", psutil.virtual_memory().total
    assert usable_memory(limit) == machine
    for written, usable in (("max\n", machine), (f"{2**60}\n", machine), ("1048576\n", 2**20)):
        limit.write_text(written)
        assert usable_memory(limit) == usable
