from collections.abc import Iterable

from starlette.types import Send


async def reply(
    send: Send,
    status: int,
    media_type: bytes,
    content: bytes,
    headers: Iterable[tuple[bytes, bytes]] = (),
) -> None:
    """Send a whole reply, at less cost than a Response object."""
    own = [(b"content-type", media_type), (b"content-length", b"%d" % len(content)), *headers]
    await send({"type": "http.response.start", "status": status, "headers": own})
    await send({"type": "http.response.body", "body": content})
