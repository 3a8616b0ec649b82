"""Turns every failure into an RFC 9457 problem document."""

import asyncio
from collections.abc import Sequence
from http import HTTPStatus

import msgspec
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from fewdim.errors import FitError, InputError, LimitError
from fewdim.spec.mistakes import Mistake, causes
from fewdim_service import errors
from fewdim_service.http.protocol import Protocol
from fewdim_service.http.replies import Reply, send_reply
from fewdim_service.logs import fields, log
from fewdim_service.schemas import Problem

MEDIA_TYPE = "application/problem+json"

# The first kind that fits decides.
_STATUS = {
    errors.UnauthorizedError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    LimitError: 413,
    InputError: 422,
    FitError: 422,
    errors.BusyError: 429,
    errors.UnavailableError: 503,
    errors.StorageFullError: 507,
}
_HEADERS = {
    # Basic makes a browser ask for the key.
    401: {"www-authenticate": 'Basic realm="fewdim", Bearer realm="fewdim"'},
    429: {"retry-after": "5"},
    503: {"retry-after": "1"},
}
# In place of FastAPI's own words.
_DETAILS = {
    400: "The body cannot be read. It must be JSON in UTF-8.",
    404: "There is no such route. /docs lists them.",
    405: "This route does not take that method. /docs lists those it takes.",
}
_SHOWN_MISTAKES = 10


class Problems:
    def __init__(self, app: ASGIApp, protocols: Sequence[Protocol]) -> None:
        self._app = app
        self._protocols = protocols

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            await self._app(scope, receive, send)
        except ClientDisconnect:
            pass
        except (Exception, asyncio.CancelledError) as error:
            if "status" in scope:  # The reply has begun, so only the connection can be broken.
                raise
            await send_reply(send, *self._reply_to(scope, error))

    def _reply_to(self, scope: Scope, error: BaseException) -> tuple[int, Reply]:
        status, detail = describe(error)
        id = scope["request_id"]
        if status == 500:
            log.error("A request met a fault", exc_info=error, extra=fields(request_id=id))
        given = getattr(error, "headers", None) or _HEADERS.get(status, {})
        headers = [(name.lower().encode(), value.encode()) for name, value in given.items()]
        for protocol in self._protocols:
            if protocol.error and protocol.paths.fullmatch(scope["path"]):
                status, document = protocol.error(status, detail)
                return status, Reply(b"application/json", msgspec.json.encode(document), headers)
        title = HTTPStatus(status).phrase
        problem = Problem(title=title, status=status, detail=detail, request_id=id)
        return status, Reply(MEDIA_TYPE.encode(), problem.model_dump_json().encode(), headers)


def describe(error: BaseException) -> tuple[int, str]:
    """The status and the words for a failure."""
    if isinstance(error, RequestValidationError):
        status, detail = 422, " ".join(map(_mistake, causes(error.errors())[:_SHOWN_MISTAKES]))
    elif isinstance(error, HTTPException):
        status, detail = error.status_code, _DETAILS.get(error.status_code, error.detail)
    elif isinstance(error, asyncio.CancelledError):
        status, detail = 503, "The server is stopping. Try again shortly."
    elif known := errors.explain(error):
        status = next((code for kind, code in _STATUS.items() if isinstance(known, kind)), 500)
        detail = str(known)
    else:
        status, detail = 500, "The server met a fault. Its log has more, under this request's id."
    # It may quote text that is not valid Unicode.
    return status, detail.encode(errors="backslashreplace").decode()


def _mistake(mistake: Mistake) -> str:
    source, *place = mistake["loc"]
    field = ".".join(map(str, place))
    noun = {"query": "query parameter", "header": "header"}.get(source, "field")
    match mistake["type"]:
        case "json_invalid":
            return f"The body is not valid JSON: {mistake['ctx']['error']} at character {field}."
        case "missing" | "model_attributes_type" if not field:
            return "The body must be a JSON object."
        case "missing":
            return f"The {noun} {field!r} is required."
        case "extra_forbidden":
            return f"There is no {noun} {field!r}. Check its spelling against /docs."
    message = mistake["msg"].removeprefix("Value error, ").rstrip(".")
    return f"{field}: {message}." if field else f"{message}."
