"""HTTP/1.1 messages on one connection, parsed by llhttp.

A web framework would hide what links need: resetting a connection, ending a stream at a chosen event, and
a cost per request that is small beside the apiserver's own.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from http.client import responses
from typing import cast

import httptools

Headers = list[tuple[bytes, bytes]]
_PER_CONNECTION = frozenset(
    (b"connection", b"content-length", b"transfer-encoding", b"keep-alive", b"expect", b"upgrade")
)


@dataclass(slots=True)
class Head:
    """A request has `method` and `target`; a response has `status`."""

    method: bytes = b""
    target: bytes = b""
    status: int = 0
    headers: Headers = field(default_factory=list)

    def header(self, lowercase_name: bytes) -> bytes:
        return next((value for name, value in self.headers if name.lower() == lowercase_name), b"")


class Wire(asyncio.Protocol):
    """Reading raises `ConnectionResetError` once the connection has gone."""

    def __init__(self, *, serving: bool, on_open: Callable[["Wire"], None] | None = None) -> None:
        self.on_lost: Callable[[], object] | None = None
        self.lost = False
        self._parser = httptools.HttpRequestParser(self) if serving else httptools.HttpResponseParser(self)
        self._on_open = on_open
        self._incoming = Head()
        self._parts: deque[Head | bytes] = deque()
        self._arrival: asyncio.Future[None] | None = None
        self._transport: asyncio.Transport | None = None

    async def head(self) -> Head:
        return cast(Head, await self._next())

    async def chunk(self) -> bytes:
        """The next piece of the body. It is empty at the body's end."""
        return cast(bytes, await self._next())

    async def body(self) -> bytes:
        pieces = []
        while piece := await self.chunk():
            pieces.append(piece)
        return b"".join(pieces)

    def send(self, head: Head, body: bytes) -> None:
        self._write(_serialized(head, b"Content-Length: %d" % len(body)) + body)

    def start_stream(self, head: Head) -> None:
        self._write(_serialized(head, b"Transfer-Encoding: chunked"))

    def send_chunk(self, data: bytes) -> None:
        """An empty chunk ends the stream."""
        self._write(b"%x\r\n%b\r\n" % (len(data), data))

    def abort(self) -> None:
        self.lost = True
        if self._transport:
            self._transport.abort()

    def _write(self, data: bytes) -> None:
        if self.lost or not self._transport or self._transport.is_closing():
            raise ConnectionResetError
        self._transport.write(data)

    async def _next(self) -> Head | bytes:
        while not self._parts:
            if self.lost:
                raise ConnectionResetError
            self._arrival = asyncio.get_running_loop().create_future()
            await self._arrival
        return self._parts.popleft()

    def _wake_reader(self) -> None:
        if self._arrival and not self._arrival.done():
            self._arrival.set_result(None)

    # Called by asyncio.

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if self._on_open:
            self._on_open(self)

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self.abort()
        self._wake_reader()

    def connection_lost(self, exc: Exception | None) -> None:
        self.lost = True
        # It has 256 KB of buffer, and the parser's circle would keep it until Python's next full collection.
        self._transport = None
        self._wake_reader()
        if self.on_lost:
            self.on_lost()

    # Called by the parser.

    def on_url(self, url: bytes) -> None:
        self._incoming.target += url

    def on_header(self, name: bytes, value: bytes) -> None:
        if name.lower() not in _PER_CONNECTION:
            self._incoming.headers.append((name, value))

    def on_headers_complete(self) -> None:
        head, self._incoming = self._incoming, Head()
        if isinstance(self._parser, httptools.HttpRequestParser):
            head.method = self._parser.get_method()
        else:
            head.status = self._parser.get_status_code()
        self._parts.append(head)

    def on_body(self, body: bytes) -> None:
        if body:
            self._parts.append(body)

    def on_message_complete(self) -> None:
        self._parts.append(b"")


def json_head(status: int) -> Head:
    return Head(status=status, headers=[(b"Content-Type", b"application/json")])


def _serialized(head: Head, framing: bytes) -> bytes:
    if head.method:
        first = b"%b %b HTTP/1.1" % (head.method, head.target)
    else:
        first = b"HTTP/1.1 %d %b" % (head.status, responses.get(head.status, "").encode())
    return b"\r\n".join([first, *map(b": ".join, head.headers), framing, b"", b""])
