"""Gives each request an id, counts and times it, and logs it."""

import logging
import re
from collections.abc import Awaitable, Sequence
from random import getrandbits
from time import perf_counter
from urllib.parse import quote

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fewdim_service import telemetry
from fewdim_service.http.protocol import Protocol
from fewdim_service.logs import fields, log

_SOUND_ID = re.compile(rb"[\w.:=-]{1,128}")
_METHODS = {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}
# Replies hold users' text, which no browser may take for a page.
_NO_SNIFFING = (b"x-content-type-options", b"nosniff")


class Observer:
    """It sets the scope's `request_id`, and its `status` once the reply has begun."""

    def __init__(self, app: ASGIApp, protocols: Sequence[Protocol]) -> None:
        self._app = app
        self._hot_paths = {protocol.hot_route.path for protocol in protocols}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start = perf_counter()
        given = dict(scope["headers"]).get(b"x-request-id")
        id = given if given and _SOUND_ID.fullmatch(given) else b"%016x" % getrandbits(64)
        scope["request_id"] = id.decode()

        def send_with_id(message: Message) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                scope["status"] = message["status"]
                message["headers"] = [*message["headers"], (b"x-request-id", id), _NO_SNIFFING]
            return send(message)

        try:
            await self._app(scope, receive, send_with_id)
        finally:
            _record(scope, perf_counter() - start, self._hot_paths)


def _record(scope: Scope, seconds: float, hot_paths: set[str]) -> None:
    status = scope.get("status", 499)  # By custom, a client that left before the reply.
    # Labels come from a closed set, or a scanner could make series without end.
    method = scope["method"] if scope["method"] in _METHODS else "OTHER"
    route = getattr(scope.get("route"), "path", "other")
    telemetry.count_request(method, route, status, seconds)

    # Polls and predictions come by the thousand, and the metrics account for them.
    is_routine = status < 400 and (method == "GET" or route in hot_paths)
    level = logging.DEBUG if is_routine else logging.INFO
    if log.isEnabledFor(level):
        path = quote(scope["path"], safe="/@")
        facts = fields(request_id=scope["request_id"], status=status, seconds=round(seconds, 6))
        log.log(level, "%s %s %d", method, path, status, extra=facts)
