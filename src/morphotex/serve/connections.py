"""Close the connections of clients that keep the service waiting. uvicorn times only the idle ones."""

import asyncio
from http import HTTPStatus
from typing import Any

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from morphotex.serve.limits import Limits, refusal

#: Bytes a second. A client that sends fewer falls behind, and is dropped once that adds up to the timeout.
SLOWEST_RATE = 10_000
_CHECKS = 20


class TimedConnection(H11Protocol, asyncio.BufferedProtocol):
    """Counts the seconds for which its client has held up a request or an answer."""

    #: Shared, as each read is taken out at once. asyncio's own reads are four times as large.
    _buffer = memoryview(bytearray(2**16))

    def __init__(self, limits: Limits, **options: Any) -> None:
        super().__init__(**options)
        self._limits, self._behind, self._opened = limits, 0.0, self.loop.time()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._check_later()
        if len(self.connections) > self._limits.connections:
            connections: Any = self.connections
            slow = (each for each in connections if each._waits_for_client())
            slowest = max(slow, key=lambda each: (each._behind, -each._opened))
            slowest._drop(503, "The service has as many connections as it may. Try again shortly.")

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        self.data_received(bytes(self._buffer[:nbytes]))

    def data_received(self, data: bytes) -> None:
        # The rest of a body that was refused is thrown away, and earns no time.
        if self.conn.our_state is not h11.DONE:
            self._behind = max(0, self._behind - len(data) / SLOWEST_RATE)
        super().data_received(data)

    def resume_writing(self) -> None:
        self._behind = 0
        super().resume_writing()

    def on_response_complete(self) -> None:
        self._behind = 0
        super().on_response_complete()

    def _waits_for_client(self) -> bool:
        return (
            self.conn.their_state in (h11.IDLE, h11.SEND_BODY) or self.transport.get_write_buffer_size() > 0
        )

    def _check_later(self) -> None:
        self._timer = self.loop.call_later(self._limits.seconds / _CHECKS, self._check)

    def _check(self) -> None:
        # Checks are counted, not the clock, so that a busy machine is not held against the client.
        self._behind = self._behind + self._limits.seconds / _CHECKS if self._waits_for_client() else 0
        if self._behind < self._limits.seconds:
            self._check_later()
            return
        self._drop(
            408,
            f"The request stalled for {self._limits.seconds:g} seconds, or came at under "
            f"{SLOWEST_RATE // 1000} kB a second. Send it again.",
        )

    def _drop(self, status: int, message: str) -> None:
        if self.conn.our_state in (h11.IDLE, h11.SEND_RESPONSE):
            answer = refusal(status, message)
            headers, reason = [*answer.raw_headers, (b"connection", b"close")], HTTPStatus(status).phrase
            head = h11.Response(status_code=status, headers=headers, reason=reason)
            self.transport.write(self.conn.send(head) + answer.body)
        self.connections.discard(self)
        # `close` would wait for the client to read what is left.
        self.transport.abort()
