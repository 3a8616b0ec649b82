from typing import Annotated, Literal

from fastapi import Depends, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from fewdim.tables.options import ReadOptions
from fewdim_service.handlers.offloaded import Rows
from fewdim_service.http import examples
from fewdim_service.http.openapi import file_reply, table_body
from fewdim_service.http.routing import Handlers, ModelName, Ref, download, new_router
from fewdim_service.http.rows import rows_of
from fewdim_service.schemas import (
    ALIAS,
    Alias,
    Evaluation,
    Metrics,
    Model,
    ModelFilter,
    ModelPage,
    Name,
    Recalibrated,
    Verbatim,
)

router = new_router("models")

_LABELLED_ROWS = table_body(**examples.LABELLED, stored=examples.STORED)
_FILE_TYPE = "application/octet-stream"

AliasName = Annotated[
    str, Path(pattern=f"^{ALIAS}$", description="It starts with a letter.", examples=["live"])
]


class AliasTarget(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: int = Field(ge=1, examples=[1])


class RecalibrateQuery(ReadOptions):
    name: Name | None = Field(None, description="Save the new version under this name.")


async def _labelled_rows(
    options: Annotated[ReadOptions, Query()], request: Request, service: Handlers
) -> Rows:
    return await rows_of(options, request, service)


LabelledRows = Annotated[Rows, Depends(_labelled_rows)]


@router.get("/models")
async def list_models(query: Annotated[ModelFilter, Query()], service: Handlers) -> ModelPage:
    """Every version, newest first."""
    return await service.models.page(query)


@router.get("/models/{ref}", response_model_exclude_unset=True)
async def describe_model(ref: Ref, service: Handlers) -> Model:
    return await service.models.get(ref)


@router.get("/models/{ref}/metrics")
async def read_metrics(ref: Ref, service: Handlers) -> Verbatim[Metrics]:
    """Scores on rows that took no part in fitting, beside the training score and a baseline."""
    return await service.models.metrics(ref)


@router.get("/models/{ref}/file", response_class=Response, responses=file_reply(_FILE_TYPE))
async def download_model(
    ref: Ref, service: Handlers, format: Literal["joblib", "onnx"] = "joblib"
) -> Response:
    """To predict without a server: with `fewdim.load(path)`, or with any ONNX runtime."""
    exact, file = await (service.exports.onnx if format == "onnx" else service.models.file)(ref)
    return download(file, f"{exact.replace('@', '-')}.{format}", _FILE_TYPE)


@router.post("/models/{ref}/evaluate", openapi_extra=_LABELLED_ROWS)
async def evaluate(ref: Ref, rows: LabelledRows, service: Handlers) -> Verbatim[Evaluation]:
    """Scores, drift and the unusual rate of rows or of `{"dataset": id}`. Scores need labels."""
    return await service.models.evaluate(ref, rows)


@router.post("/models/{ref}/recalibrate", status_code=201, openapi_extra=_LABELLED_ROWS)
async def recalibrate(
    ref: Ref,
    query: Annotated[RecalibrateQuery, Query()],
    request: Request,
    response: Response,
    service: Handlers,
) -> Verbatim[Recalibrated]:
    """Make a new version that is adjusted to recent labelled rows, or to `{"dataset": id}`."""
    rows = await rows_of(query, request, service)
    made = await service.models.recalibrate(ref, rows, query.name)
    response.headers["location"] = f"/models/{made['model']}"
    return made


@router.put("/models/{name}/aliases/{alias}")
async def set_alias(
    name: ModelName, alias: AliasName, target: AliasTarget, service: Handlers
) -> Alias:
    """Make `name@alias` mean this version."""
    return await service.models.set_alias(name, alias, target.version)


@router.delete("/models/{name}/aliases/{alias}", status_code=204)
async def delete_alias(name: ModelName, alias: AliasName, service: Handlers) -> None:
    await service.models.delete_alias(name, alias)


@router.delete("/models/{ref}", status_code=204)
async def delete_model(ref: Ref, service: Handlers, all_versions: bool = False) -> None:
    """Delete the one version that the ref means. Refused while it has an alias or is scoring."""
    await service.models.delete(ref, all_versions=all_versions)
