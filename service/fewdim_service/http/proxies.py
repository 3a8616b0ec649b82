"""Life behind a reverse proxy, which may change the scheme, the host and the start of the path."""

import re
from collections.abc import Awaitable
from functools import partial
from urllib.parse import quote

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from fewdim_service.settings import ROOT_PATH

_SIGNS_OF_A_PROXY = frozenset(
    b"forwarded via x-real-ip x-forwarded-for x-forwarded-host x-forwarded-port x-forwarded-prefix "
    b"x-forwarded-proto x-forwarded-server".split()
)
# Users' text cannot match, since its quotes are escaped.
_LINK_FROM_ROOT = re.compile(rb'(?:href|src|action)="(?=/(?!/))')


class BehindProxy:
    """Routes and pages link from `/`. For a request through a proxy, this makes those links work.

    It sets the scope's `public_root`: the proxy's path if that is known, or else a relative one.
    """

    def __init__(self, app: ASGIApp, root_path: str) -> None:
        self._app = app
        self._root_path = root_path

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] != "http":
            return self._app(scope, receive, send)
        has_root_path = self._root_path and f"{scope['path']}/".startswith(f"{self._root_path}/")
        if has_root_path:  # Some proxies take it off, and some leave it on.
            scope["path"] = scope["path"].removeprefix(self._root_path) or "/"
        # With no settings at all, nginx adds no header, but it speaks HTTP/1.0.
        is_old = scope["http_version"] == "1.0"
        if has_root_path or is_old or not _SIGNS_OF_A_PROXY.isdisjoint(dict(scope["headers"])):
            scope["public_root"] = self._public_root(scope)
            send = partial(_send_with_public_links, scope, send)
        return self._app(scope, receive, send)

    def _public_root(self, scope: Scope) -> str:
        prefix = Headers(scope=scope).get("x-forwarded-prefix", "").rstrip("/")
        known = prefix if re.fullmatch(ROOT_PATH, prefix) else ""
        depth = scope["raw_path"].count(b"/") - 1
        return self._root_path or known or "/".join([".."] * depth) or "."


def is_proxied(scope: Scope) -> bool:
    return "public_root" in scope


def public_url(scope: Scope) -> str:
    """The server's address for its callers, as far as a proxy tells it."""
    headers, root = Headers(scope=scope), scope.get("public_root", "")
    scheme = "https" if headers.get("x-forwarded-proto", "").startswith("https") else "http"
    host = headers.get("x-forwarded-host", headers.get("host", "localhost")).partition(",")[0]
    return f"{scheme}://{quote(host, safe=':[]')}{root if root.startswith('/') else ''}"


async def _send_with_public_links(scope: Scope, send: Send, message: Message) -> None:
    root: str = scope["public_root"]
    if message["type"] == "http.response.start":
        headers = MutableHeaders(scope=message)
        if location := headers.get("location"):
            headers["location"] = root + re.sub("^https?://[^/]*", "", location)
        if headers.get("content-type", "").startswith("text/html"):
            scope["start_of_page"] = message  # Its length is about to change.
            return
    elif start := scope.get("start_of_page"):
        start["page"] = start.get("page", b"") + message.get("body", b"")
        if message.get("more_body"):
            return
        page = _LINK_FROM_ROOT.sub(lambda link: link[0] + root.encode(), start.pop("page"))
        MutableHeaders(scope=start)["content-length"] = str(len(page))
        await send(start)
        message = {"type": "http.response.body", "body": page}
    await send(message)
