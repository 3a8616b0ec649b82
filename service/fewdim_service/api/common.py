"""What the route modules share: parameters, downloads, and OpenAPI for bodies we read ourselves."""

from collections.abc import Iterator
from typing import Annotated, Any, BinaryIO

from fastapi import APIRouter, Depends, Path, Request
from fastapi.responses import StreamingResponse

from fewdim_service.api.bodies import JsonRoute
from fewdim_service.handlers.service import Service

_CHUNK_BYTES = 2**20
_BINARY = {"schema": {"type": "string", "format": "binary"}}


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Handlers = Annotated[Service, Depends(_service)]
Ref = Annotated[
    str,
    Path(
        description="`name` (its newest version), `name@3` or `name@alias`.",
        openapi_examples={"newest": {"value": "example"}},
    ),
]


def new_router(tag: str) -> APIRouter:
    return APIRouter(tags=[tag], route_class=JsonRoute)


def download(file: BinaryIO, name: str, media_type: str) -> StreamingResponse:
    def chunks() -> Iterator[bytes]:
        with file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk

    size = file.seek(0, 2)
    file.seek(0)
    headers = {"content-disposition": f'attachment; filename="{name}"', "content-length": str(size)}
    return StreamingResponse(chunks(), media_type=media_type, headers=headers)


def file_reply(*media_types: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": dict.fromkeys(media_types, _BINARY)}}


def table_body(csv: str, **json_examples: object) -> dict[str, Any]:
    """OpenAPI for a body that is rows in JSON, or a file."""
    rows = {"type": "array", "items": {"type": ["object", "array"]}}
    columns = {"type": "array", "items": {"type": "string"}}
    content = {
        "application/json": {
            "schema": {"type": "object", "properties": {"rows": rows, "columns": columns}},
            "examples": {name: {"value": value} for name, value in json_examples.items()},
        },
        "text/csv": {"schema": {"type": "string"}, "example": csv},
        "multipart/form-data": {
            "schema": {
                "type": "object",
                "properties": {"file": _BINARY["schema"]},
                "required": ["file"],
            }
        },
        "application/vnd.apache.arrow.stream": _BINARY,
        "application/octet-stream": _BINARY,
    }
    return {"requestBody": {"required": True, "content": content}}
