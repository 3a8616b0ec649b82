"""Answers predictions ahead of FastAPI, which costs more than the model does."""

from collections.abc import Sequence
from functools import lru_cache

from pydantic import TypeAdapter, ValidationError
from starlette.types import ASGIApp, Receive, Scope, Send

from fewdim_service.handlers.service import Service
from fewdim_service.http.protocol import Protocol
from fewdim_service.http.replies import WHOLE_REPLIES, send_reply
from fewdim_service.schemas import Level

_LEVEL: TypeAdapter[float | None] = TypeAdapter(Level)


class HotRoutes:
    """A query with anything but a sound `level` is left to FastAPI, to read or to refuse."""

    def __init__(self, app: ASGIApp, service: Service, protocols: Sequence[Protocol]) -> None:
        self._app = app
        self._service = service
        self._routes = [(protocol.hot_route, protocol.answer) for protocol in protocols]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") == "POST":
            query = scope["query_string"]
            level = _level_in(query) if query else None
            for route, answer in self._routes if level or not query else ():
                if path := route.path_regex.match(scope["path"]):
                    scope["route"] = route
                    headers = dict(scope["headers"])
                    answered = await answer(self._service, path["ref"], headers, receive, level)
                    at_once = WHOLE_REPLIES in scope.get("extensions", ())
                    return await send_reply(send, 200, answered, at_once=at_once)
        return await self._app(scope, receive, send)


@lru_cache(64)
def _level_in(query: bytes) -> float | None:
    name, _, value = query.partition(b"=")
    try:
        return _LEVEL.validate_python(value) if name == b"level" else None
    except ValidationError:
        return None
