"""Whole replies, sent at less cost than a Response object."""

from collections.abc import Sequence
from typing import NamedTuple

from starlette.types import Send

# An ASGI extension of ours: the message that starts a reply may hold its body, under this key.
WHOLE_REPLIES = "fewdim.whole_reply"


class Reply(NamedTuple):
    media_type: bytes
    content: bytes
    headers: Sequence[tuple[bytes, bytes]] = ()


async def send_reply(send: Send, status: int, reply: Reply, *, at_once: bool = False) -> None:
    """`at_once` needs the extension, and headers that hold no text from the request."""
    media_type, content, more = reply
    headers = [(b"content-type", media_type), (b"content-length", b"%d" % len(content)), *more]
    start = {"type": "http.response.start", "status": status, "headers": headers}
    if at_once:
        start[WHOLE_REPLIES] = content
    await send(start)
    if not at_once:
        await send({"type": "http.response.body", "body": content})
