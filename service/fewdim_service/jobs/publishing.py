"""The end of a job that worked: its model or result appears together with its success."""

from typing import Any

import sqlalchemy as sa

from fewdim.findings import finding, messages
from fewdim_service.jobs.payload import JobPayload, Refit
from fewdim_service.jobs.tasks import NEW_VERSION, Finished
from fewdim_service.store import datasets, jobs, models, pending_files
from fewdim_service.store.database import Database, Record
from fewdim_service.store.files import Files, new_key


def keep_file(database: Database, files: Files, job: JobPayload, finished: Finished) -> str | None:
    """Bring the outcome's file out of the job's scratch folder."""
    if finished.file is None:
        return None
    key = new_key("models", ".joblib") if job.kind == "fit" else new_key("results", ".parquet")
    with database.write() as db:
        pending_files.reserve(db, key)
    files.keep(finished.file, key)
    return key


def publish(database: Database, job: JobPayload, done: Finished, file: str | None) -> None:
    """Safe to call again when it is not known whether the last call committed."""
    with database.write() as db:
        if not jobs.is_unfinished(db, job.id):
            # A cancel, or another worker's copy of this job, came first; or our own last call did.
            if file:
                pending_files.abandon(db, file)
            return
        outcome: dict[str, Any] = {"result": done.result}
        if file is None:
            outcome["result"] = _with_requests(job, done.result)
        elif job.kind == "scoring":
            pending_files.claim(db, file)
            outcome["file"] = file
            outcome["result"] = done.result | {"dataset_name": datasets.get(db, job.dataset).name}
        else:
            model = models.publish(
                db, job.model, file, done.description, done.metrics, dataset=job.dataset, job=job.id
            )
            outcome["model"] = models.ref_of(model)
            if job.refit:
                outcome["result"] = _promoted(db, model, job.refit, done.result)
        jobs.end(db, job.id, "succeeded", progress=1, **outcome)
        datasets.delete_if_spent(db, job.id)


def _promoted(
    db: sa.Connection, new: Record, refit: Refit, result: dict[str, Any]
) -> dict[str, Any]:
    """Moves the alias if the new version is better, and puts its ref into the result."""
    ref, alias = models.ref_of(new), refit["promote"]
    better = ref if result["better"] == NEW_VERSION else result["better"]
    comparison = result["comparison"] and result["comparison"] | {"model": ref, "better": better}
    result = result | {"better": better, "comparison": comparison, "promoted": None}
    if not alias or better != ref:
        return result
    holder = models.find(db, f"{new.name}@{alias}")
    if holder and models.ref_of(holder) != refit["against"]:
        message = f"{alias!r} was moved to {models.ref_of(holder)} meanwhile, so it stays there."
        findings = [*result["findings"], finding("alias_moved", message)]
        return result | {"notes": messages(findings), "findings": findings}
    models.set_alias(db, new.name, alias, new.version)
    return result | {"promoted": alias}


def _with_requests(job: JobPayload, sweep: dict[str, Any]) -> dict[str, Any]:
    """Make each cell's spec a whole body for POST /fits."""
    identity = {"name": job.model, "dataset": job.dataset}

    def whole(cell: dict[str, Any]) -> dict[str, Any]:
        return cell | {"spec": identity | cell["spec"]}

    named = {key: whole(sweep[key]) for key in ("best", "fewest") if sweep[key]}
    return sweep | named | {"cells": list(map(whole, sweep["cells"]))}
