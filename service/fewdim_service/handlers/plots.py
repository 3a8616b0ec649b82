"""Plots of data sets, models and sweeps, drawn in a side process."""

import asyncio
from collections.abc import Callable
from typing import Any

import sqlalchemy as sa
from cachetools import LRUCache

from fewdim.errors import InputError
from fewdim.plots.kinds import KINDS, Format, TableView, available
from fewdim_service.errors import NotFoundError
from fewdim_service.processes import Pool
from fewdim_service.schemas import Gallery, Plot
from fewdim_service.serving.cache import Version, load_version
from fewdim_service.store import datasets, jobs, models
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files

_CACHE_BYTES = 2**24


class Plots:
    def __init__(self, database: Database, files: Files, pool: Pool) -> None:
        self._database = database
        self._files = files
        self._pool = pool
        # What a plot shows never changes, so none goes stale.
        self._drawn = LRUCache[tuple[str, ...], bytes](
            _CACHE_BYTES, lambda picture: min(len(picture), _CACHE_BYTES)
        )
        # A report asks for all its plots at once, and must leave a process free for uploads.
        self._drawing = asyncio.Lock()

    async def gallery(self, ref: str) -> Gallery:
        version, kinds, _ = await self._database.fetch(_drawable, ref)
        folder = f"/models/{version.ref}/plots"
        plots = [
            Plot(kind=k, title=KINDS[k].title, svg=f"{folder}/{k}.svg", png=f"{folder}/{k}.png")
            for k in kinds
        ]
        return Gallery(model=version.ref, plots=plots)

    async def of_model(
        self, ref: str, kind: str, format: Format, dataset: str | None = None
    ) -> bytes:
        """A plot of rows shows those of `dataset`, by default the training rows."""
        version, kinds, table = await self._database.fetch(_drawable, ref, dataset)
        needs_table = kind in KINDS and KINDS[kind].needs_table
        if kind not in kinds:
            why = ", since its data set has been deleted" if needs_table and not table else ""
            raise NotFoundError(
                f"The model {version.ref} has no plot {kind!r}{why}. It has {', '.join(kinds)}."
            )
        subject = (self._files, version, table if needs_table else None, kind, format)
        return await self._draw((version.file, dataset or "", kind, format), _model_plot, *subject)

    async def of_sweep(self, id: str, format: Format) -> bytes:
        job = await self._database.fetch(jobs.get_succeeded, id)
        if job.kind != "sweep":
            raise InputError(f"Only a sweep has a plot of its own, and this job is a {job.kind}.")
        return await self._draw((job.id, format), _sweep_plot, job.result, format)

    async def of_dataset(
        self, id: str, format: Format, colour: str | None, view: TableView | None
    ) -> bytes:
        file = (await self._database.fetch(datasets.get, id)).file
        key = (file, format, colour or "", view or "")
        return await self._draw(key, _table_plot, self._files, file, format, colour, view)

    async def _draw(self, key: tuple[str, ...], draw: Callable[..., bytes], *args: object) -> bytes:
        if picture := self._drawn.get(key):
            return picture
        async with self._drawing:
            if not (picture := self._drawn.get(key)):
                picture = self._drawn[key] = await self._pool.run(draw, *args)
            return picture


def _drawable(
    db: sa.Connection, ref: str, dataset: str | None = None
) -> tuple[Version, list[str], str | None]:
    """The version, the kinds that can be drawn, and its table's file if that is still there."""
    model = models.get(db, ref, described=True)
    found = datasets.get(db, dataset) if dataset else datasets.find(db, model.dataset or "")
    table = found.file if found else None
    kinds = available(model.description, model.metrics)
    return Version.of(model), [k for k in kinds if table or not KINDS[k].needs_table], table


def _model_plot(files: Files, version: Version, key: str | None, kind: str, format: str) -> bytes:
    from fewdim.plots.render import model_plot
    from fewdim.tables.table import Table

    table = None
    if key:
        with files.reading(key) as path:
            table = Table.load(path)
    return model_plot(load_version(files, version), kind, format, table)


def _table_plot(
    files: Files, key: str, format: str, colour: str | None, view: TableView | None
) -> bytes:
    from fewdim.plots.table import table_plot
    from fewdim.tables.table import Table

    with files.reading(key) as path:
        return table_plot(Table.load(path), format, colour, view)


def _sweep_plot(result: dict[str, Any], format: str) -> bytes:
    from fewdim.plots.render import sweep_plot

    return sweep_plot(result, format)
