"""Whole replies, sent at less cost than a Response object."""

from collections.abc import Sequence
from typing import NamedTuple

from starlette.types import Send


class Reply(NamedTuple):
    media_type: bytes
    content: bytes
    headers: Sequence[tuple[bytes, bytes]] = ()


async def send_reply(send: Send, status: int, reply: Reply) -> None:
    media_type, content, more = reply
    headers = [(b"content-type", media_type), (b"content-length", b"%d" % len(content)), *more]
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": content})
