from datetime import datetime
from typing import Annotated, Literal

from fastapi import Body, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from fewdim.reports.logs import LabelsAdded, Period
from fewdim.tables.options import ReadOptions
from fewdim_service.http import examples
from fewdim_service.http.openapi import file_reply, table_body
from fewdim_service.http.routing import TABLE_TYPES, Handlers, ModelName, Ref, download, new_router
from fewdim_service.http.rows import rows_of
from fewdim_service.schemas import Log, LogRequest, Status, Verbatim

router = new_router("prediction logs")


class StatusQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    period: Period | None = Field(None, description="By default the shortest that gives up to 60.")
    since: datetime | None = Field(None, description="Leave out the rows before this time.")


@router.put("/models/{name}/log")
async def start_log(
    name: ModelName,
    request: Annotated[LogRequest, Body(examples=[examples.LOG])],
    service: Handlers,
) -> Log:
    """Record the rows and answers of every version from now on, or change the log's settings."""
    return await service.logs.start(name, request)


@router.get("/models/{name}/log")
async def describe_log(name: ModelName, service: Handlers) -> Log:
    return await service.logs.get(name)


@router.get(
    "/models/{name}/log/rows", response_class=Response, responses=file_reply(*TABLE_TYPES.values())
)
async def download_log(
    name: ModelName, service: Handlers, format: Literal["csv", "parquet"] = "csv"
) -> Response:
    """Each logged row with its time, key, version, answer, inputs and label."""
    file = await service.logs.export(name, format)
    return download(file, f"{name}-log.{format}", TABLE_TYPES[format])


@router.post("/models/{name}/labels", openapi_extra=table_body(**examples.LABELS))
async def add_labels(
    name: ModelName, options: Annotated[ReadOptions, Query()], request: Request, service: Handlers
) -> Verbatim[LabelsAdded]:
    """Rows of the target, each with the key or the time of a logged row."""
    return await service.logs.add_labels(name, await rows_of(options, request, service))


@router.get("/models/{ref}/status")
async def read_status(
    ref: Ref, query: Annotated[StatusQuery, Query()], service: Handlers
) -> Verbatim[Status]:
    """Error, coverage, unusual rows and drift in the log. A plain name covers all its versions."""
    return await service.logs.status(ref, query.period, query.since)


@router.delete("/models/{name}/log", status_code=204)
async def delete_log(name: ModelName, service: Handlers) -> None:
    """Stop recording, and erase the logged rows and their labels."""
    await service.logs.stop(name)
