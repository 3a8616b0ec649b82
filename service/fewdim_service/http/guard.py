"""The one check of who may do what."""

from base64 import b64decode
from collections.abc import Awaitable, Sequence
from functools import lru_cache
from hmac import compare_digest
from urllib.parse import urlsplit

from pydantic import SecretStr
from starlette.types import ASGIApp, Receive, Scope, Send

from fewdim_service import keys
from fewdim_service.errors import ForbiddenError, UnauthorizedError
from fewdim_service.http.protocol import Protocol
from fewdim_service.http.proxies import is_proxied
from fewdim_service.settings import Settings, is_loopback

_THROUGH_A_PROXY = " A request through a proxy needs it. It is in the data folder's file api-key."


class Guard:
    def __init__(
        self,
        app: ASGIApp,
        settings: Settings,
        protocols: Sequence[Protocol],
        open_paths: frozenset[str],
    ) -> None:
        self._app = app
        self._protocols = protocols
        self._open_paths = open_paths
        self._key = keys.api_key(settings).encode()
        self._always_needs_key = settings.always_needs_key
        self._predict_key = _bytes(settings.predict_key)
        self._allowed_hosts = settings.allowed_hosts

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["type"] == "http" and scope["path"] not in self._open_paths:
            headers = dict(scope["headers"])
            # A proxy on this machine makes anyone's request look local.
            scope["needs_key"] = self._always_needs_key or is_proxied(scope)
            if scope["needs_key"]:
                self._check_key(scope, headers)
            else:
                self._check_host(headers)
                self._check_origin(headers)
        return self._app(scope, receive, send)

    def _check_key(self, scope: Scope, headers: dict[bytes, bytes]) -> None:
        scheme, _, given = headers.get(b"authorization", b"").partition(b" ")
        if scheme.lower() == b"basic":
            self._check_origin(headers)  # A browser adds this key to other sites' requests too.
            given = _password(given)
        if not (given := headers.get(b"x-api-key", given).strip()):
            why = "" if self._always_needs_key else _THROUGH_A_PROXY
            raise UnauthorizedError(f"Send the API key as 'Authorization: Bearer KEY'.{why}")
        if compare_digest(given, self._key):
            return
        if not compare_digest(given, self._predict_key):
            raise UnauthorizedError("The API key is wrong.")
        if not any(protocol.paths.fullmatch(scope["path"]) for protocol in self._protocols):
            raise ForbiddenError(
                "This key may only predict, check and transform. Use the main API key."
            )
        scope["has_predict_key"] = True

    def _check_host(self, headers: dict[bytes, bytes]) -> None:
        """A foreign page can reach us under its own name, by pointing that name at loopback."""
        if not _is_our_host(headers.get(b"host", b"localhost"), self._allowed_hosts):
            raise ForbiddenError(
                "Without an API key this server answers only as localhost. "
                "Set FEWDIM_API_KEY, or add this host name to FEWDIM_ALLOWED_HOSTS."
            )

    def _check_origin(self, headers: dict[bytes, bytes]) -> None:
        """A proxy may hide the host name that the browser used, so there are other proofs."""
        if (origin := headers.get(b"origin")) is None:
            return
        site = origin.partition(b"://")[2]
        if not (
            site == headers.get(b"host")
            or _host_name(site) in self._allowed_hosts
            # A browser says so over HTTPS, and no script can forge it.
            or headers.get(b"sec-fetch-site") == b"same-origin"
            # Our pages' script sends this. Another site's would need leave, which we never give.
            or headers.get(b"x-requested-with") == b"fewdim"
        ):
            raise ForbiddenError("Pages from other sites may not call this server.")


@lru_cache(64)
def _is_our_host(host: bytes, allowed: frozenset[str]) -> bool:
    name = _host_name(host)
    return is_loopback(name) or name in allowed


def _host_name(host: bytes) -> str:
    try:
        return urlsplit(f"//{host.decode()}").hostname or ""
    except ValueError:
        return ""


def _password(credentials: bytes) -> bytes:
    try:
        return b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""


def _bytes(key: SecretStr | None) -> bytes:
    return key.get_secret_value().encode() if key else b""
