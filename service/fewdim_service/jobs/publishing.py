"""The end of a job that worked: its model or result appears together with its success."""

from typing import Any

from fewdim_service.jobs.order import Order
from fewdim_service.jobs.tasks import Finished
from fewdim_service.store import jobs, models
from fewdim_service.store.database import Database
from fewdim_service.store.files import Files, new_key


def keep_file(files: Files, job: Order, finished: Finished) -> str | None:
    """Move the outcome's file out of the job's scratch folder."""
    if finished.file is None:
        return None
    key = new_key("models", ".joblib") if job.kind == "fit" else new_key("results", ".parquet")
    files.move(finished.file, key)
    return key


def publish(database: Database, files: Files, job: Order, done: Finished, file: str | None) -> None:
    """Safe to call again when it is not known whether the last call committed."""
    with database.write() as db:
        if jobs.is_unfinished(db, job.id):
            outcome: dict[str, Any] = {"result": done.result}
            if job.kind == "scoring":
                outcome["file"] = file
            elif file:
                model = models.publish(
                    db,
                    job.model,
                    file,
                    done.description,
                    done.metrics,
                    dataset=job.dataset,
                    job=job.id,
                )
                outcome["model"] = models.ref_of(model)
            else:
                outcome["result"] = _with_requests(job, done.result)
            jobs.end(db, job.id, "succeeded", progress=1, **outcome)
            return
        # A cancel, or another worker's copy of this job, came first; or our own last call did.
        is_spare = file and not (jobs.has_file(db, file) or models.has_file(db, file))
    if file and is_spare:
        files.delete(file)


def _with_requests(job: Order, sweep: dict[str, Any]) -> dict[str, Any]:
    """Make each cell's spec a whole body for POST /fits."""
    identity = {"name": job.model, "dataset": job.dataset}
    return sweep | {"cells": [cell | {"spec": identity | cell["spec"]} for cell in sweep["cells"]]}
