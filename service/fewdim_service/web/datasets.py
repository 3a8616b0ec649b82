"""Upload a table, see how it was read, and read it again in another way."""

import re
from contextlib import suppress
from pathlib import PurePath
from typing import get_args
from urllib.parse import urlencode

from fastapi import APIRouter, Request, Response

from fewdim.schema.columns import ColumnType
from fewdim_service.errors import ConflictError, NotFoundError
from fewdim_service.handlers.example import add_example
from fewdim_service.http.routing import Handlers
from fewdim_service.schemas import Paging
from fewdim_service.web.forms import Form, every, filled, upload
from fewdim_service.web.pages import Paged, go_to, page

router = APIRouter()

_PREVIEW = Paging(offset=0, limit=8)
# Of a wider table, a page shows both ends: that is where ids and targets tend to be.
_COLUMNS_AT_EACH_END = 75


@router.get("/datasets")
async def show_datasets(paging: Paged, service: Handlers) -> Response:
    return await page("datasets.html", found=await service.datasets.page(paging))


@router.post("/datasets")
async def add_dataset(form: Form, service: Handlers) -> Response:
    dataset = await upload(form, service)
    for earlier in every(form, "replaces"):
        with suppress(ConflictError, NotFoundError):
            await service.datasets.delete(earlier)
    # The next page's form starts from these options, so that corrections add up.
    options = urlencode([field for field in filled(form) if field[0] != "replaces"])
    return go_to(f"/ui/datasets/{dataset.id}?{options}".rstrip("?"))


@router.post("/example")
async def take_example(service: Handlers) -> Response:
    dataset, target = await add_example(service)
    return go_to(f"/ui/datasets/{dataset.id}?{urlencode({'target': target})}")


@router.get("/datasets/{id}")
async def show_dataset(id: str, request: Request, service: Handlers) -> Response:
    dataset = await service.datasets.get(id)
    first, rest = dataset.columns[:_COLUMNS_AT_EACH_END], dataset.columns[_COLUMNS_AT_EACH_END:]
    return await page(
        "dataset.html",
        dataset=dataset,
        shown=first + rest[-_COLUMNS_AT_EACH_END:],
        rows=(await service.datasets.rows(id, _PREVIEW)).rows,
        given=request.query_params,
        types=get_args(ColumnType),
        model_name=_model_name(dataset.name or ""),
    )


@router.post("/datasets/{id}/delete")
async def remove_dataset(id: str, service: Handlers) -> Response:
    await service.datasets.delete(id)
    return go_to("/ui/datasets")


def _model_name(file_name: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", PurePath(file_name).stem.lower()))[:40] or "model"
