"""All that the application needs to know about a wire format."""

import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from starlette.types import Receive

from fewdim_service.handlers.service import Service
from fewdim_service.http.bodies import RawHeaders
from fewdim_service.http.replies import Reply

# From a ref, the headers, the body and the level to a reply.
Answering = Callable[[Service, str, RawHeaders, Receive, float | None], Awaitable[Reply]]


@dataclass(frozen=True)
class Protocol:
    router: APIRouter
    # The paths that belong to it. The predict-only key may use these and no others.
    paths: re.Pattern[str]
    # The endpoint that predicts, and the function that does its work without FastAPI.
    endpoint: Callable[..., object]
    answer: Answering
    # From a status and a message to its own form of error. Without it, a problem document.
    error: Callable[[int, str], tuple[int, Mapping[str, object]]] | None = None

    @property
    def hot_route(self) -> APIRoute:
        routes = (route for route in self.router.routes if isinstance(route, APIRoute))
        return next(route for route in routes if route.endpoint is self.endpoint)


async def respond(
    answer: Answering, service: Service, ref: str, request: Request, level: float | None
) -> Response:
    """For a request that came through FastAPI."""
    reply = await answer(service, ref, dict(request.scope["headers"]), request.receive, level)
    response = Response(reply.content, media_type=reply.media_type.decode())
    response.raw_headers += reply.headers
    return response
