"""Predict and transform."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Annotated, Any

from fastapi import Query, Request, Response
from pydantic import BaseModel, Field
from starlette.types import Receive

from fewdim.schema.columns import Label
from fewdim.tables.options import ReadOptions
from fewdim_service.api import codecs, examples
from fewdim_service.api.bodies import RawHeaders, media_type, read_body
from fewdim_service.api.common import Handlers, Ref, file_reply, new_router, table_body
from fewdim_service.handlers.predictions import Work
from fewdim_service.handlers.requests import Level
from fewdim_service.handlers.service import Service

router = new_router("predictions")

_ROWS = table_body(**examples.UNLABELLED)

# From a ref, the headers, the body and the level to a reply. The hot route calls it directly.
Answering = Callable[[Service, str, RawHeaders, Receive, float | None], Awaitable[codecs.Reply]]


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
    return await respond(partial(answer, options=options), service, ref, request, query.level)


@router.post("/models/{ref}/transform", response_model=Components, openapi_extra=_ROWS)
async def transform(
    ref: Ref, options: Annotated[ReadOptions, Query()], request: Request, service: Handlers
) -> Response:
    """The rows as the reducer's components."""
    body = await _body(service, dict(request.scope["headers"]), request.receive, options)
    content = await _run(service, ref, partial(codecs.transform, body), body)
    return Response(content, media_type=codecs.JSON.decode())


async def answer(
    service: Service,
    ref: str,
    headers: RawHeaders,
    receive: Receive,
    level: float | None,
    options: ReadOptions = codecs.NO_OPTIONS,
) -> codecs.Reply:
    body = await _body(service, headers, receive, options)
    as_arrow = codecs.ARROW in headers.get(b"accept", b"")
    content = await _run(service, ref, partial(codecs.predict, body, level, as_arrow), body)
    return codecs.Reply(codecs.ARROW if as_arrow else codecs.JSON, content)


async def respond(
    answer: Answering, service: Service, ref: str, request: Request, level: float | None
) -> Response:
    """For a request that came through FastAPI."""
    reply = await answer(service, ref, dict(request.scope["headers"]), request.receive, level)
    response = Response(reply.content, media_type=reply.media_type.decode())
    response.raw_headers += reply.headers
    return response


async def _body(
    service: Service, headers: RawHeaders, receive: Receive, options: ReadOptions
) -> codecs.Body:
    limits = service.settings.predict_limits
    content = await read_body(headers, receive, limits.bytes)
    return codecs.Body.of(content, media_type(headers), options, limits)


def _run(service: Service, ref: str, work: Work, body: codecs.Body) -> Awaitable[bytes]:
    return service.predictions.run(ref, work, len(body.content), heavy=body.format == "file")
