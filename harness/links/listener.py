"""A port on loopback that runs one task per connection. Use it on the loop thread only."""

import asyncio
import select
import socket
import ssl
from collections.abc import Awaitable, Callable

from harness.kube.tls import ResumingContext
from harness.links.loop import in_background
from harness.links.wire import Head, Wire
from harness.machine.ports import LOOPBACK, ReservedPort
from harness.planes.pki import Certificate

Handler = Callable[[Wire, Head, bytes], Awaitable[None]]


class ServerIdentity:
    """What links and webhooks present to their clients."""

    def __init__(self, certificate: Certificate) -> None:
        self.tls = certificate.server_context()
        self.ca_pem = certificate.ca_pem
        self.client_tls = ResumingContext.trusting(self.ca_pem)
        """For the clients in this process. A session with one link resumes on any other."""


class Listener:
    """A connection's task is cancelled when the connection goes, and the reverse."""

    def __init__(self, tls: ssl.SSLContext | None, handler: Handler) -> None:
        self.port = ReservedPort()
        self.handler = handler
        self._tls = tls
        self._server: asyncio.Server | None = None
        self._tasks: dict[Wire, asyncio.Task[None]] = {}
        self._busy: set[Wire] = set()
        self._accepting = False
        self._tripwire: socket.socket | None = None
        self._on_caller: list[Callable[[], None]] = []

    @property
    def is_busy(self) -> bool:
        """Whether a request, such as a watch, is under way."""
        return bool(self._busy)

    async def listen(self) -> None:
        if self._accepting:
            return
        self._remove_tripwire()
        self._accepting = True
        self._server = await asyncio.get_running_loop().create_server(
            lambda: Wire(serving=True, on_open=self._opened), LOOPBACK, self.port.number, ssl=self._tls
        )

    def refuse(self) -> None:
        """Stop listening, and close idle connections so that the next request finds that out."""
        self._accepting = False
        if self._server:
            self._server.close()
        for wire in self._tasks.keys() - self._busy:
            wire.abort()

    def tell_of_next_caller(self, callback: Callable[[], None]) -> None:
        """After `refuse`. A closed port tells nobody of whom it turns away, so the first caller is reset instead."""
        self._on_caller.append(callback)
        if not self._tripwire:
            self._tripwire = socket.create_server((LOOPBACK, self.port.number))
            asyncio.get_running_loop().add_reader(self._tripwire, self._remove_tripwire)

    def drop_connections(self) -> None:
        for wire, task in list(self._tasks.items()):
            wire.abort()
            task.cancel()

    def close(self) -> None:
        self.refuse()
        self.drop_connections()
        self._remove_tripwire()
        self.port.release()

    def _remove_tripwire(self) -> None:
        tripwire, self._tripwire = self._tripwire, None
        callbacks, self._on_caller = self._on_caller, []
        if tripwire:
            asyncio.get_running_loop().remove_reader(tripwire)
            with tripwire:
                poller = select.poll()
                poller.register(tripwire, select.POLLIN)
                for callback in callbacks if poller.poll(0) else ():
                    callback()

    def _opened(self, wire: Wire) -> None:
        task = self._tasks[wire] = in_background(self._serve(wire))
        task.add_done_callback(lambda _: self._tasks.pop(wire))
        wire.on_lost = task.cancel

    async def _serve(self, wire: Wire) -> None:
        try:
            while self._accepting:
                head = await wire.head()
                self._busy.add(wire)
                await self.handler(wire, head, await wire.body())
                self._busy.discard(wire)
        except (ConnectionError, ssl.SSLError):
            pass
        finally:
            self._busy.discard(wire)
            wire.abort()
