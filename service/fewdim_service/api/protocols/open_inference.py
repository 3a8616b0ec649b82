"""The routes of the Open Inference Protocol ("v2"), as KServe, Triton and MLServer serve it."""

from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Request, Response
from pydantic import AfterValidator
from starlette.types import Receive

import fewdim
from fewdim.errors import InputError
from fewdim.runtime.predictor import Predictor
from fewdim_service.api import codecs
from fewdim_service.api.bodies import RawHeaders
from fewdim_service.api.common import Handlers, file_reply
from fewdim_service.api.predict import respond
from fewdim_service.api.protocols import inference
from fewdim_service.api.protocols.compression import compressed, read_inflated
from fewdim_service.api.protocols.openapi import FAILURES, json_body
from fewdim_service.handlers.requests import Level
from fewdim_service.handlers.service import Service

router = APIRouter(tags=["Open Inference Protocol"], responses=FAILURES)

_JSON_SIZE = b"inference-header-content-length"
_BINARY = b"application/octet-stream"
_NEEDS_NO_KEY: dict[str, object] = {"security": []}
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
async def server_metadata() -> dict[str, Any]:
    return {"name": "fewdim", "version": fewdim.__version__, "extensions": ["binary_tensor_data"]}


@router.get("/v2/health/live", openapi_extra=_NEEDS_NO_KEY)
async def server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/v2/health/ready", openapi_extra=_NEEDS_NO_KEY)
async def server_ready(service: Handlers) -> dict[str, bool]:
    await service.health.ready()
    return {"live": True, "ready": True}  # The specification has the first, KServe the second.


@router.get("/v2/models/{ref:path}/ready")
async def model_ready(loaded: Loaded) -> dict[str, Any]:
    return {"name": loaded[0], "ready": True}


@router.post(
    "/v2/models/{ref:path}/infer", responses=file_reply(_BINARY.decode()), openapi_extra=_BODY
)
async def infer(ref: str, request: Request, service: Handlers, level: Level = None) -> Response:
    """One matrix, or an input for each column; as JSON or as binary tensors."""
    return await respond(answer, service, ref, request, level)


@router.get("/v2/models/{ref:path}")
async def model_metadata(loaded: Loaded) -> dict[str, Any]:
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
) -> codecs.Reply:
    limits = service.settings.predict_limits
    content = await read_inflated(headers, receive, limits.bytes)
    work = partial(inference.infer, content, _json_size(headers, len(content)), limits, level)
    content = await service.predictions.run(_as_ref(ref), work, len(content))
    if json_size := content.find(inference.END_OF_JSON) + 1:
        reply = codecs.Reply(_BINARY, content, ((_JSON_SIZE, b"%d" % json_size),))
    else:
        reply = codecs.Reply(codecs.JSON, content)
    return await compressed(reply, headers)


def _json_size(headers: RawHeaders, body_size: int) -> int:
    if (given := headers.get(_JSON_SIZE)) is None:
        return body_size
    if given.isdigit() and len(given) < 20 and int(given) <= body_size:
        return int(given)
    raise InputError("Inference-Header-Content-Length must be the length of the body's JSON part.")
