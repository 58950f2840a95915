"""A link's address and token that outlast a fleet, for a program that lives through several. Loop thread only."""

import asyncio
from contextlib import suppress

from harness.links.answers import send_status
from harness.links.interceptor import WatchEnded
from harness.links.link import Link, new_address
from harness.links.listener import ServerIdentity
from harness.links.records import parse_request
from harness.links.upstream import Upstream
from harness.links.wire import Head, Wire

_GRACE = 1.0
_GLANCE = 0.005


class LastingLink:
    """Between two fleets, requests wait."""

    def __init__(self, client: str, cluster: str, identity: ServerIdentity) -> None:
        self.client, self.cluster = client, cluster
        self.listener, self.connection = new_address(identity, self._handle)
        self._link: Link | None = None
        self._upstream: Upstream | None = None
        self._attached = asyncio.Event()
        self._serving: set[asyncio.Task[object] | None] = set()

    def attach(self, link: Link, upstream: Upstream) -> None:
        self._link, self._upstream = link, upstream
        self._attached.set()

    async def detach(self) -> None:
        """Watches end cleanly, and not with 410: client-go backs off longer before each new list, up to 30 s."""
        link, self._link = self._link, None
        self._attached.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(_GRACE):
                while link and self._serving:
                    link.break_watches(lambda _: True, WatchEnded(expired=False))
                    await asyncio.sleep(_GLANCE)
        for task in filter(None, self._serving):
            task.cancel()

    async def _handle(self, wire: Wire, head: Head, body: bytes) -> None:
        earlier = self._upstream
        while not self._link:
            await self._attached.wait()
        if self._upstream is not earlier and self._is_watch(head):
            send_status(wire, 410, "the rewind replaced this control plane, so its resource versions have expired")
            return
        self._serving.add(task := asyncio.current_task())
        try:
            await self._link.handle(wire, head, body)
        finally:
            self._serving.discard(task)

    def _is_watch(self, head: Head) -> bool:
        method, target = head.method.decode(), head.target.decode("latin-1")
        return parse_request(self.client, self.cluster, method, target).verb == "watch"
