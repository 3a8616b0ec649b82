"""Closes connections whose client has stalled. uvicorn would keep them for ever."""

import asyncio
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class ImpatientProtocol(HttpToolsProtocol):
    """A request's header must arrive within `stall_seconds`, and a body must not rest so long.

    The same goes for a reply that is not being read. One timer for each connection looks twice
    in that time, so a request pays next to nothing.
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
