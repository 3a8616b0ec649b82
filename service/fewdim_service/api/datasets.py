from typing import Annotated

from fastapi import Query, Request, Response

from fewdim.tables.options import ReadOptions
from fewdim_service.http import examples
from fewdim_service.http.bodies import open_body
from fewdim_service.http.openapi import table_body
from fewdim_service.http.routing import Handlers, new_router
from fewdim_service.schemas import Dataset, DatasetPage, Paging, RowPage

router = new_router("data sets")


@router.post(
    "/datasets",
    status_code=201,
    response_model_exclude_unset=True,
    openapi_extra=table_body(**examples.LABELLED),
)
async def upload_dataset(
    options: Annotated[ReadOptions, Query()],
    request: Request,
    response: Response,
    service: Handlers,
) -> Dataset:
    """Send a file as multipart `file` or as the raw body, or rows as JSON."""
    headers, limit = dict(request.scope["headers"]), service.settings.max_upload_bytes
    async with open_body(headers, request.receive, limit) as (chunks, name):
        dataset = await service.datasets.create(chunks, options, name)
    response.headers["location"] = f"/datasets/{dataset.id}"
    return dataset


@router.get("/datasets")
async def list_datasets(paging: Annotated[Paging, Query()], service: Handlers) -> DatasetPage:
    """Newest first."""
    return await service.datasets.page(paging)


@router.get("/datasets/{id}", response_model_exclude_unset=True)
async def describe_dataset(id: str, service: Handlers) -> Dataset:
    return await service.datasets.get(id)


@router.get("/datasets/{id}/rows")
async def read_rows(id: str, paging: Annotated[Paging, Query()], service: Handlers) -> RowPage:
    return await service.datasets.rows(id, paging)


@router.delete("/datasets/{id}", status_code=204)
async def delete_dataset(id: str, service: Handlers) -> None:
    """Models fitted on it go on working. Refused while a job needs it."""
    await service.datasets.delete(id)
