"""What runs in a slot. The library is imported there alone, so that the worker stays small.

Each call writes under new keys, so two workers that run the same call cannot harm each other.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict, cast

from cachetools import LRUCache

from fewdim.reports.questions import RefitVerdict
from fewdim.runtime.predictor import load
from fewdim_service.errors import DATABASE_DOWN
from fewdim_service.jobs.payload import JobPayload
from fewdim_service.processes import release_memory
from fewdim_service.serving.cache import Version, load_version
from fewdim_service.settings import Settings
from fewdim_service.store import jobs
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files, new_key

if TYPE_CHECKING:
    from fewdim.training.plans.base import Plan, Task

PRELOAD = (__name__, "fewdim.training.plans")

# Stands for the ref of a refit, which has none until it is published.
NEW_VERSION = "the new version"

_CACHED_CELLS = 20_000_000
_plans: LRUCache[str, tuple[Plan, int]] = LRUCache(
    # The latest plan is kept whatever its size, and never more than eight.
    _CACHED_CELLS,
    getsizeof=lambda entry: min(max(entry[1], _CACHED_CELLS // 8), _CACHED_CELLS),
)


class Tasks(TypedDict):
    """A round: the job's progress moves from `start` to `end` as its tasks finish."""

    tasks: list[dict[str, Any]]
    start: float
    end: float


@dataclass(frozen=True)
class Finished:
    result: dict[str, Any]
    file: str | None = None
    description: dict[str, Any] = field(default_factory=dict)
    metrics: dict[str, Any] = field(default_factory=dict)


def warm_up() -> None:
    from fewdim.training.warmup import warm_up

    warm_up()


def forget_plans() -> None:
    _plans.clear()
    release_memory()


def advance(
    files: Files, job: JobPayload, results: list[str]
) -> tuple[Tasks, dict[str, Any]] | Finished:
    """The next round with a summary of the work so far, or the outcome."""
    from fewdim.training.plans import Round

    step = _plan(files, job).advance([files.read(key) for key in results])
    if isinstance(step, Round):
        tasks = [dict(task) for task in step.tasks]
        return Tasks(tasks=tasks, start=step.start, end=step.end), dict(step.summary)
    del _plans[job.id]
    file = None if step.model is None else _save(files, job, step.model)
    verdict = dict(_verdict(files, job, step.model)) if job.refit and step.model else {}
    return Finished(
        {**step.result, **verdict}, file, dict(step.description or {}), dict(step.metrics or {})
    )


def run(files: Files, job: JobPayload, task: dict[str, Any]) -> str:
    return _save(files, job, _plan(files, job).run(cast("Task", task)))


def score(settings: Settings, files: Files, job: JobPayload) -> Finished:
    from fewdim.tables.scoring import score_file

    version = Version(job.model.partition("@")[0], job.model, job.model_file)
    predictor = load_version(files, version)
    key = new_key(job.scratch)
    report = partial(_report, Database(settings), job)
    with files.reading(job.dataset_file) as source, files.creating(key) as target:
        result = score_file(predictor, source, target, on_progress=report, **job.spec)
    return Finished(dict(result), key)


def _verdict(files: Files, job: JobPayload, file: bytes) -> RefitVerdict:
    from fewdim.tables.table import Table
    from fewdim.training.refit import judge

    assert job.refit
    against = job.refit["against"]
    old = load_version(files, Version(against.partition("@")[0], against, job.model_file))
    with files.reading(job.dataset_file) as path:
        table = Table.load(path)
    return judge(load(file), old, table, job.refit["first_added"], (NEW_VERSION, against))


def _plan(files: Files, job: JobPayload) -> Plan:
    from fewdim.spec import FitSpec, SweepSpec
    from fewdim.tables.table import Table
    from fewdim.training.plans import make_plan

    if job.id not in _plans:
        with files.reading(job.dataset_file) as path:
            table = Table.load(path)
        spec = FitSpec(**job.spec) if job.kind == "fit" else SweepSpec(**job.spec)
        _plans[job.id] = make_plan(table, spec), len(table) * len(table.columns)
        del table  # The plan has its own copy of the cells.
        release_memory()
    return _plans[job.id][0]


def _save(files: Files, job: JobPayload, content: bytes) -> str:
    key = new_key(job.scratch)
    files.write(key, content)
    return key


def _report(database: Database, job: JobPayload, progress: float) -> None:
    with suppress(*DATABASE_DOWN), database.write() as db:
        jobs.report(db, job.id, progress)
