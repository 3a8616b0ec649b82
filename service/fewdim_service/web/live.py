"""A model in use: its log of predictions, its status, late labels, and a refit."""

from fastapi import APIRouter, Response

from fewdim.reports.logs import LabelsAdded
from fewdim_service.handlers.service import Service
from fewdim_service.http.routing import Handlers
from fewdim_service.schemas import LogRequest, RefitRequest
from fewdim_service.web.forms import Form, posted
from fewdim_service.web.models import newest_named, tab
from fewdim_service.web.pages import go_to, recent_datasets
from fewdim_service.web.reading import rows_from

router = APIRouter(prefix="/models/{ref}")


@router.get("/live")
async def show_status(ref: str, service: Handlers) -> Response:
    return await _page(ref, service)


@router.post("/log")
async def start_log(ref: str, form: Form, service: Handlers) -> Response:
    model = await service.models.get(ref)
    await service.logs.start(model.name, posted(LogRequest, form))
    return go_to(f"/ui/models/{ref}/live")


@router.post("/log/delete")
async def stop_log(ref: str, service: Handlers) -> Response:
    await service.logs.stop((await service.models.get(ref)).name)
    return go_to(f"/ui/models/{ref}/live")


@router.post("/live")
async def add_labels(ref: str, form: Form, service: Handlers) -> Response:
    model, rows = await service.models.get(ref), await rows_from(form, service)
    return await _page(ref, service, await service.logs.add_labels(model.name, rows))


@router.post("/refit")
async def refit(ref: str, form: Form, service: Handlers) -> Response:
    job = await service.refits.submit(ref, posted(RefitRequest, form))
    return go_to(f"/ui/jobs/{job.id}")


async def _page(ref: str, service: Service, added: LabelsAdded | None = None) -> Response:
    """A log belongs to a name, so the status is of all its versions."""
    model = await service.models.get(ref)
    log = await service.logs.find(model.name)
    return await tab(
        "live.html",
        ref,
        model,
        service,
        log=log,
        status=log and await service.logs.status(model.name),
        test=(await service.models.metrics(model.ref)).get("test"),
        added=added,
        datasets=await recent_datasets(service),
        served=await newest_named(service, model.name),
    )
