"""Data sets: upload, derive, look at, delete."""

import asyncio
from collections.abc import AsyncIterable
from functools import partial
from pathlib import Path
from typing import Any

from fewdim.tables.derivations import Derivation
from fewdim.tables.options import ReadOptions
from fewdim_service.handlers import offloaded
from fewdim_service.processes import Pool
from fewdim_service.schemas import Dataset, DatasetBrief, DatasetPage, Paging, RowPage
from fewdim_service.settings import Settings
from fewdim_service.store import clearing, datasets
from fewdim_service.store.database import Database, Record
from fewdim_service.store.files import Files

_WRITE_BYTES = 1 << 22
_PAGE_CELLS = 200_000


class Datasets:
    def __init__(self, settings: Settings, database: Database, files: Files, pool: Pool) -> None:
        self._limits = settings.table_limits
        self._database = database
        self._files = files
        self._pool = pool

    async def create(
        self, chunks: AsyncIterable[bytes], options: ReadOptions, name: str | None = None
    ) -> Dataset:
        with self._files.spool.temporary() as upload:
            await _spool(chunks, upload)
            async with clearing.reserved_key(self._database, "datasets", ".parquet") as key:
                description = await self._pool.run(
                    offloaded.ingest, self._files, upload, key, options, self._limits, name or ""
                )
                dataset = await self._database.commit(datasets.add, name, key, description)
        return _described(dataset)

    async def derive(self, id: str, request: Derivation) -> Dataset:
        """The new data set is whole in itself, so its parents may be deleted."""
        parents = [await self._database.fetch(datasets.get, each) for each in (id, *request.others)]
        sources, name = [parent.file for parent in parents], request.name or parents[0].name
        async with clearing.reserved_key(self._database, "datasets", ".parquet") as key:
            description = await self._pool.run(
                offloaded.derive, self._files, sources, key, request, self._limits
            )
            description["parents"] = [parent.id for parent in parents]
            description["derivation"] = request.model_dump(exclude_unset=True)
            dataset = await self._database.commit(datasets.add, name, key, description)
        return _described(dataset)

    async def get(self, id: str) -> Dataset:
        return _described(await self._database.fetch(datasets.get, id, described=True))

    async def exists(self, id: str) -> bool:
        return bool(await self._database.fetch(datasets.find, id))

    async def page(self, paging: Paging) -> DatasetPage:
        found, total = await self._database.fetch(datasets.newest, paging.offset, paging.limit)
        briefs = [DatasetBrief(**_facts(dataset)) for dataset in found]
        return DatasetPage(datasets=briefs, total=total, offset=paging.offset, limit=paging.limit)

    async def rows(self, id: str, paging: Paging) -> RowPage:
        """A very wide table gives shorter pages; the reply's `limit` says so."""
        dataset = await self._database.fetch(datasets.get, id)
        limit = min(paging.limit, max(1, _PAGE_CELLS // dataset.column_count))
        rows = await self._pool.run(
            offloaded.read_page, self._files, dataset.file, paging.offset, limit
        )
        return RowPage(rows=rows, total=dataset.rows, offset=paging.offset, limit=limit)

    async def as_rows(self, id: str) -> offloaded.Rows:
        """For the handlers that take labelled rows."""
        dataset = await self._database.fetch(datasets.get, id)
        return partial(offloaded.stored_rows, self._files, dataset.file)

    async def delete(self, id: str) -> None:
        await clearing.delete(self._database, self._files, datasets.delete, id)


async def _spool(chunks: AsyncIterable[bytes], path: Path) -> None:
    """The disk may stall, so a thread writes; each hand-over costs, so chunks go in bulk."""
    with path.open("wb") as file:
        waiting, size = [], 0
        async for chunk in chunks:
            waiting.append(chunk)
            if (size := size + len(chunk)) >= _WRITE_BYTES:
                await asyncio.to_thread(file.writelines, waiting)
                waiting, size = [], 0
        await asyncio.to_thread(file.writelines, waiting)


def _facts(dataset: Record) -> dict[str, Any]:
    return {name: getattr(dataset, name) for name in DatasetBrief.model_fields}


def _described(dataset: Record) -> Dataset:
    return Dataset(**dataset.description | _facts(dataset))
