from typing import Annotated

from fastapi import Body, Query, Request, Response

from fewdim.tables.derivations import Derivation
from fewdim.tables.options import ReadOptions
from fewdim_service.http import examples
from fewdim_service.http.bodies import open_body
from fewdim_service.http.openapi import table_body
from fewdim_service.http.routing import Handlers, new_router
from fewdim_service.schemas import Dataset, DatasetPage, Paging, RowPage

router = new_router("data sets")

_OTHER = "the id of another data set"
_DERIVATIONS = {
    "read again": {"read": {"transpose": True}},
    "append": {"append": _OTHER},
    "join by key": {"join": _OTHER, "on": "sample"},
    "join by time": {"join": _OTHER, "on": "time", "within": "10min"},
    "pivot": {"pivot": {"index": "time", "columns": "tag", "values": "value", "every": "5min"}},
}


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


@router.post("/datasets/{id}/derive", status_code=201, response_model_exclude_unset=True)
async def derive_dataset(
    id: str,
    derivation: Annotated[
        Derivation, Body(openapi_examples={k: {"value": v} for k, v in _DERIVATIONS.items()})
    ],
    response: Response,
    service: Handlers,
) -> Dataset:
    """Make a new data set: read the file again, append, join or pivot. The parents stay."""
    dataset = await service.datasets.derive(id, derivation)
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
