"""The OpenAPI document, and Swagger UI from files on this server."""

from importlib.resources import files
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, JSONResponse

from fewdim_service.web.pages import HEADERS_WITH_FILES, page

router = APIRouter()

_FOLDER = files("fastapi_offline") / "static"


@router.get("/openapi.json")
async def send_openapi(request: Request) -> Response:
    root = request.scope.get("public_root")
    return JSONResponse(request.app.openapi() | ({"servers": [{"url": root}]} if root else {}))


@router.get("/docs")
async def show_docs() -> Response:
    reply = await page("docs.html")
    reply.headers.update(HEADERS_WITH_FILES)
    return reply


@router.get("/docs/{name}")
async def send_docs_file(name: Literal["swagger-ui-bundle.js", "swagger-ui.css"]) -> Response:
    return FileResponse(str(_FOLDER / name))
