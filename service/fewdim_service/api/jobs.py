import re
from pathlib import PurePath
from typing import Annotated, Any, Literal

from fastapi import Body, Header, Query, Response
from fastapi.responses import JSONResponse

from fewdim.reports.jobs import ScoringResult
from fewdim_service.http import examples
from fewdim_service.http.openapi import file_reply
from fewdim_service.http.routing import TABLE_TYPES, Handlers, Ref, download, new_router
from fewdim_service.schemas import (
    FitRequest,
    Job,
    JobKind,
    JobPage,
    JobResult,
    JobStatus,
    Paging,
    RefitRequest,
    ScoringRequest,
    SweepRequest,
)

router = new_router("jobs")

IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1,
        max_length=200,
        description="A retry with the same key and body returns the first job and makes no other.",
    ),
]


class JobFilter(Paging):
    status: JobStatus | None = None
    kind: JobKind | None = None


def _shown(bodies: dict[str, Any]) -> Any:
    return Body(openapi_examples={name: {"value": body} for name, body in bodies.items()})


def _accepted(job: Job, response: Response) -> Job:
    response.headers["location"] = f"/jobs/{job.id}"
    return job


@router.post("/fits", status_code=202)
async def start_fit(
    fit: Annotated[FitRequest, _shown(examples.FITS)],
    response: Response,
    service: Handlers,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Fit the next version of the model `name`. What is left out is chosen by search."""
    return _accepted(await service.jobs.submit(fit, idempotency_key), response)


@router.post("/sweeps", status_code=202)
async def start_sweep(
    sweep: Annotated[SweepRequest, _shown(examples.SWEEPS)],
    response: Response,
    service: Handlers,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Score a grid of reducers, dimensions and networks. Any cell's `spec` can go to /fits."""
    return _accepted(await service.jobs.submit(sweep, idempotency_key), response)


@router.post("/scorings", status_code=202)
async def start_scoring(
    scoring: Annotated[ScoringRequest, _shown(examples.SCORINGS)],
    response: Response,
    service: Handlers,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Predict for a whole data set. Download the rows from /jobs/{id}/result."""
    return _accepted(await service.jobs.submit(scoring, idempotency_key), response)


@router.post("/models/{ref}/refit", status_code=202)
async def start_refit(
    ref: Ref,
    refit: Annotated[RefitRequest, _shown(examples.REFITS)],
    response: Response,
    service: Handlers,
    idempotency_key: IdempotencyKey = None,
) -> Job:
    """Fit again with further rows, and compare old and new on rows that neither has seen."""
    return _accepted(await service.refits.submit(ref, refit, idempotency_key), response)


@router.get("/jobs")
async def list_jobs(query: Annotated[JobFilter, Query()], service: Handlers) -> JobPage:
    """Newest first."""
    return await service.jobs.page(query, query.status, query.kind)


@router.get("/jobs/{id}")
async def describe_job(
    id: str,
    service: Handlers,
    wait: Annotated[
        float, Query(ge=0, le=86_400, description="Reply when it ends, or after so many seconds.")
    ] = 0,
) -> Job:
    return await service.jobs.get(id, wait)


@router.post("/jobs/{id}/cancel")
async def cancel_job(id: str, service: Handlers) -> Job:
    """A job that has already ended keeps its outcome."""
    return await service.jobs.cancel(id)


@router.get(
    "/jobs/{id}/result", response_model=JobResult, responses=file_reply(*TABLE_TYPES.values())
)
async def download_result(
    id: str, service: Handlers, format: Literal["json", "csv", "parquet"] | None = None
) -> Response:
    """A scoring's rows, by default as CSV; a sweep's cells, by default as JSON."""
    job = await service.jobs.succeeded(id)
    format = format or ("csv" if job.kind == "scoring" else "json")
    if format == "json":
        return JSONResponse(job.result)
    file = await service.jobs.export(id, format)
    return download(file, f"{_result_name(job)}.{format}", TABLE_TYPES[format])


def _result_name(job: Job) -> str:
    """Such as wine-3-monday, for the rows of monday.csv as scored by wine@3."""
    if not job.model:
        return f"{job.kind}-{job.id}"
    file = job.result_as(ScoringResult).get("dataset_name") or job.id
    return "-".join([job.model.replace("@", "-"), *re.findall(r"\w+", PurePath(file).stem[:80])])


@router.delete("/jobs/{id}", status_code=204)
async def delete_job(id: str, service: Handlers) -> None:
    """Forget a job that has ended, and free its result. A model that it made stays."""
    await service.jobs.delete(id)
