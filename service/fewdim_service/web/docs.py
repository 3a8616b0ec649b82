"""Swagger UI, from files on this server."""

from importlib.resources import files
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse

from fewdim_service.web.pages import HEADERS_WITH_FILES, page

router = APIRouter()

_FOLDER = files("fastapi_offline") / "static"


@router.get("/docs")
async def show_docs() -> Response:
    reply = await page("docs.html")
    reply.headers.update(HEADERS_WITH_FILES)
    return reply


@router.get("/docs/{name}")
async def send_docs_file(name: Literal["swagger-ui-bundle.js", "swagger-ui.css"]) -> Response:
    return FileResponse(str(_FOLDER / name))
