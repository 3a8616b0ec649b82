"""Start a fit or a sweep, watch it, cancel it."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Response
from pydantic import BaseModel
from starlette.datastructures import FormData

from fewdim.errors import InputError
from fewdim.plots.kinds import SWEEP_TITLE
from fewdim.reports import SweepResult
from fewdim_service.errors import NotFoundError
from fewdim_service.handlers.service import Service
from fewdim_service.http.routing import Handlers
from fewdim_service.schemas import FitRequest, ScoringRequest, SweepRequest
from fewdim_service.web.forms import Form, checked, every, filled
from fewdim_service.web.pages import Paged, go_to, page

router = APIRouter()

_OF_ANY_JOB = ("name", "dataset", "target", "task", "seed")


class _Dimension(BaseModel):
    components: int | float | None = None


@router.get("/jobs")
async def show_jobs(paging: Paged, service: Handlers) -> Response:
    return await page("jobs.html", found=await service.jobs.page(paging))


@router.post("/fits")
async def submit_fit(form: Form, service: Handlers) -> Response:
    fit = _request(form, "network", "effort", "prefer") | {"reducer": _reducer(form)}
    return await start(checked(FitRequest, fit), service)


@router.post("/sweeps")
async def submit_sweep(form: Form, service: Handlers) -> Response:
    sweep = _request(form) | {"reducers": every(form, "reducer") or ["pca", "ica"]}
    if networks := every(form, "network"):
        sweep["networks"] = networks
    return await start(checked(SweepRequest, sweep), service)


@router.post("/jobs/{id}/cells/{place}")
async def fit_cell(id: str, place: Annotated[int, Path(ge=0)], service: Handlers) -> Response:
    job = await service.jobs.succeeded(id)
    cells = job.result_as(SweepResult)["cells"] if job.kind == "sweep" else []
    if place >= len(cells):
        raise NotFoundError(f"The job has no cell {place}.")
    return await start(checked(FitRequest, cells[place]["spec"]), service)


@router.get("/jobs/{id}")
async def show_job(id: str, service: Handlers) -> Response:
    job = await service.jobs.get(id)
    is_stranded = job.status == "queued" and not (await service.health.ready()).workers
    return await page("job.html", job=job, is_stranded=is_stranded, sweep_title=SWEEP_TITLE)


@router.post("/jobs/{id}/cancel")
async def stop_job(id: str, service: Handlers) -> Response:
    job = await service.jobs.cancel(id)
    return go_to(f"/ui/jobs/{job.id}")


@router.post("/jobs/{id}/delete")
async def remove_job(id: str, service: Handlers) -> Response:
    await service.jobs.delete(id)
    return go_to("/ui/jobs")


async def start(request: FitRequest | SweepRequest | ScoringRequest, service: Service) -> Response:
    job = await service.jobs.submit(request)
    return go_to(f"/ui/jobs/{job.id}")


def _request(form: FormData, *names: str) -> dict[str, Any]:
    fields = dict(filled(form))
    request: dict[str, Any] = {n: fields[n] for n in (*_OF_ANY_JOB, *names) if n in fields}
    if ignored := every(form, "ignore"):
        request["ignore"] = ignored
    if "validation" in fields or "column" in fields:
        kind = fields.get("validation", "group")
        request["validation"] = {"type": kind, "column": fields.get("column")}
    return request


def _reducer(form: FormData) -> object:
    fields = dict(filled(form))
    kind, components = fields.get("reducer"), checked(_Dimension, fields).components
    if components is None:
        return kind
    if kind in (None, "none"):
        raise InputError("To set the number of components, choose PCA or ICA as the reducer.")
    return {"type": kind, "components": components}
