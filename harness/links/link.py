"""One client's own way into one cluster."""

import asyncio
import secrets
import time
from collections.abc import Callable, Sequence
from typing import Any

from harness.kube.connection import Connection
from harness.links.accounts import Credentials, UnauthorizedError
from harness.links.answers import INJECTED, send_expiry, send_injected, send_status
from harness.links.encodings import Framer, identify_event, identify_object, status_message, written_uids
from harness.links.interceptor import InjectedAnswer, Interceptor, WatchEnded
from harness.links.listener import Handler, Listener, ServerIdentity
from harness.links.records import Delivery, Note, Request, parse_request, read_body
from harness.links.upstream import Upstream
from harness.links.wire import Head, Wire

Recorder = Callable[[Request | Delivery | Note], None]

_OBJECT_EVENTS = ("ADDED", "MODIFIED", "DELETED")


def new_address(identity: ServerIdentity, handler: Handler) -> tuple[Listener, Connection]:
    listener = Listener(identity.tls, handler)
    return listener, Connection(listener.port.url, identity.ca_pem, secrets.token_urlsafe(), identity.client_tls)


class Link:
    """Apart from `client`, `cluster`, `connection` and `user_agent`, use it on the loop thread only."""

    def __init__(
        self,
        client: str,
        cluster: str,
        *,
        account: str,
        upstream: Upstream,
        identity: ServerIdentity,
        interceptors: Sequence[Interceptor],
        record: Recorder,
        sent_writes: list[Request],
        at: tuple[Listener, Connection] | None = None,
    ) -> None:
        """`at` is an address that is there already, whose owner passes each request on to `handle`."""
        self.client = client
        self.cluster = cluster
        self.listener, self.connection = at or new_address(identity, self.handle)
        self.credentials = Credentials(upstream, self.connection.token, account)
        self.hidden: frozenset[str] = frozenset()
        """The resources, by plural name, whose lists and watches come back empty."""
        self.user_agent = ""
        """Of its first request that had one."""
        self._upstream = upstream
        self._interceptors = interceptors
        self._record = record
        self._sent_writes = sent_writes
        self._watches: dict[asyncio.Future[Exception], Request] = {}

    def watched(self) -> set[str]:
        """The resources, by plural name, on which a watch is open."""
        return {each.resource for each in self._watches.values()}

    def break_watches(self, matches: Callable[[Request], bool], error: Exception) -> list[Request]:
        """Raise `error` in each open watch that matches, as if an interceptor had."""
        broken = []
        for breaker, request in self._watches.items():
            if not breaker.done() and matches(request):
                breaker.set_result(error)
                broken.append(request)
        return broken

    async def handle(self, wire: Wire, head: Head, body: bytes) -> None:
        request = parse_request(self.client, self.cluster, head.method.decode(), head.target.decode("latin-1"))
        try:
            request.user = await self.credentials.sign(head)
        except UnauthorizedError as error:
            if error.user:
                request.user, request.code, request.message = error.user, 401, str(error)
                self._record(request)
            send_status(wire, 401, str(error))
            return
        self.user_agent = self.user_agent or head.header(b"user-agent").decode("latin-1")
        read_body(request, body)
        for interceptor in self._interceptors:
            interceptor.overhear(request, body)
        try:
            for interceptor in self._interceptors:
                await interceptor.before_request(request)
        except InjectedAnswer as answer:
            request.code, request.message = answer.code, INJECTED
            self._record(request)
            send_injected(wire, request)
            return
        except BaseException:
            self._record(request)
            raise
        request.time = time.monotonic()
        if request.resource in self.hidden and request.verb in ("list", "watch"):
            head.target += (b"&" if b"?" in head.target else b"?") + b"fieldSelector=metadata.name%3Dhidden"
        if request.verb == "watch" and head.method == b"GET":
            await self._watch(wire, head, request)
            return
        if head.method == b"GET":
            answer_head, content = await self._pass_on(request, head, body)
        else:
            # It may commit though its client has gone, so it is seen through to its end.
            answer_head, content = await self._upstream.shielded(self._pass_on(request, head, body))
        for interceptor in self._interceptors:
            await interceptor.after_request(request)
        wire.send(answer_head, content)

    async def _pass_on(self, request: Request, head: Head, body: bytes) -> tuple[Head, bytes]:
        if request.is_write:
            self._sent_writes.append(request)
        try:
            answer, content = await self._upstream.exchange(head, body)
            request.code = answer.status
            request.message = status_message(content) if answer.status >= 400 else ""
            for interceptor in self._interceptors:
                interceptor.overhear(request, content)
            if (request.is_write or (request.verb == "get" and request.resource)) and answer.status < 300:
                identity = identify_object(content)
                request.name, request.revision = request.name or identity.name, identity.revision
                request.uids = written_uids(content) if request.is_write else None
            return answer, content
        finally:
            self._record(request)

    async def _watch(self, wire: Wire, head: Head, request: Request) -> None:
        breaker: asyncio.Future[Exception] = asyncio.get_running_loop().create_future()
        self._watches[breaker] = request
        source = relay = None
        try:
            opened, answer = await self._upstream.open(head, b"")
            request.code = answer.status
            if answer.status != 200:
                request.message = status_message(content := await self._upstream.finish(opened))
                self._record(request)
                wire.send(answer, content)
                return
            source = opened
            self._record(request)
            wire.start_stream(answer)
            protobuf = b"protobuf" in answer.header(b"content-type")
            relay = asyncio.create_task(self._relay(source, wire, request, protobuf))
            endings: list[asyncio.Future[Any]] = [relay, breaker]
            await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
            relay.cancel()
            ending = relay.exception() if relay.done() else breaker.result()
            if isinstance(ending, WatchEnded) and ending.expired:
                send_expiry(wire, protobuf)
            elif ending and not isinstance(ending, WatchEnded):
                raise ending
            wire.send_chunk(b"")
        finally:
            del self._watches[breaker]
            if relay and not relay.cancel() and not relay.cancelled():
                relay.exception()
            if source:
                source.abort()

    async def _relay(self, source: Wire, wire: Wire, request: Request, protobuf: bool) -> None:
        framer = Framer(protobuf)
        while data := await source.chunk():
            for frame in framer.feed(data):
                type, identity = identify_event(frame, protobuf)
                if type in _OBJECT_EVENTS:
                    delivery = Delivery(
                        time=time.monotonic(),
                        client=self.client,
                        cluster=self.cluster,
                        type=type,
                        group=request.group,
                        resource=request.resource,
                        **identity._asdict(),
                    )
                    for interceptor in self._interceptors:
                        await interceptor.before_delivery(delivery)
                    delivery.time = time.monotonic()
                    self._record(delivery)
                wire.send_chunk(frame)
