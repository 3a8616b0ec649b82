"""The report for a reviewer: one HTML file, written in a side process."""

import asyncio
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

import sqlalchemy as sa

from fewdim_service.processes import Pool
from fewdim_service.serving.cache import Version, load_version
from fewdim_service.store import datasets, models
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files

# A table that grows by appending has a long line of parents.
_MAX_SOURCES = 20


class ReviewerReports:
    def __init__(self, database: Database, files: Files, pool: Pool) -> None:
        self._database = database
        self._files = files
        self._pool = pool
        # One is written at a time, which leaves a process free for uploads.
        self._writing = asyncio.Lock()

    async def html(self, ref: str) -> tuple[str, str]:
        """The exact ref, and the report."""
        version, facts, sources = await self._database.fetch(_with_sources, ref)
        async with self._writing:
            return version.ref, await self._pool.run(_write, self._files, version, facts, sources)


def _with_sources(
    db: sa.Connection, ref: str
) -> tuple[Version, dict[str, Any], dict[str, dict[str, Any]]]:
    """The version, its fit's own fields, and by file the data sets behind it that still exist."""
    model = models.get(db, ref)
    sources: dict[str, dict[str, Any]] = {}
    waiting = [model.dataset or ""]
    while waiting and len(sources) < _MAX_SOURCES:
        if not (dataset := datasets.find(db, waiting.pop(0), described=True)):
            continue
        about = dataset.description
        waiting += about.get("parents", [])
        sources[dataset.file] = {
            "name": dataset.name,
            "rows": dataset.rows,
            "columns": dataset.column_count,
            "id": dataset.id,
            "created": datetime.fromtimestamp(dataset.created, UTC),
            "parents": about.get("parents", []),
            "settings": about.get("derivation") or about.get("options"),
        }
    return Version.of(model), {"name": model.name, "dataset": model.dataset}, sources


def _write(
    files: Files, version: Version, request: dict[str, Any], sources: dict[str, dict[str, Any]]
) -> str:
    from fewdim.html.report import Source, render
    from fewdim.tables.storage import read_original

    def checksum(key: str) -> str | None:
        with files.reading(key) as path:
            original = read_original(path)
        return sha256(original.content).hexdigest() if original else None

    known = [Source(sha256=checksum(key), **facts) for key, facts in sources.items()]
    return render(load_version(files, version), version.ref, known, request)
