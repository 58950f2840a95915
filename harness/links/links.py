"""The links of one test."""

from collections.abc import Callable, Mapping

from harness.links.interceptor import Interceptor
from harness.links.link import Link, Recorder
from harness.links.listener import ServerIdentity
from harness.links.loop import LoopThread
from harness.links.records import Request
from harness.links.upstream import Upstream

_DRAIN_TIMEOUT = 3.0


class Links:
    def __init__(
        self,
        loop: LoopThread,
        identity: ServerIdentity,
        upstreams: Mapping[str, Upstream],
        record: Recorder,
        sent_writes: list[Request],
    ) -> None:
        self.loop = loop
        self.record = record
        self.links: list[Link] = []
        self.interceptors: list[Interceptor] = []
        self._identity = identity
        self._upstreams = upstreams
        self._sent_writes = sent_writes

    @property
    def is_busy(self) -> bool:
        """Whether an apiserver is at work on a request."""
        return any(each.is_busy for each in self._upstreams.values())

    def link(self, client: str, cluster: str) -> Link:
        """The client's link to the cluster, opened on first use."""
        return self.loop.run(self._link(client, cluster))

    def drop_connections(self, client: str) -> None:
        """Reset the client's connections on all its links, as its death would."""

        def drop() -> None:
            for link in self.links:
                if link.client == client:
                    link.listener.drop_connections()

        self.loop.call(drop)

    def close(self, retire: Callable[[Link], None]) -> set[str]:
        """Revoke every link. Returns the clusters on which a request might still commit.

        `retire` runs on the loop thread, and must close the link's listener or give it another handler.
        """
        return self.loop.run(self._close(retire))

    async def _link(self, client: str, cluster: str) -> Link:
        for link in self.links:
            if (link.client, link.cluster) == (client, cluster):
                return link
        link = Link(
            client,
            cluster,
            upstream=self._upstreams[cluster],
            identity=self._identity,
            interceptors=self.interceptors,
            record=self.record,
            sent_writes=self._sent_writes,
        )
        self.links.append(link)
        for interceptor in self.interceptors:
            interceptor.link_opened(link.connection.token)
        await link.listener.listen()
        return link

    async def _close(self, retire: Callable[[Link], None]) -> set[str]:
        for link in self.links:
            link.listener.drop_connections()
            retire(link)
        return {name for name, each in self._upstreams.items() if not await each.drain(_DRAIN_TIMEOUT)}
