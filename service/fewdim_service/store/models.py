"""Records of models: names, immutable versions, aliases, and the refs that point at them."""

import re
import time
from collections import defaultdict
from typing import Any

import sqlalchemy as sa

from fewdim_service.errors import ConflictError, NotFoundError
from fewdim_service.schemas import ALIAS, NAME, ModelFilter
from fewdim_service.store import jobs, pending_files, prediction_logs
from fewdim_service.store.database import Record, page
from fewdim_service.store.tables import aliases, catalog, model_names, models

_REF = re.compile(f"({NAME})(?:@(?:([0-9]{{1,9}})|({ALIAS})))?")
_BRIEF = [column for column in models.c if column.name not in ("description", "metrics")]


def ref_of(model: Record) -> str:
    return f"{model.name}@{model.version}"


def revision(db: sa.Connection) -> int:
    """A number that changes whenever some ref comes to mean something else, or a log changes."""
    number: int = db.execute(sa.select(catalog.c.revision)).scalar_one()
    return number


def find(db: sa.Connection, ref: str, *, described: bool = False) -> Record | None:
    """The version meant by `name`, `name@3` or `name@alias`."""
    if not (parts := _REF.fullmatch(ref)):
        return None
    name, version, alias = parts.groups()
    query = (sa.select(models) if described else sa.select(*_BRIEF)).where(models.c.name == name)
    if version:
        query = query.where(models.c.version == int(version))
    elif alias:
        query = query.join(aliases).where(aliases.c.alias == alias)
    return db.execute(query.order_by(models.c.version.desc()).limit(1)).first()


def get(db: sa.Connection, ref: str, *, described: bool = False) -> Record:
    if model := find(db, ref, described=described):
        return model
    name, _, label = ref.partition("@")
    if label and (latest := find(db, name)):
        raise NotFoundError(
            f"The model {name!r} has no version or alias {label!r}. Its newest is {ref_of(latest)}."
        )
    raise NotFoundError(f"There is no model named {name!r}. GET /models lists them.")


def newest(db: sa.Connection, wanted: ModelFilter) -> tuple[list[Record], int]:
    equal_to = wanted.model_dump(include={"name", "dataset"}, exclude_none=True)
    query = sa.select(*_BRIEF).filter_by(**equal_to).order_by(models.c.created.desc())
    if wanted.search:
        query = query.where(models.c.name.icontains(wanted.search, autoescape=True))
    if wanted.latest:
        later = models.alias()
        query = query.where(
            ~sa.exists().where(later.c.name == models.c.name, later.c.version > models.c.version)
        )
    return page(db, query, wanted.offset, wanted.limit)


def versions(db: sa.Connection, name: str) -> list[Record]:
    query = sa.select(*_BRIEF).where(models.c.name == name).order_by(models.c.version)
    return list(db.execute(query))


def aliases_by_name(db: sa.Connection, names: set[str]) -> list[Record]:
    query = aliases.select().where(aliases.c.name.in_(names))
    return list(db.execute(query.order_by(aliases.c.alias)))


def aliases_of(db: sa.Connection, records: list[Record]) -> dict[str, list[str]]:
    """By `name@version`."""
    found = defaultdict(list)
    for alias in aliases_by_name(db, {record.name for record in records}):
        found[ref_of(alias)].append(alias.alias)
    return found


def publish(
    db: sa.Connection,
    name: str,
    file: str,
    description: dict[str, Any],
    metrics: dict[str, Any],
    *,
    dataset: str | None,
    job: str | None = None,
    fit: str | None = None,
) -> Record:
    """Add the name's next version. One that was not fitted itself has its source's `fit`."""
    pending_files.claim(db, file)
    bump = model_names.update().values(last_version=model_names.c.last_version + 1)
    version = db.scalar(bump.filter_by(name=name).returning(model_names.c.last_version))
    if version is None:
        version = 1
        db.execute(model_names.insert().values(name=name, last_version=version))
    changed(db)
    insert = models.insert().values(
        name=name,
        version=version,
        created=time.time(),
        dataset=dataset,
        job=job,
        fit=fit or f"{name}@{version}",
        file=file,
        summary=_summary(description, metrics),
        description=description,
        metrics=metrics,
    )
    return db.execute(insert.returning(models)).one()


def delete(db: sa.Connection, model: Record) -> None:
    ref = ref_of(model)
    if named := aliases_of(db, [model]).get(ref):
        raise ConflictError(
            f"{ref} has the alias {named[0]!r}. Move the alias to another version, or delete it."
        )
    if job := jobs.first_unfinished(db, model=ref):
        raise ConflictError(f"Job {job} needs {ref}. Wait for it to end, or cancel it.")
    db.execute(models.delete().filter_by(name=model.name, version=model.version))
    pending_files.release(db, model.file)
    if not find(db, model.name) and (log := prediction_logs.find(db, model.name)):
        prediction_logs.delete(db, log)
    changed(db)


def set_alias(db: sa.Connection, name: str, alias: str, version: int) -> None:
    get(db, f"{name}@{version}")
    db.execute(aliases.delete().filter_by(name=name, alias=alias))
    db.execute(aliases.insert().values(name=name, alias=alias, version=version))
    changed(db)


def delete_alias(db: sa.Connection, name: str, alias: str) -> None:
    get(db, f"{name}@{alias}")
    db.execute(aliases.delete().filter_by(name=name, alias=alias))
    changed(db)


def changed(db: sa.Connection) -> None:
    db.execute(catalog.update().values(revision=catalog.c.revision + 1))


def _summary(description: dict[str, Any], metrics: dict[str, Any]) -> dict[str, Any]:
    spec, test = description["spec"], metrics.get("test") or {}
    return {
        "task": description["task"],
        "target": spec.get("target"),
        "reducer": (spec.get("reducer") or {}).get("type"),
        "network": (spec.get("network") or {}).get("type"),
        "test": {name: value for name, value in test.items() if isinstance(value, float)},
    }
