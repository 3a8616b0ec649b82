import re
from pathlib import Path

import psutil

from fewdim_service.settings import Settings, usable_memory
from fewdim_service.store.database import create_engine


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


def test_the_port_that_kubernetes_sets_is_passed_over(monkeypatch):
    monkeypatch.setenv("FEWDIM_PORT", "tcp://127.0.0.1:80")
    assert Settings().port == 8000


def test_timeouts_in_the_database_url_are_kept(tmp_path):
    url = "postgresql://me@127.0.0.1/name?connect_timeout=60"
    query = create_engine(Settings(data_dir=tmp_path, database_url=url)).url.query
    assert (query["connect_timeout"], query["keepalives_idle"]) == ("60", "5")
