"""Start a fit or a sweep, watch it, cancel it."""

from typing import Annotated

from fastapi import APIRouter, Path, Response

from fewdim.plots.kinds import SWEEP_TITLE
from fewdim.reports.jobs import SweepCell, SweepResult
from fewdim_service.errors import NotFoundError
from fewdim_service.handlers.service import Service
from fewdim_service.http.routing import Handlers
from fewdim_service.schemas import FitRequest, Job, ScoringRequest, SweepRequest
from fewdim_service.web.fit_form import FitForm, has_form
from fewdim_service.web.forms import Form, checked, posted
from fewdim_service.web.models import newest_named
from fewdim_service.web.pages import Paged, go_to, if_there, page

router = APIRouter()

Place = Annotated[int, Path(ge=0)]


@router.get("/jobs")
async def show_jobs(paging: Paged, service: Handlers) -> Response:
    return await page("jobs.html", found=await service.jobs.page(paging))


@router.post("/fits")
async def submit_fit(form: Form, service: Handlers) -> Response:
    fields = posted(FitForm, form)
    return await start(fields.request(await service.datasets.get(fields.dataset)), service)


@router.get("/jobs/{id}/cells/{place}")
async def show_cell(id: str, place: Place, service: Handlers) -> Response:
    """A name that is in use is not offered, since its callers would get this fit at once."""
    job = await service.jobs.succeeded(id)
    cell = _cell(job, place)
    name = cell["spec"]["name"]
    if await newest_named(service, name):
        name = f"{name[:70]}-{cell['reducer']}-{cell['components']}-{cell['network']}"
    served = await newest_named(service, name)
    return await page("cell.html", job=job, cell=cell, place=place, name=name, served=served)


@router.post("/jobs/{id}/cells/{place}")
async def fit_cell(id: str, place: Place, form: Form, service: Handlers) -> Response:
    spec = _cell(await service.jobs.succeeded(id), place)["spec"]
    return await start(checked(FitRequest, spec | {"name": form.get("name")}), service)


@router.get("/jobs/{id}")
async def show_job(id: str, service: Handlers) -> Response:
    job = await service.jobs.get(id)
    return await page(
        "job.html",
        job=job,
        has_dataset=await service.datasets.exists(job.request.get("dataset", "")),
        is_from_form=has_form(job),
        model=job.model and await if_there(service.models.get(job.model)),
        is_stranded=job.status == "queued" and not (await service.health.ready()).workers,
        sweep_title=SWEEP_TITLE,
    )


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


def _cell(job: Job, place: int) -> SweepCell:
    cells = job.result_as(SweepResult)["cells"] if job.kind == "sweep" else []
    if place >= len(cells):
        raise NotFoundError(f"The job has no cell {place}.")
    return cells[place]
