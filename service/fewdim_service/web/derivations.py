"""Make a data set from others: join, append, or spread a long table into columns."""

from fastapi import APIRouter, Response

from fewdim.tables.derivations import Append, Derivation, Join, Pivot, PivotOptions
from fewdim_service.handlers.service import Service
from fewdim_service.http.routing import Handlers
from fewdim_service.web.forms import Form, posted
from fewdim_service.web.pages import go_to

router = APIRouter(prefix="/datasets/{id}")


@router.post("/join")
async def join(id: str, form: Form, service: Handlers) -> Response:
    return await _derive(id, posted(Join, form), "joined", service)


@router.post("/append")
async def append(id: str, form: Form, service: Handlers) -> Response:
    return await _derive(id, posted(Append, form), "appended", service)


@router.post("/pivot")
async def pivot(id: str, form: Form, service: Handlers) -> Response:
    return await _derive(id, Pivot(pivot=posted(PivotOptions, form)), "spread", service)


async def _derive(id: str, request: Derivation, how: str, service: Service) -> Response:
    """Its name tells it from its parent in the list."""
    name = f"{((await service.datasets.get(id)).name or id)[:200]} ({how})"
    dataset = await service.datasets.derive(id, request.model_copy(update={"name": name}))
    return go_to(f"/ui/datasets/{dataset.id}")
