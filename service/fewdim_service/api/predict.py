"""Predict, the hot route, and transform."""

import re
from collections.abc import Awaitable
from functools import partial
from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field
from starlette.types import ASGIApp, Receive, Scope, Send

from fewdim.tables.options import ReadOptions
from fewdim.tables.schema import Label
from fewdim_service.api import codecs, examples
from fewdim_service.api.bodies import RawHeaders, media_type, read_body
from fewdim_service.api.common import Handlers, Ref, file_reply, new_router, table_body
from fewdim_service.api.layers.replies import reply
from fewdim_service.handlers.predictions import Work
from fewdim_service.handlers.requests import Level
from fewdim_service.handlers.service import Service

router = new_router("predictions")

_ROWS = table_body(**examples.UNLABELLED)
_PREDICT_PATH = re.compile("/models/([^/]+)/predict")


class PredictQuery(ReadOptions):
    level: Level = None


class CellWarning(BaseModel):
    row: int
    column: str | None
    message: str


class Prediction(BaseModel):
    """By column, with rows in the order sent."""

    model: str
    predictions: list[Label | list[float | None] | None]
    targets: list[str] = Field([], description="Only with several targets: their order.")
    classes: list[Label] = Field([], description="Classification only.")
    probabilities: list[list[float | None] | None] = Field([], description="One for each class.")
    intervals: list[Any] = Field([], description="Regression only: `[low, high]` for each target.")
    unusual: list[bool | None] = Field(description="The row is unlike the training data.")
    warnings: list[CellWarning]


class Components(BaseModel):
    model: str
    components: list[list[float | None] | None]
    warnings: list[CellWarning]


@router.post(
    "/models/{ref}/predict",
    response_model=Prediction,
    responses=file_reply(codecs.ARROW.decode()),
    openapi_extra=_ROWS,
)
async def predict(
    ref: Ref, query: Annotated[PredictQuery, Query()], request: Request, service: Handlers
) -> Response:
    """Rows as JSON, CSV, Arrow or any file that can be uploaded. `Accept` can ask for Arrow."""
    options = ReadOptions(**query.model_dump(exclude={"level"}))
    headers = dict(request.scope["headers"])
    kind, content = await _predict(service, ref, headers, request.receive, options, query.level)
    return Response(content, media_type=kind.decode())


@router.post("/models/{ref}/transform", response_model=Components, openapi_extra=_ROWS)
async def transform(
    ref: Ref, options: Annotated[ReadOptions, Query()], request: Request, service: Handlers
) -> Response:
    """The rows as the reducer's components."""
    body = await _body(service, dict(request.scope["headers"]), request.receive, options)
    content = await _run(service, ref, partial(codecs.transform, body), body)
    return Response(content, media_type=codecs.JSON.decode())


class HotRoute:
    """Answers a predict without a query ahead of FastAPI, which costs more than the model does."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service
        self._route = router.routes[0]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_plain_post = scope.get("method") == "POST" and not scope["query_string"]
        if not (path := is_plain_post and _PREDICT_PATH.fullmatch(scope["path"])):
            return await self._app(scope, receive, send)
        scope["route"] = self._route
        kind, content = await _predict(self._service, path[1], dict(scope["headers"]), receive)
        return await reply(send, 200, kind, content)


async def _predict(
    service: Service,
    ref: str,
    headers: RawHeaders,
    receive: Receive,
    options: ReadOptions = codecs.NO_OPTIONS,
    level: float | None = None,
) -> tuple[bytes, bytes]:
    """The reply's media type and content."""
    body = await _body(service, headers, receive, options)
    as_arrow = codecs.ARROW in headers.get(b"accept", b"")
    content = await _run(service, ref, partial(codecs.predict, body, level, as_arrow), body)
    return codecs.ARROW if as_arrow else codecs.JSON, content


async def _body(
    service: Service, headers: RawHeaders, receive: Receive, options: ReadOptions
) -> codecs.Body:
    limits = service.settings.predict_limits
    content = await read_body(headers, receive, limits.bytes)
    return codecs.Body.of(content, media_type(headers), options, limits)


def _run(service: Service, ref: str, work: Work, body: codecs.Body) -> Awaitable[bytes]:
    return service.predictions.run(ref, work, len(body.content), heavy=body.format == "file")
