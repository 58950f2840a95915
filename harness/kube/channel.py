"""Blocking HTTP/1.1 for the harness's own calls, parsed by llhttp.

A test makes over a hundred requests, and through urllib3 they would be the largest cost on the Python side.
"""

import select
import socket
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

import httptools

from harness.kube.errors import UnreachableError

_MOST_IDLE = 8


class Channel:
    """One connection, for one thread at a time. Only `interrupt` may be called from another."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket = connection
        self._parser = httptools.HttpResponseParser(self)
        self._parts: deque[int | bytes] = deque()
        """Of each answer: its status, the pieces of its body, and an empty piece."""
        self._reusable = False
        self._closing = threading.Lock()
        self._request_line = ""

    def ask(self, method: str, target: str, headers: Mapping[str, str], body: bytes, timeout: float | None) -> int:
        """Send a request, and give the status of its answer."""
        self._reusable, self._request_line = False, f"{method} {target}"
        lines = [f"{method} {target} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items())]
        try:
            if self._socket.gettimeout() != timeout:
                self._socket.settimeout(timeout)
            self._socket.sendall("\r\n".join([*lines, f"Content-Length: {len(body)}", "", ""]).encode() + body)
        except OSError as error:
            raise self._unreachable(error) from None
        return int(self._next())

    def pieces(self) -> Iterator[bytes]:
        """The answer's body, as it comes."""
        while piece := self._next():
            assert isinstance(piece, bytes)
            yield piece

    def lines(self) -> Iterator[bytes]:
        """The answer's body, less a last line that has no end."""
        begun = b""
        for piece in self.pieces():
            *whole, begun = (begun + piece).split(b"\n")
            yield from whole

    def is_reusable(self) -> bool:
        """Between requests, the only thing that there can be to read is the connection's end."""
        poller = select.poll()
        poller.register(self._socket, select.POLLIN)
        return self._reusable and not self._parts and not poller.poll(0)

    def interrupt(self) -> None:
        """Have the thread that waits for an answer raise `UnreachableError`."""
        with self._closing, suppress(OSError):
            # A TLS socket's own method would take the session away from under its reader.
            socket.socket.shutdown(self._socket, socket.SHUT_RDWR)

    def close(self) -> None:
        with self._closing:
            self._socket.close()
        del self._parser  # It refers back to us, and the cycle would wait for the garbage collector.

    def _next(self) -> int | bytes:
        while not self._parts:
            try:
                data = self._socket.recv(2**16)
                self._parser.feed_data(data)
            except (OSError, httptools.HttpParserError) as error:
                raise self._unreachable(error) from None
            if not data:
                raise self._unreachable("the connection was closed")
        return self._parts.popleft()

    def _unreachable(self, cause: object) -> UnreachableError:
        return UnreachableError(f"{self._request_line}: {cause}")

    # Called by the parser.

    def on_headers_complete(self) -> None:
        self._parts.append(self._parser.get_status_code())

    def on_body(self, body: bytes) -> None:
        if body:
            self._parts.append(body)

    def on_message_complete(self) -> None:
        self._reusable = self._parser.should_keep_alive()
        self._parts.append(b"")


class Channels:
    """The connections to one server. Nothing is retried, since that would swallow injected faults."""

    def __init__(self, dial: Callable[[], socket.socket]) -> None:
        self._dial = dial
        self._lock = threading.Lock()
        self._idle: list[Channel] = []
        self._closed = False

    def exchange(
        self, method: str, target: str, headers: Mapping[str, str], body: bytes, timeout: float | None
    ) -> tuple[int, bytes]:
        channel = self.take()
        try:
            answer = channel.ask(method, target, headers, body, timeout), b"".join(channel.pieces())
        except BaseException:
            channel.close()
            raise
        with self._lock:
            if self._closed or len(self._idle) >= _MOST_IDLE:
                channel.close()
            else:
                self._idle.append(channel)
        return answer

    def take(self) -> Channel:
        """A connection that is the caller's to close."""
        with self._lock:
            while self._idle:
                if (channel := self._idle.pop()).is_reusable():
                    return channel
                channel.close()
        try:
            return Channel(self._dial())
        except (OSError, ValueError) as error:  # The second is for an address that makes no sense.
            raise UnreachableError(f"cannot connect: {error}") from None

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.pop().close()
