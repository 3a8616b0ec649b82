"""The protocol's routes."""

import re
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request, Response
from pydantic import AfterValidator
from starlette.types import Receive

import fewdim
from fewdim.errors import InputError
from fewdim.runtime.predictor import Predictor
from fewdim_service.handlers.service import Service
from fewdim_service.http import codecs
from fewdim_service.http.bodies import RawHeaders
from fewdim_service.http.compression import compressed, read_inflated
from fewdim_service.http.openapi import NEEDS_NO_KEY, failures, file_reply, json_body
from fewdim_service.http.protocol import Protocol, respond
from fewdim_service.http.replies import Reply
from fewdim_service.http.routing import Handlers
from fewdim_service.protocols.open_inference import inference, replies
from fewdim_service.schemas import Level

router = APIRouter(tags=["Open Inference Protocol"], responses=failures(replies.InferenceError))

_JSON_SIZE = b"inference-header-content-length"
_BINARY = b"application/octet-stream"
_BODY = json_body(
    matrix={"inputs": [{"name": "x", "shape": [1, 2], "datatype": "FP64", "data": [5, 2.5]}]},
    columns={
        "inputs": [
            {"name": "length", "shape": [1, 1], "datatype": "FP64", "data": [5]},
            {"name": "width", "shape": [1, 1], "datatype": "FP64", "data": [2.5]},
        ]
    },
)


def _as_ref(path: str) -> str:
    return path.replace("/versions/", "@")


Ref = Annotated[
    str,
    Path(
        description="A ref, or `name/versions/3`, or `name/versions/alias`.",
        openapi_examples={"newest": {"value": "example"}},
    ),
    AfterValidator(_as_ref),
]


async def _loaded(ref: Ref, service: Handlers) -> tuple[str, str, Predictor]:
    version = await service.cache.resolve(ref)
    return version.name, version.ref.partition("@")[2], await service.cache.predictor(version)


Loaded = Annotated[tuple[str, str, Predictor], Depends(_loaded)]


@router.get("/v2")
@router.get("/v2/", include_in_schema=False)
async def server_metadata() -> replies.ServerMetadata:
    return {"name": "fewdim", "version": fewdim.__version__, "extensions": ["binary_tensor_data"]}


@router.get("/v2/health/live", openapi_extra=NEEDS_NO_KEY)
async def server_live() -> replies.ServerLive:
    return {"live": True}


@router.get("/v2/health/ready", openapi_extra=NEEDS_NO_KEY)
async def server_ready(service: Handlers) -> replies.ServerReady:
    await service.health.ready()
    return {"live": True, "ready": True}


@router.get("/v2/models/{ref:path}/ready")
async def model_ready(loaded: Loaded) -> replies.ModelReady:
    return {"name": loaded[0], "ready": True}


@router.post(
    "/v2/models/{ref:path}/infer",
    response_model=replies.InferenceReply,
    responses=file_reply(_BINARY.decode()),
    openapi_extra=_BODY,
)
async def infer(ref: str, request: Request, service: Handlers, level: Level = None) -> Response:
    """One matrix, or an input for each column; as JSON or as binary tensors."""
    return await respond(answer, service, ref, request, level)


@router.get("/v2/models/{ref:path}")
async def model_metadata(loaded: Loaded) -> replies.ModelMetadata:
    name, version, model = loaded
    return {
        "name": name,
        "versions": [version],
        "platform": "fewdim_joblib",
        "inputs": inference.describe_inputs(model),
        "outputs": [
            {"name": output, "datatype": datatype, "shape": [-1, width]}
            for output, (datatype, width) in inference.output_types(model).items()
        ],
    }


async def answer(
    service: Service, ref: str, headers: RawHeaders, receive: Receive, level: float | None
) -> Reply:
    limits = service.settings.predict_limits
    content = await read_inflated(headers, receive, limits.bytes)
    work = partial(inference.infer, content, _json_size(headers, len(content)), limits, level)
    content = await service.predictions.run(_as_ref(ref), work, len(content))
    if json_size := content.find(inference.END_OF_JSON) + 1:
        reply = Reply(_BINARY, content, ((_JSON_SIZE, b"%d" % json_size),))
    else:
        reply = Reply(codecs.JSON, content)
    return await compressed(reply, headers)


def _json_size(headers: RawHeaders, body_size: int) -> int:
    if (given := headers.get(_JSON_SIZE)) is None:
        return body_size
    if given.isdigit() and len(given) < 20 and int(given) <= body_size:
        return int(given)
    raise InputError("Inference-Header-Content-Length must be the length of the body's JSON part.")


def _error(status: int, detail: str) -> tuple[int, replies.InferenceError]:
    return 400 if status == 422 else status, {"error": detail}


PROTOCOL = Protocol(router, re.compile("/v2(/.*)?", re.DOTALL), infer, answer, _error)
