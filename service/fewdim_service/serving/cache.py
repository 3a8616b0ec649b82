"""Loaded models, and which version each ref means. A hit touches neither database nor files."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

import sqlalchemy as sa
from cachetools import LRUCache

from fewdim.errors import ModelFileError
from fewdim.prediction_log.entries import LoggedPredictor
from fewdim.runtime.predictor import Predictor, load
from fewdim_service.errors import DamagedFileError, MissingFileError
from fewdim_service.store import models, prediction_logs
from fewdim_service.store.database import Database, Record
from fewdim_service.store.files import Files

WATCH_SECONDS = 0.2
# A model's schema and report take room too, which `Predictor.nbytes` does not count.
_OVERHEAD_BYTES = 100_000


class RunningLog(NamedTuple):
    id: str
    key: str | None
    time: str | None


class Version(NamedTuple):
    name: str
    ref: str
    file: str
    # Only the cache sets it, for the requests that are to be logged.
    log: RunningLog | None = None

    @classmethod
    def of(cls, model: Record) -> Version:
        return cls(model.name, models.ref_of(model), model.file)


def predictor_cache(capacity: int) -> LRUCache[Version, Predictor]:
    """Files never change, so none goes stale; the least used go when room runs out."""
    return LRUCache(capacity, lambda predictor: min(predictor.nbytes + _OVERHEAD_BYTES, capacity))


@contextmanager
def naming(version: Version) -> Iterator[None]:
    """Whatever is wrong with its file, the message says which model it is."""
    try:
        yield
    except (ModelFileError, MissingFileError, DamagedFileError) as error:
        raise type(error)(f"The model {version.ref} cannot be loaded. {error}") from error


def load_version(files: Files, version: Version) -> Predictor:
    with naming(version):
        file, log = files.read(version.file), version.log
        return LoggedPredictor(file, log.key, log.time) if log else load(file)


class ModelCache:
    def __init__(self, database: Database, files: Files, capacity: int) -> None:
        self._database = database
        self._files = files
        self._predictors = predictor_cache(capacity)
        self._versions: LRUCache[str, Version] = LRUCache(10_000)
        self._revision = -1
        # Keeps a slow look-up from storing its answer after a refresh has passed it.
        self._resolving = asyncio.Lock()
        self._loading = asyncio.Lock()

    async def resolve(self, ref: str) -> Version:
        if version := self._versions.get(ref):
            return version
        async with self._resolving:
            if not (version := self._versions.get(ref)):
                version = self._versions[ref] = await self._database.fetch(_get, ref)
            return version

    async def predictor(self, version: Version) -> Predictor:
        if predictor := self._predictors.get(version):
            return predictor
        async with self._loading:
            if not (predictor := self._predictors.get(version)):
                predictor = await asyncio.to_thread(load_version, self._files, version)
                self._predictors[version] = predictor
            return predictor

    async def refresh(self) -> None:
        """Catch up with new versions, moved aliases and deletes, whoever made them.

        Refs are looked up again rather than dropped, so that they go on serving if the database
        goes down next.
        """
        async with self._resolving:
            revision = await self._database.fetch(models.revision)
            if revision == self._revision:
                return
            current = await self._database.fetch(_find_all, list(self._versions))
            for ref, version in current.items():
                if version:
                    self._versions[ref] = version
                else:
                    del self._versions[ref]
            self._revision = revision

    async def watch(self) -> None:
        while True:
            with suppress(sa.exc.SQLAlchemyError):
                await self.refresh()
            await asyncio.sleep(WATCH_SECONDS)


def _get(db: sa.Connection, ref: str) -> Version:
    return _served(db, models.get(db, ref))


def _find_all(db: sa.Connection, refs: list[str]) -> dict[str, Version | None]:
    return {ref: _served(db, model) if (model := models.find(db, ref)) else None for ref in refs}


def _served(db: sa.Connection, model: Record) -> Version:
    log = prediction_logs.find(db, model.name)
    return Version.of(model)._replace(log=RunningLog(log.id, log.key, log.time) if log else None)
