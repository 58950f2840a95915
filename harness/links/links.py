"""The links of one fleet."""

import asyncio
import secrets
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from harness.kube.connection import Connection, kubeconfig
from harness.links.host import LinkHost
from harness.links.interceptor import Interceptor
from harness.links.lasting import LastingLink
from harness.links.link import Link, Recorder
from harness.links.listener import Listener
from harness.links.records import TEST_CLIENT, Request
from harness.planes.plane import Plane

_DRAIN_TIMEOUT = 3.0


class Links:
    def __init__(
        self,
        host: LinkHost,
        planes: Mapping[str, Plane],
        namespace: str,
        record: Recorder,
        sent_writes: list[Request],
        account_of: Callable[[str, str], str],
    ) -> None:
        """`account_of` gives the ServiceAccount that a client is on a cluster, or "" for an administrator."""
        self._account_of = account_of
        self.host = host
        self.loop = host.loop
        self.namespace = namespace
        self.record = record
        self.links: list[Link] = []
        self.interceptors: list[Interceptor] = []
        self.kubeconfigs: dict[Link, Path] = {}
        self._upstreams = {name: host.upstream(plane) for name, plane in planes.items()}
        self._sent_writes = sent_writes
        self._adopted: dict[Link, LastingLink] = {}
        self._writing = threading.Lock()

    @property
    def is_busy(self) -> bool:
        """Whether an apiserver is at work on a request."""
        return any(each.is_busy for each in self._upstreams.values())

    def link(self, client: str, cluster: str) -> Link:
        """The client's link to the cluster, opened on first use."""
        return self.loop.run(self._link(client, cluster))

    @property
    def has_adopted_controller(self) -> bool:
        return any(link.client != TEST_CLIENT for link in self._adopted)

    def adopt(self, lasting: LastingLink) -> None:
        """It is one of this fleet's links until the fleet closes, and is then left open for the next."""
        self.loop.run(self._adopt(lasting))

    def kubeconfig(self, client: str, cluster: str) -> Path:
        """A file for the client's link to the cluster."""
        link = self.link(client, cluster)
        with self._writing:
            if link not in self.kubeconfigs:
                path = self.kubeconfigs[link] = self.host.folder / f"{cluster}-{secrets.token_hex(6)}.kubeconfig"
                path.touch(mode=0o600)
                path.write_text(kubeconfig({cluster: link.connection}, self.namespace), "utf-8")
            return self.kubeconfigs[link]

    def drop_connections(self, client: str) -> None:
        """Reset the client's connections on all its links, as its death would."""

        def drop() -> None:
            for link in self.links:
                if link.client == client:
                    link.listener.drop_connections()

        self.loop.call(drop)

    def close(self, test: str) -> set[str]:
        """Revoke every link of this test. Returns the clusters on which a request might still commit."""
        return self.loop.run(self._close(test))

    async def _link(self, client: str, cluster: str) -> Link:
        for link in self.links:
            if (link.client, link.cluster) == (client, cluster):
                return link
        return await self._open(client, cluster)

    async def _adopt(self, lasting: LastingLink) -> None:
        link = await self._open(lasting.client, lasting.cluster, (lasting.listener, lasting.connection))
        self._adopted[link] = lasting
        lasting.attach(link, self._upstreams[lasting.cluster])

    async def _open(self, client: str, cluster: str, at: tuple[Listener, Connection] | None = None) -> Link:
        link = Link(
            client,
            cluster,
            account=self._account_of(client, cluster),
            upstream=self._upstreams[cluster],
            identity=self.host.identity,
            interceptors=self.interceptors,
            record=self.record,
            sent_writes=self._sent_writes,
            at=at,
        )
        self.links.append(link)
        for interceptor in self.interceptors:
            interceptor.link_opened(link.connection.token)
        await link.listener.listen()
        return link

    async def _close(self, test: str) -> set[str]:
        await asyncio.gather(*(each.detach() for each in self._adopted.values()))
        for link in [each for each in self.links if each not in self._adopted]:
            link.listener.drop_connections()
            if (path := self.kubeconfigs.get(link)) and link.client == TEST_CLIENT:
                self.host.retired.keep(link, test, path)
                continue
            link.listener.close()
            if path:
                path.unlink(missing_ok=True)
        return {name for name, each in self._upstreams.items() if not await each.drain(_DRAIN_TIMEOUT)}
