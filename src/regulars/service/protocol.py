"""Uvicorn's HTTP protocol with a deadline. Uvicorn itself waits for ever for a request's headers and body."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

PATIENCE = 10  # seconds between looks at a connection


class TimedProtocol(HttpToolsProtocol):
    """Drops a client that, from one look to the next, has neither finished a request nor taken any of a response."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._look_later()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _progress(self) -> tuple:
        request = self.cycle and (self.cycle, self.cycle.more_body, self.cycle.response_complete)
        return request, self.transport.get_write_buffer_size()

    def _look_later(self) -> None:
        self._timer = self.loop.call_later(PATIENCE, self._look, self._progress())

    def _look(self, before: tuple) -> None:
        being_answered = self.cycle and not (self.cycle.more_body or self.cycle.response_complete)
        if self._progress() == before and (not being_answered or self.flow.write_paused):
            self.transport.abort()
        else:
            self._look_later()
