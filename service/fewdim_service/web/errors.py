"""Shows a problem document as a page, when a person has asked for a page."""

import json
import re
from collections.abc import Awaitable
from functools import partial

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fewdim_service.http.problems import MEDIA_TYPE
from fewdim_service.web.labels import reworded
from fewdim_service.web.pages import page

_PAGE_PATH = re.compile("/(docs|ui(/.*)?)?")


class ErrorPages:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        is_page = _PAGE_PATH.fullmatch(scope.get("path", ""))
        if is_page and "text/html" in Headers(scope=scope).get("accept", ""):
            send = partial(self._send, scope, receive, send)
        return self._app(scope, receive, send)

    async def _send(self, scope: Scope, receive: Receive, send: Send, message: Message) -> None:
        if message["type"] == "http.response.start":
            scope["is_problem"] = Headers(scope=message).get("content-type") == MEDIA_TYPE
        if not scope["is_problem"]:
            await send(message)
        elif message["type"] == "http.response.body":
            problem = json.loads(message["body"])
            problem["detail"] = reworded(problem["detail"])
            wants_key = scope.get("needs_key") and problem["status"] in (401, 403)
            reply = await page("key.html" if wants_key else "error.html", problem=problem)
            reply.status_code = problem["status"]
            if reply.status_code == 401:
                # Basic brings up the browser's own prompt, which cannot say what to type.
                scheme = "Basic" if scope["query_string"] == b"prompt" else "Bearer"
                reply.headers["www-authenticate"] = f'{scheme} realm="fewdim"'
            await reply(scope, receive, send)
