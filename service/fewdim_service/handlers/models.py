"""Models: look at, assess, name with aliases, delete."""

import asyncio
from typing import Any, BinaryIO

import sqlalchemy as sa

from fewdim.errors import InputError
from fewdim.runtime.check import TOP_COLUMNS
from fewdim_service.errors import ConflictError
from fewdim_service.handlers import offloaded
from fewdim_service.processes import Pool
from fewdim_service.schemas import (
    Alias,
    Checked,
    Evaluation,
    Metrics,
    Model,
    ModelBrief,
    ModelFilter,
    ModelPage,
    Recalibrated,
    RecalibrationBrief,
    of_model,
)
from fewdim_service.serving.cache import ModelCache, Version, naming
from fewdim_service.store import clearing, models
from fewdim_service.store.database import Database, Record
from fewdim_service.store.files import Files


class Models:
    def __init__(self, database: Database, files: Files, pool: Pool, cache: ModelCache) -> None:
        self._database = database
        self._files = files
        self._pool = pool
        self._cache = cache

    async def page(self, wanted: ModelFilter) -> ModelPage:
        return await self._database.fetch(_page, wanted)

    async def aliases(self, names: set[str]) -> list[Alias]:
        found = await self._database.fetch(models.aliases_by_name, names)
        return [Alias(**alias._asdict(), model=models.ref_of(alias)) for alias in found]

    async def get(self, ref: str) -> Model:
        return await self._database.fetch(_described, ref)

    async def metrics(self, ref: str) -> Metrics:
        model = await self._database.fetch(models.get, ref, described=True)
        metrics: Metrics = of_model(models.ref_of(model), model.metrics)
        return metrics

    async def file(self, ref: str) -> tuple[str, BinaryIO]:
        """The exact ref, and the open model file."""
        version = Version.of(await self._database.fetch(models.get, ref))
        with naming(version):
            return version.ref, await asyncio.to_thread(self._files.open, version.file)

    async def evaluate(self, ref: str, rows: offloaded.Rows) -> Evaluation:
        version = Version.of(await self._database.fetch(models.get, ref))
        report = await self._pool.run(offloaded.evaluate, self._files, version, rows)
        evaluation: Evaluation = of_model(version.ref, report)
        return evaluation

    async def check(
        self,
        ref: str,
        rows: offloaded.Rows,
        false_alarms: float | None = None,
        top: int = TOP_COLUMNS,
    ) -> Checked:
        """For stored rows, which no log records."""
        version = Version.of(await self._database.fetch(models.get, ref))
        report = await self._pool.run(
            offloaded.check, self._files, version, rows, false_alarms, top
        )
        checked: Checked = of_model(version.ref, report)
        return checked

    async def recalibrate(
        self, ref: str, rows: offloaded.Rows, name: str | None = None
    ) -> Recalibrated:
        """The new version goes under `name`, by default the source's own."""
        source = await self._database.fetch(models.get, ref)
        async with clearing.reserved_key(self._database, "models", ".joblib") as key:
            result, description, metrics = await self._pool.run(
                offloaded.recalibrate, self._files, Version.of(source), rows, key
            )
            description["recalibrated_from"] = models.ref_of(source)

            def publish(db: sa.Connection) -> Record:
                if name is None:
                    _check_same_fit(db, source)
                origin = {"dataset": source.dataset, "fit": source.fit}
                return models.publish(db, name or source.name, key, description, metrics, **origin)

            model = await self._database.commit(publish)
        await self._cache.refresh()
        made: Recalibrated = of_model(
            models.ref_of(model), {"source": models.ref_of(source), **result}
        )
        return made

    async def delete(self, ref: str, *, all_versions: bool = False) -> None:
        if all_versions and "@" in ref:
            raise InputError("To delete all versions, give the model's name without an @.")
        try:
            await clearing.delete(self._database, self._files, _delete, ref, all_versions)
        finally:
            await self._cache.refresh()

    async def set_alias(self, name: str, alias: str, version: int) -> Alias:
        await self._database.commit(models.set_alias, name, alias, version)
        await self._cache.refresh()
        return Alias(name=name, alias=alias, version=version, model=f"{name}@{version}")

    async def delete_alias(self, name: str, alias: str) -> None:
        await self._database.commit(models.delete_alias, name, alias)
        await self._cache.refresh()


def _page(db: sa.Connection, wanted: ModelFilter) -> ModelPage:
    found, total = models.newest(db, wanted)
    aliases = models.aliases_of(db, found)
    briefs = [
        ModelBrief(
            **model.summary, **_facts(model, aliases), recalibration=_recalibration(db, model)
        )
        for model in found
    ]
    return ModelPage(models=briefs, total=total, offset=wanted.offset, limit=wanted.limit)


def _recalibration(db: sa.Connection, model: Record) -> RecalibrationBrief | None:
    if model.job:  # Only a recalibration makes a version without a job.
        return None
    whole = models.get(db, models.ref_of(model), described=True)
    if not (after := whole.metrics.get("recalibration", {}).get("after")):
        return None
    return RecalibrationBrief(
        source=whole.description["recalibrated_from"],
        rows=after["rows"],
        scores={name: value for name, value in after.items() if isinstance(value, float)},
    )


def _described(db: sa.Connection, ref: str) -> Model:
    model = models.get(db, ref, described=True)
    request = {"name": model.name, "dataset": model.dataset} | model.description["spec"]
    facts = _facts(model, models.aliases_of(db, [model]))
    return Model(**model.description | facts | {"spec": request})


def _facts(model: Record, aliases: dict[str, list[str]]) -> dict[str, Any]:
    ref = models.ref_of(model)
    stored = {key: getattr(model, key) for key in ("name", "version", "created", "dataset", "job")}
    return stored | {"ref": ref, "aliases": aliases.get(ref, [])}


def _delete(db: sa.Connection, ref: str, all_versions: bool) -> None:
    """All or none."""
    model = models.get(db, ref)
    doomed = models.versions(db, model.name) if all_versions else [model]
    for version in doomed:
        models.delete(db, version)


def _check_same_fit(db: sa.Connection, source: Record) -> None:
    """The plain name serves the newest version, and must not fall back to an older fit."""
    newest = models.find(db, source.name)
    if newest and newest.fit != source.fit:
        raise ConflictError(
            f"{models.ref_of(newest)} comes from another fit than {models.ref_of(source)}, and the "
            f"new version would take its place as {source.name!r}. Give `name` to say where to "
            f"save it: another name, or name={source.name} to replace it all the same."
        )
