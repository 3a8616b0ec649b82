from fastapi import APIRouter, Response

from fewdim_service.http.routing import Handlers
from fewdim_service.schemas import ModelFilter, Paging
from fewdim_service.web.models import listing
from fewdim_service.web.pages import page

router = APIRouter()

_RECENT = Paging(offset=0, limit=5)


@router.get("/")
async def show_home(service: Handlers) -> Response:
    models = await listing(service, ModelFilter(**dict(_RECENT), latest=True))
    return await page("home.html", **models, jobs=(await service.jobs.page(_RECENT)).jobs)
