from fastapi import APIRouter, Response

from fewdim_service.http.routing import Handlers
from fewdim_service.schemas import ModelFilter, Paging
from fewdim_service.web.pages import page

router = APIRouter()

_RECENT = Paging(offset=0, limit=5)


@router.get("/")
async def show_home(service: Handlers) -> Response:
    models, jobs = await service.models.page(ModelFilter(limit=5)), await service.jobs.page(_RECENT)
    return await page("home.html", models=models.models, jobs=jobs.jobs)
