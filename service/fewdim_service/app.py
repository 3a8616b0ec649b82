"""The ASGI application: the layers, then the hot routes, then FastAPI."""

from importlib.metadata import version
from typing import Any, NoReturn

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp

from fewdim_service import api
from fewdim_service.handlers.service import Service
from fewdim_service.http import problems
from fewdim_service.http.guard import Guard
from fewdim_service.http.hot import HotRoutes
from fewdim_service.http.observer import Observer
from fewdim_service.http.openapi import paths_without_key
from fewdim_service.http.proxies import BehindProxy
from fewdim_service.protocols import PROTOCOLS
from fewdim_service.schemas import Problem
from fewdim_service.settings import Settings
from fewdim_service.web import routes as web
from fewdim_service.web.errors import ErrorPages

_ROUTERS = (*api.ROUTERS, *(protocol.router for protocol in PROTOCOLS), web.router)
_PROBLEM = {
    "description": "A problem document whose `detail` names the cause and the remedy.",
    "content": {problems.MEDIA_TYPE: {"schema": Problem.model_json_schema()}},
}


def create_app(settings: Settings) -> ASGIApp:
    """Each layer wraps the one before, so a request meets the last one first."""
    service = Service(settings)
    app: ASGIApp = HotRoutes(_routes(service), service, PROTOCOLS)
    app = Guard(app, settings, PROTOCOLS, paths_without_key(_ROUTERS))
    app = problems.Problems(app, PROTOCOLS)
    app = ErrorPages(app)
    app = Observer(app, PROTOCOLS)
    return BehindProxy(app, settings.root_path)


class _Api(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """The guard checks the key out of FastAPI's sight, so it is declared here."""
        document = super().openapi()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"key": []}, {}]
        return document


def _routes(service: Service) -> FastAPI:
    app = _Api(
        title="fewdim",
        summary="Upload a table; get a small, fast, honestly scored model behind a URL.",
        version=version("fewdim"),
        openapi_url=None,
        docs_url=None,
        redoc_url=None,
        lifespan=lambda _: service.running(),
        responses={"4XX": _PROBLEM, "5XX": _PROBLEM},
        generate_unique_id_function=lambda route: route.name,
        exception_handlers=dict.fromkeys(
            (Exception, HTTPException, RequestValidationError), _leave_to_the_problems_layer
        ),
    )
    app.state.service = service
    for router in _ROUTERS:
        app.include_router(router)
    return app


async def _leave_to_the_problems_layer(request: Request, error: Exception) -> NoReturn:
    raise error
