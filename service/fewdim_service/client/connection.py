"""Requests to one server, repeated where that can do no harm."""

import os
import random
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
import msgspec

from fewdim.errors import InputError
from fewdim_service.client.errors import ApiError, UnreachableError

DEFAULT_URL = "http://127.0.0.1:8000"

# A proxy from the environment cannot reach this machine's loopback, and must not see its rows.
_UNPROXIED = ("all://localhost", "all://127.0.0.1", "all://[::1]")
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout)
_QUEUE_FULL = 429
_DOWN_FOR_NOW = {502, 503, 504}
_CHUNK_BYTES = 2**20


class Connection:
    def __init__(self, url: str | None, key: str | None, timeout: float, patience: float) -> None:
        url = url or os.environ.get("FEWDIM_URL") or DEFAULT_URL
        key = (key or os.environ.get("FEWDIM_API_KEY", "")).strip()
        if not (key.isascii() and key.isprintable()):
            raise InputError("The API key must be one line of ASCII text.")
        try:
            self._http = httpx.Client(
                base_url=url if "://" in url else f"http://{url}",
                headers={"authorization": f"Bearer {key}"} if key else {},
                timeout=httpx.Timeout(timeout, connect=10),
                mounts=dict.fromkeys(_UNPROXIED),
            )
        except httpx.InvalidURL as error:
            raise InputError(f"The server's URL is not valid. {error}.") from None
        self.url = str(self._http.base_url.copy_with(userinfo=b"")).rstrip("/")
        self._patience = patience
        self._has_answered = False

    def close(self) -> None:
        self._http.close()

    def json(self, method: str, path: str, **request: Any) -> Any:
        response = self.send(method, path, **request)
        try:
            return msgspec.json.decode(response.content)
        except msgspec.DecodeError:
            raise self._stranger(response) from None

    def send(
        self, method: str, path: str, *, repeatable: bool = False, **request: Any
    ) -> httpx.Response:
        """A request that may have been carried out is repeated only if a GET or `repeatable`."""
        repeatable, pause, deadline = repeatable or method == "GET", 0.1, None
        while True:
            failure: ApiError | UnreachableError
            try:
                response = self._attempt(method, path, **request)
            except httpx.TransportError as error:
                failure = self._unreachable(error)
                # A server that never answered is more likely absent than restarting.
                again = self._has_answered if isinstance(error, _NEVER_SENT) else repeatable
                again &= not isinstance(error, httpx.UnsupportedProtocol)
            else:
                if response.is_success:
                    return response
                failure, status = self._refusal(response), response.status_code
                again = status == _QUEUE_FULL or (repeatable and status in _DOWN_FOR_NOW)
            deadline = deadline or time.monotonic() + self._patience
            if not again or time.monotonic() + pause > deadline:
                raise failure
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, 5)

    def _attempt(
        self, method: str, path: str, content: bytes | Path | None = None, **request: Any
    ) -> httpx.Response:
        if isinstance(content, Path):
            request["headers"] = {"content-length": str(content.stat().st_size)}
        body = _chunks(content) if isinstance(content, Path) else content
        response = self._http.request(method, path, content=body, **request)
        self._has_answered = True
        return response

    def _unreachable(self, error: httpx.TransportError) -> UnreachableError:
        cause = str(error).rstrip(".") or type(error).__name__
        if isinstance(error, _NEVER_SENT):
            return UnreachableError(
                f"No server answers at {self.url} ({cause}). "
                "Start one with `fewdim serve`, or set FEWDIM_URL to where yours runs."
            )
        return UnreachableError(f"No reply came from {self.url} ({cause}).")

    def _refusal(self, response: httpx.Response) -> ApiError:
        if response.headers.get("content-type") != "application/problem+json":
            return self._stranger(response)
        detail = response.json().get("detail", response.reason_phrase)
        if response.status_code == httpx.codes.UNAUTHORIZED:
            detail += " The client takes it from FEWDIM_API_KEY."
        return ApiError(detail, response.status_code, response.headers.get("x-request-id"))

    def _stranger(self, response: httpx.Response) -> ApiError:
        detail = (
            f"The reply from {self.url} ({response.status_code} {response.reason_phrase}) is not "
            "fewdim's. Check the URL, and any proxy on the way."
        )
        return ApiError(detail, response.status_code, None)


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
