"""A model's log of predictions: start and stop it, add labels, ask what it shows."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from itertools import accumulate
from typing import BinaryIO, Literal

import sqlalchemy as sa

from fewdim.errors import InputError
from fewdim.reports.logs import LabelsAdded, Period
from fewdim.tables.derivations import parse_duration
from fewdim_service import telemetry
from fewdim_service.errors import MissingFileError
from fewdim_service.handlers import log_files
from fewdim_service.handlers.log_files import LogFiles
from fewdim_service.handlers.offloaded import Rows
from fewdim_service.processes import Pool
from fewdim_service.schemas import Log, LogRequest, Status, of_model
from fewdim_service.serving.cache import WATCH_SECONDS, ModelCache, Version
from fewdim_service.serving.recorder import FOLDER, Recorder
from fewdim_service.store import clearing, models, prediction_logs
from fewdim_service.store.database import Database, Record
from fewdim_service.store.files import Files

# Of a longer log, the latest files are read. Each is held open, and each row takes memory.
_MOST_FILES, _MOST_ROWS = 400, 10_000_000
_TRIES = 5


class PredictionLogs:
    def __init__(
        self, database: Database, files: Files, pool: Pool, cache: ModelCache, recorder: Recorder
    ) -> None:
        self._database = database
        self._files = files
        self._pool = pool
        self._cache = cache
        self._recorder = recorder

    async def start(self, name: str, request: LogRequest) -> Log:
        """Or change the settings of a log that is running."""
        await self._database.commit(_start, name, request)
        await self._cache.refresh()
        await asyncio.sleep(2 * WATCH_SECONDS)  # By then every other API process logs too.
        return await self.get(name)

    async def get(self, name: str) -> Log:
        await self._recorder.flush()
        return await self._database.fetch(_described, name)

    async def find(self, name: str) -> Log | None:
        return (
            await self.get(name) if await self._database.fetch(prediction_logs.find, name) else None
        )

    async def stop(self, name: str) -> None:
        """Its rows and labels are erased."""
        try:
            await clearing.delete(self._database, self._files, _stop, name)
        finally:
            await self._cache.refresh()

    async def add_labels(self, name: str, rows: Rows) -> LabelsAdded:
        log = await self._database.fetch(_log_of, name)
        version = await self._cache.resolve(name)
        async with clearing.reserved_key(self._database, FOLDER, ".parquet") as key:
            added, cells = await self.read(name, log_files.add_labels, version, rows, key)

            def add(db: sa.Connection) -> None:
                facts = {"kind": "labels", "rows": added["rows"], "cells": cells}
                prediction_logs.add_part(db, log.id, key, **facts, last=time.time())
                prediction_logs.update(db, log.id, due=0, status_due=0)

            await self._database.commit(add)
        return added

    async def status(
        self, ref: str, period: Period | None = None, since: datetime | None = None
    ) -> Status:
        """A plain name covers the answers of all its versions, and any other ref those of one."""
        version = Version.of(await self._database.fetch(models.get, ref))
        only = version.ref if "@" in ref else None
        found = await self.read(version.name, log_files.status, only, period, since)
        log = await self._database.fetch(prediction_logs.get, version.name)
        if not (only or period or since):
            figures = telemetry.live_figures(found)
            await self._database.commit(prediction_logs.update, log.id, figures=figures)
        status: Status = of_model(only or version.name, {"dropped": log.dropped, **found})
        return status

    async def export(self, name: str, format: Literal["csv", "parquet"]) -> BinaryIO:
        with self._files.spool.temporary() as path:
            await self.read(name, log_files.export, path, format)
            return path.open("rb")

    async def read[T](self, name: str, function: Callable[..., T], *args: object) -> T:
        """Runs `function(files, log_files, *args)` in a side process."""

        async def attempt() -> T:
            stored = await self._database.fetch(_files_of, name)
            return await self._pool.run(function, self._files, stored, *args)

        await self._recorder.flush()
        for _ in range(_TRIES - 1):
            with suppress(MissingFileError):  # It has just been merged into another.
                return await attempt()
        return await attempt()


def _start(db: sa.Connection, name: str, request: LogRequest) -> None:
    about = models.get(db, name, described=True).description
    if request.key in about["targets"]:
        raise InputError(f"`key` names the target {request.key!r}. Name a column of ids.")
    measured = [each["name"] for each in about["inputs"] if each["type"] != "datetime"]
    if request.time in (*measured, *about["targets"]):
        raise InputError(f"`time` names {request.time!r}, which the model does not read as a date.")
    prediction_logs.put(db, name, **request.model_dump())
    models.changed(db)


def _stop(db: sa.Connection, name: str) -> None:
    prediction_logs.delete(db, _log_of(db, name))
    models.changed(db)


def _log_of(db: sa.Connection, name: str) -> Record:
    models.get(db, name)
    return prediction_logs.get(db, name)


def _described(db: sa.Connection, name: str) -> Log:
    log = _log_of(db, name)
    parts = prediction_logs.parts(db, log.id)
    counts = {kind: sum(p.rows for p in parts if p.kind == kind) for kind in ("rows", "labels")}
    return Log(**log._asdict(), **counts)


def _files_of(db: sa.Connection, name: str) -> LogFiles:
    log = _log_of(db, name)
    parts = prediction_logs.parts(db, log.id)

    def latest(kind: prediction_logs.PartKind) -> list[str]:
        newest = [part for part in reversed(parts) if part.kind == kind][:_MOST_FILES]
        later = accumulate((part.rows for part in newest), initial=0)
        return [p.file for p, rows in zip(newest, later, strict=False) if rows < _MOST_ROWS][::-1]

    return LogFiles(
        rows=latest("rows"),
        labels=latest("labels"),
        key=log.key,
        time=log.time,
        since=time.time() - log.keep_days * prediction_logs.DAY_SECONDS,
        within=parse_duration(log.within).total_seconds() if log.within else None,
        versions=list(map(Version.of, models.versions(db, name))),
    )
