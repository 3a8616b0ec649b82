import re
from pathlib import Path

from fewdim_service.settings import Settings


def test_the_docs_list_every_setting():
    page = (Path(__file__).parents[2] / "docs/deployment.md").read_text()
    listed = re.findall(r"^\| `FEWDIM_(\w+)` \|", page, re.MULTILINE)
    assert sorted(listed) == sorted(name.upper() for name in Settings.model_fields)
