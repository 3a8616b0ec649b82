"""Content-Encoding in both directions. zlib releases the GIL, so a thread keeps the loop free."""

import asyncio
import zlib

from starlette.types import Receive

from fewdim.errors import InputError, LimitError
from fewdim_service.http.bodies import RawHeaders, read_body
from fewdim_service.http.replies import Reply

_WINDOW_BITS = {b"gzip": 16 + zlib.MAX_WBITS, b"deflate": zlib.MAX_WBITS}
_WORTH_COMPRESSING_BYTES = 1024


async def read_inflated(headers: RawHeaders, receive: Receive, limit: int) -> bytes:
    """The limit holds before and after."""
    content = await read_body(headers, receive, limit)
    encoding = headers.get(b"content-encoding", b"identity").lower()
    if encoding == b"identity":
        return content
    if encoding not in _WINDOW_BITS:
        raise InputError("The Content-Encoding must be gzip or deflate, or be left out.")
    stream = zlib.decompressobj(_WINDOW_BITS[encoding])
    try:
        content = await asyncio.to_thread(stream.decompress, content, limit + 1)
    except zlib.error as error:
        raise InputError(f"The body is not {encoding.decode()} data: {error}.") from None
    if len(content) > limit:
        raise LimitError(
            f"Once unpacked, the body is larger than the limit of {limit:,} bytes. "
            "Send less at once."
        )
    if not stream.eof or stream.unused_data:
        raise InputError(f"The body is not one whole {encoding.decode()} stream.")
    return content


async def compressed(reply: Reply, headers: RawHeaders) -> Reply:
    """Only for a client that names one encoding. Many list all they know, and want speed."""
    encoding = headers.get(b"accept-encoding", b"")
    if encoding not in _WINDOW_BITS or len(reply.content) < _WORTH_COMPRESSING_BYTES:
        return reply
    content = await asyncio.to_thread(zlib.compress, reply.content, 1, _WINDOW_BITS[encoding])
    return Reply(reply.media_type, content, (*reply.headers, (b"content-encoding", encoding)))
