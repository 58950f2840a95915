"""The connections from the links to one apiserver. Use it on the loop thread only."""

import asyncio
from collections.abc import Awaitable, Coroutine

from harness.links.wire import Head, Wire
from harness.machine.ports import LOOPBACK
from harness.planes.plane import Plane

_MOST_IDLE = 16


class Upstream:
    """It lives as long as its plane, so that idle connections serve the next test too."""

    def __init__(self, plane: Plane) -> None:
        self._port = plane.apiserver_port.number
        self._tls = plane.apiserver_tls
        self.admin_token = plane.connection.token
        self._idle: list[Wire] = []
        self._exchanges = 0
        self._in_flight: set[asyncio.Task[tuple[Head, bytes]]] = set()

    @property
    def is_busy(self) -> bool:
        return bool(self._exchanges or self._in_flight)

    async def open(self, head: Head, body: bytes) -> tuple[Wire, Head]:
        """Send a request, and wait for the head of the answer."""
        self._idle = [wire for wire in self._idle if not wire.lost]
        wire = self._idle.pop() if self._idle else await self._dial()
        try:
            wire.send(head, body)
            return wire, await wire.head()
        except BaseException:
            wire.abort()
            raise

    async def exchange(self, head: Head, body: bytes) -> tuple[Head, bytes]:
        self._exchanges += 1
        try:
            wire, answer = await self.open(head, body)
            # The parser cannot know that this answer has no body, so the connection is not used again.
            if head.method == b"HEAD":
                wire.abort()
                return answer, b""
            return answer, await self.finish(wire)
        finally:
            self._exchanges -= 1

    async def finish(self, wire: Wire) -> bytes:
        """Read the body of an answer, and take its connection back."""
        try:
            content = await wire.body()
        except BaseException:
            wire.abort()
            raise
        if len(self._idle) < _MOST_IDLE:
            self._idle.append(wire)
        else:
            wire.abort()
        return content

    def shielded(self, exchange: Coroutine[None, None, tuple[Head, bytes]]) -> Awaitable[tuple[Head, bytes]]:
        """It runs to its end even if its waiter is cancelled, and `drain` waits for it."""
        task = asyncio.create_task(exchange)
        self._in_flight.add(task)
        task.add_done_callback(self._landed)
        return asyncio.shield(task)

    async def drain(self, timeout: float) -> bool:
        """Whether every write sent so far has been answered, so that none can commit later."""
        if self._in_flight:
            await asyncio.wait(self._in_flight, timeout=timeout)
        return all(task.done() for task in self._in_flight)

    def close(self) -> None:
        for task in self._in_flight:
            task.cancel()
        while self._idle:
            self._idle.pop().abort()

    def _landed(self, task: asyncio.Task[tuple[Head, bytes]]) -> None:
        self._in_flight.discard(task)
        if not task.cancelled():
            task.exception()  # Its waiter may have gone, and asyncio would log an error that nobody has seen.

    async def _dial(self) -> Wire:
        loop = asyncio.get_running_loop()
        transport, wire = await loop.create_connection(lambda: Wire(serving=False), LOOPBACK, self._port, ssl=self._tls)
        if not wire.lost:
            self._tls.remember(transport.get_extra_info("ssl_object"))
        return wire
