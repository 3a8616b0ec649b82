"""MLflow's scoring server. That serves one model, so its base URL is /models/{ref} here."""

from functools import partial
from typing import Any

import msgspec
from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from starlette.types import Receive

from fewdim.arrays import Plain
from fewdim.errors import InputError
from fewdim.runtime.predictor import Predictor
from fewdim.schema.rows import RowReader
from fewdim_service.api import codecs
from fewdim_service.api.bodies import RawHeaders, media_type
from fewdim_service.api.common import Handlers, Ref
from fewdim_service.api.predict import respond
from fewdim_service.api.protocols.compression import read_inflated
from fewdim_service.api.protocols.openapi import FAILURES, json_body
from fewdim_service.handlers.predictions import Question
from fewdim_service.handlers.requests import Level
from fewdim_service.handlers.service import Service

router = APIRouter(tags=["MLflow"], responses=FAILURES)

_FORMS = ("dataframe_split", "dataframe_records", "instances", "inputs")
_BODY = json_body(
    split={"dataframe_split": {"columns": ["length", "width"], "data": [[5, 2.5]]}},
    records={"dataframe_records": [{"length": 5, "width": 2.5}], "params": {"details": True}},
)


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


@router.post("/models/{ref}/invocations", openapi_extra=_BODY)
async def invoke(ref: Ref, request: Request, service: Handlers, level: Level = None) -> Response:
    """`dataframe_split`, `dataframe_records`, `instances` or `inputs`; or CSV, or Parquet."""
    return await respond(answer, service, ref, request, level)


@router.get("/models/{ref}/ping", response_class=PlainTextResponse)
async def ping(ref: Ref, service: Handlers) -> str:
    """The model is there and loads."""
    await service.cache.predictor(await service.cache.resolve(ref))
    return "\n"


async def answer(
    service: Service, ref: str, headers: RawHeaders, receive: Receive, level: float | None
) -> codecs.Reply:
    limits = service.settings.predict_limits
    content = await read_inflated(headers, receive, limits.bytes)
    body = codecs.Body.of(content, media_type(headers), codecs.NO_OPTIONS, limits)
    work = partial(_score, body, level)
    content = await service.predictions.run(ref, work, len(content), heavy=body.format == "file")
    return codecs.Reply(codecs.JSON, content)


def _score(body: codecs.Body, level: float | None, model: Predictor, ref: str) -> Question:
    if body.format == "json":
        request = _decode(body.content)
        params = request.params or _Params()
        cells = codecs.read_rows(model.reader, body.limits, *_rows_of(request, model.reader))
    else:
        params, cells = _Params(), body.read(model.reader)
    if params.details:
        return Question(cells, params.level or level, partial(codecs.as_json, model, ref))
    return Question(cells, None, partial(_predictions_alone, model))


def _predictions_alone(model: Predictor, answer: Plain) -> bytes:
    """A strict client would refuse any other key."""
    return codecs.encode(model.listed({"predictions": answer["predictions"]}))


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
