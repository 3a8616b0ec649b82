"""A refit: a new data set of the training rows and further ones, and a fit of it as a job."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from fewdim.errors import InputError
from fewdim.reports.fits import SpecJson
from fewdim.runtime.predictor import Predictor
from fewdim.tables.options import Limits
from fewdim_service.errors import ConflictError
from fewdim_service.handlers import offloaded
from fewdim_service.handlers.jobs import Jobs
from fewdim_service.handlers.log_files import LogFiles
from fewdim_service.handlers.prediction_logs import PredictionLogs
from fewdim_service.jobs.payload import JobPayload, Refit
from fewdim_service.processes import Pool
from fewdim_service.schemas import Job, RefitRequest
from fewdim_service.serving.cache import Version, load_version
from fewdim_service.settings import Settings
from fewdim_service.store import clearing, datasets, models, pending_files
from fewdim_service.store.database import Database, Record
from fewdim_service.store.files import Files
from fewdim_service.store.tables import new_id

if TYPE_CHECKING:
    from fewdim.tables.table import Table

_LOG = "log"


@dataclass(frozen=True)
class _Sources:
    source: Version
    # What the new version must beat: the one that the alias means, or else the source.
    rival: Version
    training: Record
    added: Record | None


@dataclass(frozen=True)
class _Prepared:
    description: dict[str, Any]
    spec: SpecJson
    first_added: int


class Refits:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        files: Files,
        pool: Pool,
        jobs: Jobs,
        logs: PredictionLogs,
    ) -> None:
        self._settings = settings
        self._database = database
        self._files = files
        self._pool = pool
        self._jobs = jobs
        self._logs = logs

    async def submit(
        self, ref: str, request: RefitRequest, idempotency_key: str | None = None
    ) -> Job:
        """A request that cannot work is refused here, and leaves no data set."""
        given = {"refit": ref, **request.model_dump(exclude_none=True)}
        if earlier := await self._database.fetch(self._jobs.admit, "fit", given, idempotency_key):
            return Job.model_validate(earlier)
        found = await self._database.fetch(_sources, ref, request)
        name, limits = request.name or found.source.name, self._settings.table_limits
        async with clearing.reserved_key(self._database, "datasets", ".parquet") as key:
            if found.added:
                prepared = await self._pool.run(_from_dataset, self._files, found, key, limits)
            else:
                prepared = await self._logs.read(found.source.name, _from_log, found, key, limits)
            parents = [each.id for each in (found.training, found.added) if each]
            description = prepared.description | {"parents": parents}

            def add(db: sa.Connection) -> Record:
                if earlier := self._jobs.admit(db, "fit", given, idempotency_key):
                    pending_files.abandon(db, key)
                    return earlier
                models.get(db, found.rival.ref)
                dataset = datasets.add(db, f"{found.source.ref} with added rows", key, description)
                job = JobPayload(
                    id=new_id(),
                    kind="fit",
                    dataset=dataset.id,
                    dataset_file=key,
                    seconds=self._jobs.seconds(request.time_limit),
                    spec=prepared.spec,
                    model=name,
                    model_file=found.rival.file,
                    refit=Refit(
                        against=found.rival.ref,
                        first_added=prepared.first_added,
                        promote=request.promote,
                    ),
                )
                shown = {"name": name, "dataset": dataset.id, **given}
                return self._jobs.enqueue(db, job, shown, idempotency_key, found.rival.ref)

            return Job.model_validate(await self._database.commit(add))


def _sources(db: sa.Connection, ref: str, request: RefitRequest) -> _Sources:
    source = models.get(db, ref)
    if source.summary["task"] == "transform" and (request.promote or request.add == _LOG):
        raise InputError(
            f"{models.ref_of(source)} has no target, so nothing says which logged rows are normal "
            "or which version is better. Add a data set of normal rows, without `promote`."
        )
    if not (training := datasets.find(db, source.dataset or "")):
        raise ConflictError(
            f"The data set that {models.ref_of(source)} was fitted on has been deleted. Upload "
            "the old and the new rows, and POST /fits with the model's `spec`."
        )
    holder = request.promote and models.find(db, f"{request.name or source.name}@{request.promote}")
    if holder and holder.summary["target"] != source.summary["target"]:
        raise ConflictError(
            f"{request.promote!r} means {models.ref_of(holder)}, which has another target."
        )
    added = None if request.add == _LOG else datasets.get(db, request.add)
    return _Sources(Version.of(source), Version.of(holder or source), training, added)


def _from_dataset(files: Files, found: _Sources, key: str, limits: Limits) -> _Prepared:
    assert found.added
    model = load_version(files, found.source)
    return _prepare(files, found, model, _table(files, found.added.file), key, limits)


def _from_log(
    files: Files, stored: LogFiles, found: _Sources, key: str, limits: Limits
) -> _Prepared:
    from fewdim.prediction_log.labelled_rows import labelled_rows

    model = load_version(files, found.source)
    with stored.open(files) as log:
        added = labelled_rows(log, model.model, stored.key)
    return _prepare(files, found, model, added, key, limits)


def _prepare(
    files: Files, found: _Sources, model: Predictor, added: Table, key: str, limits: Limits
) -> _Prepared:
    from fewdim.training.plans import make_plan
    from fewdim.training.refit import prepare_refit

    request = prepare_refit(model, _table(files, found.training.file), added, limits)
    make_plan(request.table, request.spec)
    spec = request.spec.model_dump(mode="json", exclude_unset=True)
    return _Prepared(offloaded.store_table(files, key, request.table), spec, request.first_added)


def _table(files: Files, key: str) -> Table:
    from fewdim.tables.table import Table

    with files.reading(key) as path:
        return Table.load(path)
