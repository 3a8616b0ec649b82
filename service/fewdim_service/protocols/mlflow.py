"""MLflow's scoring server. That serves one model, so its base URL is /models/{ref} here."""

import re
from functools import partial
from typing import Any, TypedDict

import msgspec
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from starlette.types import Receive

import fewdim
from fewdim.errors import InputError
from fewdim.runtime.answer import Answer
from fewdim.runtime.predictor import Predictor
from fewdim.schema.columns import Label
from fewdim.schema.rows import RowReader
from fewdim_service.handlers.service import Service
from fewdim_service.http import codecs
from fewdim_service.http.bodies import RawHeaders, media_type
from fewdim_service.http.compression import read_inflated
from fewdim_service.http.numbers import NumbersDecoder
from fewdim_service.http.openapi import failures, file_reply, json_body
from fewdim_service.http.protocol import Protocol, respond
from fewdim_service.http.replies import Reply
from fewdim_service.http.routing import Handlers, Ref
from fewdim_service.schemas import Level, Prediction
from fewdim_service.serving.predictions import PredictRequest

_FORMS = ("dataframe_split", "dataframe_records", "instances", "inputs")
_ERROR_CODES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "RESOURCE_DOES_NOT_EXIST",
    500: "INTERNAL_ERROR",
    503: "TEMPORARILY_UNAVAILABLE",
}
_BODY = json_body(
    split={"dataframe_split": {"columns": ["length", "width"], "data": [[5, 2.5]]}},
    records={"dataframe_records": [{"length": 5, "width": 2.5}], "params": {"details": True}},
)


class MlflowPredictions(TypedDict):
    predictions: list[Label | list[float] | None]


class MlflowError(TypedDict):
    error_code: str
    message: str


router = APIRouter(tags=["MLflow"], responses=failures(MlflowError))


class _Split(msgspec.Struct, forbid_unknown_fields=True):
    data: list[Any]
    columns: list[str | int | float] | None = None
    index: Any = None


class _Params(msgspec.Struct, forbid_unknown_fields=True):
    details: bool = False
    level: codecs.Level | None = None


class _Request(msgspec.Struct):
    dataframe_split: _Split | None = None
    dataframe_records: list[dict[str, Any]] | None = None
    instances: list[Any] | dict[str, Any] | None = None
    inputs: list[Any] | dict[str, Any] | None = None
    params: _Params | None = None


_decode = codecs.json_decoder(_Request, '{"dataframe_records": [{"a": 1, "b": 2}]}')
_decode_numbers = NumbersDecoder(_decode, "data", lambda request: request.dataframe_split)


@router.post(
    "/models/{ref}/invocations", response_model=MlflowPredictions | Prediction, openapi_extra=_BODY
)
async def invoke(ref: Ref, request: Request, service: Handlers, level: Level = None) -> Response:
    """`dataframe_split`, `dataframe_records`, `instances` or `inputs`; or CSV, or Parquet."""
    return await respond(answer, service, ref, request, level)


# Their errors are JSON, which FastAPI would not say of a route that it knows to give text.
_TEXT: dict[str, Any] = {"response_class": Response, "responses": file_reply("text/plain")}


@router.get("/models/{ref}/ping", **_TEXT)
@router.get("/models/{ref}/health", **_TEXT, name="model_health")
async def ping(ref: Ref, service: Handlers) -> Response:
    """The model is there and loads."""
    await service.cache.predictor(await service.cache.resolve(ref))
    return PlainTextResponse("\n")


@router.get("/models/{ref}/version", **_TEXT)
async def server_version(ref: Ref, service: Handlers) -> Response:
    """fewdim's version, where MLflow's server gives its own."""
    await service.cache.resolve(ref)
    return PlainTextResponse(fewdim.__version__)


async def answer(
    service: Service, ref: str, headers: RawHeaders, receive: Receive, level: float | None
) -> Reply:
    limits = service.settings.predict_limits
    content = await read_inflated(headers, receive, limits.bytes)
    body = codecs.Body.of(content, media_type(headers), codecs.NO_OPTIONS, limits)
    work = partial(_score, body, level)
    content = await service.predictions.run(ref, work, len(content), heavy=body.format == "file")
    return Reply(codecs.JSON, content)


def _score(body: codecs.Body, level: float | None, model: Predictor, ref: str) -> PredictRequest:
    if body.format == "json":
        request = (_decode_numbers if model.reader.reads_only_numbers else _decode)(body.content)
        params = request.params or _Params()
        cells = codecs.read_rows(model.reader, body.limits, *_rows_of(request, model.reader))
    else:
        params, cells = _Params(), body.read(model.reader, can_warn=False)
    if params.details:
        return PredictRequest(cells, params.level or level, partial(codecs.as_json, ref))
    return PredictRequest(cells, None, _predictions_alone)


def _predictions_alone(answer: Answer) -> bytes:
    """A strict client would refuse any other key."""
    return codecs.encode(MlflowPredictions(predictions=answer.as_list("predictions")))


def _rows_of(request: _Request, reader: RowReader) -> tuple[Any, list[str] | None]:
    match [rows for form in _FORMS if (rows := getattr(request, form)) is not None]:
        case [_Split(data, labels)]:
            names = list(map(str, labels or ()))
            # pandas numbers the columns of a frame that was made from an array.
            is_numbered = labels == list(range(len(names)))
            is_unnamed = is_numbered and set(names).isdisjoint(c.name for c in reader.columns)
            return data, None if is_unnamed or labels is None else names
        case [dict(record)] if not any(isinstance(cell, list) for cell in record.values()):
            return [record], None
        case [rows]:
            return rows, None
    raise InputError(f"The body must have exactly one of the keys {', '.join(_FORMS)}.")


def _error(status: int, detail: str) -> tuple[int, MlflowError]:
    error = MlflowError(error_code=_ERROR_CODES.get(status, "BAD_REQUEST"), message=detail)
    return 400 if status == 422 else status, error


_PATHS = re.compile("/models/[^/]+/(invocations|ping|health|version)")
PROTOCOL = Protocol(router, _PATHS, invoke, answer, _error)
