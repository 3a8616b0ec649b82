"""fewdim's own routes that run a model on rows."""

import re
from collections.abc import Awaitable
from functools import partial
from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import Field
from starlette.types import Receive

from fewdim.runtime.check import TOP_COLUMNS
from fewdim.tables.options import ReadOptions
from fewdim_service.errors import ForbiddenError
from fewdim_service.handlers.service import Service
from fewdim_service.http import codecs, examples
from fewdim_service.http.bodies import RawHeaders, media_type, read_body
from fewdim_service.http.openapi import file_reply, table_body
from fewdim_service.http.protocol import Protocol, respond
from fewdim_service.http.replies import Reply
from fewdim_service.http.routing import Handlers, Ref, new_router
from fewdim_service.schemas import Checked, Level, Prediction, Transformed
from fewdim_service.serving.predictions import Work

router = new_router("predictions")

_ROWS = table_body(**examples.UNLABELLED)
_ROWS_OR_STORED = table_body(**examples.UNLABELLED, stored=examples.STORED)


class PredictQuery(ReadOptions):
    level: Level = None


class CheckQuery(ReadOptions):
    false_alarms: float | None = Field(
        None, description="Move the limits, so that this share of normal rows passes them."
    )
    top: int = Field(TOP_COLUMNS, ge=0, le=100_000, description="Contributions for each row.")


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


@router.post("/models/{ref}/transform", response_model=Transformed, openapi_extra=_ROWS)
async def transform(
    ref: Ref, options: Annotated[ReadOptions, Query()], request: Request, service: Handlers
) -> Response:
    """The rows as the reducer's components."""
    body = await _body(service, dict(request.scope["headers"]), request.receive, options)
    content = await _run(service, ref, partial(codecs.transform, body), body)
    return Response(content, media_type=codecs.JSON.decode())


@router.post("/models/{ref}/check", response_model=Checked, openapi_extra=_ROWS_OR_STORED)
async def check(
    ref: Ref, query: Annotated[CheckQuery, Query()], request: Request, service: Handlers
) -> Response:
    """How unlike the training rows each row is, and which columns make it so."""
    options = ReadOptions(**query.model_dump(include=set(ReadOptions.model_fields)))
    body = await _body(service, dict(request.scope["headers"]), request.receive, options)
    if (id := codecs.dataset_id(body.content)) is None:
        work = partial(codecs.check, body, query.false_alarms, query.top)
        content = await _run(service, ref, work, body)
    elif request.scope.get("has_predict_key"):
        raise ForbiddenError("This key may not read data sets. Send the rows, or use the main key.")
    else:
        rows = await service.datasets.as_rows(id)
        content = codecs.encode(
            await service.models.check(ref, rows, query.false_alarms, query.top)
        )
    return Response(content, media_type=codecs.JSON.decode())


async def answer(
    service: Service,
    ref: str,
    headers: RawHeaders,
    receive: Receive,
    level: float | None,
    options: ReadOptions = codecs.NO_OPTIONS,
) -> Reply:
    body = await _body(service, headers, receive, options)
    as_arrow = codecs.ARROW in headers.get(b"accept", b"")
    content = await _run(service, ref, partial(codecs.predict, body, level, as_arrow), body)
    return Reply(codecs.ARROW if as_arrow else codecs.JSON, content)


async def _body(
    service: Service, headers: RawHeaders, receive: Receive, options: ReadOptions
) -> codecs.Body:
    limits = service.settings.predict_limits
    content = await read_body(headers, receive, limits.bytes)
    return codecs.Body.of(content, media_type(headers), options, limits)


def _run(service: Service, ref: str, work: Work, body: codecs.Body) -> Awaitable[bytes]:
    heavy, is_arrow = body.format == "file", body.format == "arrow"
    return service.predictions.run(ref, work, len(body.content), heavy=heavy, is_arrow=is_arrow)


PROTOCOL = Protocol(router, re.compile("/models/[^/]+/(predict|transform|check)"), predict, answer)
