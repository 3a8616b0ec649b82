"""What the route modules share: parameters, routers and downloads."""

from collections.abc import Iterator
from typing import Annotated, BinaryIO
from urllib.parse import quote

from fastapi import APIRouter, Depends, Path, Request
from fastapi.responses import StreamingResponse

from fewdim_service.handlers.service import Service
from fewdim_service.http.bodies import JsonRoute
from fewdim_service.schemas import NAME

# For a picture or a report that is opened on its own. It holds users' text, and may run nothing.
INERT = {"content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}
TABLE_TYPES = {"csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
_CHUNK_BYTES = 2**20


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


Handlers = Annotated[Service, Depends(_service)]
ModelName = Annotated[str, Path(pattern=f"^{NAME}$", examples=["example"])]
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
    named = f'filename="{name}"' if name == quote(name) else f"filename*=utf-8''{quote(name)}"
    headers = {"content-disposition": f"attachment; {named}", "content-length": str(size)}
    return StreamingResponse(chunks(), media_type=media_type, headers=headers)
