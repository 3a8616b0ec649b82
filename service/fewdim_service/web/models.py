"""The list of models, and a model's report."""

from fastapi import APIRouter, Response

from fewdim_service.http.routing import Handlers
from fewdim_service.schemas import ModelFilter
from fewdim_service.web.pages import Paged, go_to, page

router = APIRouter()


@router.get("/models")
async def show_models(paging: Paged, service: Handlers) -> Response:
    return await page("models.html", found=await service.models.page(ModelFilter(**dict(paging))))


@router.get("/models/{ref}")
async def show_report(ref: str, service: Handlers) -> Response:
    model = await service.models.get(ref)
    metrics = await service.models.metrics(model.ref)
    gallery = await service.plots.gallery(model.ref)
    return await page("report.html", model=model, metrics=metrics, plots=gallery.plots)


@router.post("/models/{ref}/delete")
async def remove_model(ref: str, service: Handlers) -> Response:
    await service.models.delete(ref)
    return go_to("/ui/models")
