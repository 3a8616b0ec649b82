"""uvicorn's HTTP connections, made to close when a client stalls and to reply at less cost."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import (
    STATUS_LINE,
    HttpToolsProtocol,
    RequestResponseCycle,
)

from fewdim_service.http.replies import WHOLE_REPLIES

_EXTENSIONS: dict[str, Any] = {WHOLE_REPLIES: {}}


class Connection(HttpToolsProtocol):
    """A request's header must arrive within `stall_seconds`, and a body must not rest so long.

    The same goes for a reply that is not being read. uvicorn alone would wait for ever. One timer
    for each connection looks twice in that time, so a request pays next to nothing.
    """

    def __init__(self, stall_seconds: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._look_seconds = stall_seconds / 2
        self._awaits_body = False
        self._progress = 0
        self._looks: list[object] = []

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._look()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def on_headers_complete(self) -> None:
        self._awaits_body = True
        self._progress += 1
        super().on_headers_complete()
        self.scope["extensions"] = _EXTENSIONS
        self.cycle.__class__ = _Exchange  # uvicorn has no setting for this class.

    def on_body(self, body: bytes) -> None:
        self._progress += 1
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._awaits_body = False
        super().on_message_complete()

    def resume_writing(self) -> None:
        self._progress += 1
        super().resume_writing()

    def _look(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        state = (self._progress, unsent) if unsent or self._waits_for_request() else None
        if state and self._looks == [state, state]:
            self.transport.abort()
        self._looks = [*self._looks[-1:], state]
        self._timer = self.loop.call_later(self._look_seconds, self._look)

    def _waits_for_request(self) -> bool:
        if self.cycle is None or self.cycle.response_complete:
            # Any byte stops uvicorn's own timer for an idle connection.
            return self.timeout_keep_alive_task is None
        return self._awaits_body and not self.flow.read_paused


class _Exchange(RequestResponseCycle):
    """Writes a whole reply in one system call. uvicorn takes two, and checks every header."""

    async def send(self, message: Any) -> None:
        if (content := message.get(WHOLE_REPLIES)) is None:
            await super().send(message)
        elif self.disconnected or self.flow.write_paused or not self.keep_alive:
            await super().send(message)
            await super().send({"type": "http.response.body", "body": content})
        else:
            headers = map(b": ".join, self.default_headers + message["headers"])
            head = STATUS_LINE[message["status"]] + b"\r\n".join(headers)
            self.transport.writelines((head, b"\r\n\r\n", content))
            self.response_started = self.response_complete = True
            self.on_response()
