"""Answers predictions ahead of FastAPI, which costs more than the model does."""

from functools import lru_cache

from fastapi import APIRouter
from fastapi.routing import APIRoute
from pydantic import TypeAdapter, ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from fewdim_service.api import predict
from fewdim_service.api.layers.replies import reply
from fewdim_service.api.protocols import mlflow, open_inference
from fewdim_service.handlers.requests import Level
from fewdim_service.handlers.service import Service

_LEVEL: TypeAdapter[float | None] = TypeAdapter(Level)


def _route(router: APIRouter, name: str) -> APIRoute:
    return next(r for r in router.routes if isinstance(r, APIRoute) and r.name == name)


_ROUTES: list[tuple[APIRoute, predict.Answering]] = [
    (_route(predict.router, "predict"), predict.answer),
    (_route(open_inference.router, "infer"), open_inference.answer),
    (_route(mlflow.router, "invoke"), mlflow.answer),
]


class HotRoutes:
    """A query with anything but a sound `level` is left to FastAPI, to read or to refuse."""

    def __init__(self, app: ASGIApp, service: Service) -> None:
        self._app = app
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST":
            query = scope["query_string"]
            level = _level_in(query) if query else None
            for route, answer in _ROUTES if level or not query else ():
                if path := route.path_regex.match(scope["path"]):
                    scope["route"] = route
                    headers = dict(scope["headers"])
                    answered = await answer(self._service, path["ref"], headers, receive, level)
                    return await reply(send, 200, *answered)
        return await self._app(scope, receive, send)


@lru_cache(64)
def _level_in(query: bytes) -> float | None:
    name, _, value = query.partition(b"=")
    try:
        return _LEVEL.validate_python(value) if name == b"level" else None
    except ValidationError:
        return None
