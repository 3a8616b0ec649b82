"""Receiving a request's body, however the client wrapped it, up to a limit."""

import io
import re
import zipfile
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine, Sequence
from contextlib import asynccontextmanager
from functools import lru_cache
from typing import Any

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.datastructures import FormData, Headers, MutableHeaders, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from fewdim.errors import InputError, LimitError

RawHeaders = dict[bytes, bytes]

_FORM = b"application/x-www-form-urlencoded"
_MULTIPART = b"multipart/form-data"
_JSON_REQUEST_BYTES = 2**23
_CHUNK_BYTES = 2**20
_JSON_OR_LINES_OR_BINARY = re.compile(rb"\A(\xef\xbb\xbf)?\s*[{\[]|[\x00-\x08\n\r]")


def media_type(headers: RawHeaders) -> bytes:
    return _without_parameters(headers.get(b"content-type", b""))


@lru_cache(64)
def _without_parameters(content_type: bytes) -> bytes:
    return content_type.partition(b";")[0].strip().lower()


async def read_body(headers: RawHeaders, receive: Receive, limit: int) -> bytes:
    """The raw body or the multipart file, whole."""
    is_plain = media_type(headers) not in (_MULTIPART, _FORM)
    if is_plain and 0 < int(headers.get(b"content-length", 0)) <= limit:
        # The server holds the body to its declared length, so there is nothing left to check.
        # A buffer that grows in place holds a large body once, where joined parts hold it twice.
        body, more = io.BytesIO(), True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            body.write(message["body"])
            more = message.get("more_body", False)
        return body.getvalue()
    async with open_body(headers, receive, limit) as (chunks, _):
        return b"".join([chunk async for chunk in chunks])


@asynccontextmanager
async def open_body(
    headers: RawHeaders, receive: Receive, limit: int
) -> AsyncIterator[tuple[AsyncIterator[bytes], str | None]]:
    """The raw body or the multipart file, in chunks, and the file's name."""
    if media_type(headers) != _MULTIPART:
        yield _chunks(headers, receive, limit), None
        return
    async with open_form(headers, receive, limit) as form:
        files = [part for _, part in form.multi_items() if isinstance(part, UploadFile)]
        if not files or len(files) < len(form.multi_items()):
            raise InputError(
                "A multipart body must hold files and nothing else, as from "
                "curl -F file=@data.csv. Put options in the query: ?separator=semicolon."
            )
        yield uploaded(files)


@asynccontextmanager
async def open_form(headers: RawHeaders, receive: Receive, limit: int) -> AsyncIterator[FormData]:
    if media_type(headers) != _MULTIPART:
        raise InputError("A form must be sent as multipart/form-data.")
    chunks = _chunks(headers, receive, limit)
    try:
        form = await MultiPartParser(Headers(raw=list(headers.items())), chunks).parse()
    except MultiPartException as error:
        raise InputError(f"The multipart body cannot be read. {error.message}") from None
    try:
        yield form
    finally:
        await form.close()


async def _chunks(headers: RawHeaders, receive: Receive, limit: int) -> AsyncGenerator[bytes]:
    declared, received, more = int(headers.get(b"content-length", 0)), 0, True
    # curl labels both -d and --data-binary as a form, and -d drops a file's line ends.
    looks_flattened = media_type(headers) == _FORM
    while more and max(declared, received) <= limit:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise ClientDisconnect
        chunk, more = message.get("body", b""), message.get("more_body", False)
        received += len(chunk)
        looks_flattened = looks_flattened and not _JSON_OR_LINES_OR_BINARY.search(chunk)
        yield chunk
    if max(declared, received) > limit:
        raise LimitError(
            f"The body is larger than the limit of {limit:,} bytes. Send less at once."
        )
    if not received:
        raise InputError("The request has no body. With curl, add --data-binary @FILE or -d JSON.")
    if looks_flattened:
        raise InputError(
            "The body is one line of text and not a JSON object. curl -d drops a file's line "
            "ends: send a file with --data-binary @FILE, and put JSON in single quotes."
        )


def uploaded(files: Sequence[UploadFile]) -> tuple[AsyncIterator[bytes], str]:
    """A form's file in chunks, and its name. Several files become one zip archive."""
    if len(files) == 1:
        return file_chunks(files[0]), file_name(files[0])
    return _zipped(files), f"{file_name(files[0])} and {len(files) - 1:,} more"


def file_name(file: UploadFile) -> str:
    return "".join(filter(str.isprintable, file.filename or ""))


async def file_chunks(file: UploadFile) -> AsyncIterator[bytes]:
    while chunk := await file.read(_CHUNK_BYTES):
        yield chunk


async def _zipped(files: Sequence[UploadFile]) -> AsyncIterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for file in files:
            if (name := file_name(file) or "file") in archive.NameToInfo:
                raise InputError(
                    f"Two files are called {name!r}. Rename one, or zip their folders."
                )
            with archive.open(name, "w", force_zip64=True) as member:
                async for chunk in file_chunks(file):
                    member.write(chunk)
                    yield pipe.drain()
    yield pipe.drain()


class _Pipe(io.BytesIO):
    """It cannot seek, so an archive is written to it in one pass."""

    def seek(self, *_: int) -> int:
        raise io.UnsupportedOperation

    def tell(self) -> int:
        raise io.UnsupportedOperation

    def drain(self) -> bytes:
        written = self.getvalue()
        self.truncate(super().seek(0))
        return written


class JsonRoute(APIRoute):
    """Takes a declared body for JSON whatever its label says, since curl -d calls it a form.

    FastAPI insists on the label to keep other sites' forms out. The guard does that here.
    """

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_as_json(request: Request) -> Response:
            scope = request.scope
            content = await read_body(dict(scope["headers"]), request.receive, _JSON_REQUEST_BYTES)
            MutableHeaders(scope=scope)["content-type"] = "application/json"

            async def replay() -> Message:
                return {"type": "http.request", "body": content}

            return await handle(Request(scope, replay))

        return handle_as_json if self.body_field else handle
