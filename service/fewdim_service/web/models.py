"""The list of models, a model's report, and the frame that its tabs share."""

import re
from typing import Any

from fastapi import APIRouter, Response

from fewdim_service.handlers.service import Service
from fewdim_service.http.routing import Handlers
from fewdim_service.schemas import NAME, Model, ModelBrief, ModelFilter
from fewdim_service.web.pages import Paged, go_to, page

router = APIRouter()


@router.get("/models")
async def show_models(paging: Paged, service: Handlers, search: str = "") -> Response:
    """One row for each name."""
    part = re.sub("[^ -~]", "?", search.strip())[:100]  # No name has other characters.
    wanted = ModelFilter(**dict(paging), search=part, latest=True)
    return await page("models.html", **await listing(service, wanted), search=search)


@router.get("/served")
async def show_served(service: Handlers, name: str = "") -> Response:
    return await page("served.html", served=await newest_named(service, name))


@router.get("/models/{ref}")
async def show_report(ref: str, service: Handlers) -> Response:
    model = await service.models.get(ref)
    metrics = await service.models.metrics(model.ref)
    # Training rows on a control chart say nothing of a predictor. Its Check tab charts new rows.
    idle = ("control", "contributions") if model.targets else ()
    plots = [
        each for each in (await service.plots.gallery(model.ref)).plots if each.kind not in idle
    ]
    return await tab("report.html", ref, model, service, metrics=metrics, plots=plots)


@router.post("/models/{ref}/delete")
async def remove_model(ref: str, service: Handlers) -> Response:
    await service.models.delete(ref)
    return go_to("/ui/models")


async def tab(template: str, ref: str, model: Model, service: Service, **more: object) -> Response:
    """`ref` stays as the address has it, so that an alias is not lost between tabs."""
    has_dataset = await service.datasets.exists(model.dataset or "")
    return await page(template, ref=ref, model=model, has_dataset=has_dataset, **more)


async def listing(service: Service, wanted: ModelFilter) -> dict[str, Any]:
    found = await service.models.page(wanted)
    aliases = await service.models.aliases({model.name for model in found.models})
    return {"found": found, "aliases": aliases}


async def newest_named(service: Service, name: str) -> ModelBrief | None:
    """What callers of the name get."""
    if not re.fullmatch(NAME, name):
        return None
    found = await service.models.page(ModelFilter(name=name, latest=True))
    return next(iter(found.models), None)
