"""A client's informers, behind reads that look like the client's own."""

import builtins
import threading

from harness.controllers.python.context import ControllerContext
from harness.kube.api import Api, Kind
from harness.kube.errors import ClientClosedError
from harness.kube.informer import Informer
from harness.kube.objects import Obj, clone, namespace_of
from harness.kube.resources import Resource
from harness.kube.spelling import as_text


class Cache:
    """What `Client.cache` is: reads that are answered from watches. The first read of a kind starts its watch.

    Objects may be stale, but are never older than this client's own updates. They are copies, with no `managedFields`.
    """

    def __init__(self, client: Api, cluster: str, context: ControllerContext) -> None:
        self.threads: builtins.list[threading.Thread] = []
        """For the harness. The threads that follow the watches."""
        self._client = client
        self._cluster = cluster
        self._context = context
        self._lock = threading.RLock()
        self._informers: dict[Resource, Informer] = {}
        self._stopped = False

    def find(self, kind: Kind, name: str, namespace: str | None = None) -> Obj | None:
        """Return the object as it was last seen, or None. `namespace` is by default the client's."""
        return clone(
            self._synced(kind).find(self._client._namespace(namespace, self._client.namespace), as_text(name, "name"))
        )

    def list(self, kind: Kind, namespace: str | None = None) -> builtins.list[Obj]:
        """Return the objects of a kind as they were last seen, in all namespaces unless given one."""
        wanted = self._client._namespace(namespace, "")
        return clone([obj for obj in self._synced(kind).objects() if not wanted or namespace_of(obj) in (wanted, "")])

    def informer(self, kind: Kind, *, eager: bool = False) -> Informer:
        """For the harness. The kind's informer, started on first use. `eager` opens a watch that could wait."""
        resource = self._client.resource(kind)
        with self._lock:
            if self._stopped:
                raise ClientClosedError(f"{self._client!r} has been closed")
            if resource not in self._informers:
                informer = self._informers[resource] = Informer(self._client, resource)
                if not eager and self._context.defer_watch(
                    self._cluster, resource, lambda since: self._start(informer, since)
                ):
                    informer.assume_empty()
                else:
                    self._start(informer, None)
            return self._informers[resource]

    def remember(self, resource: Resource, obj: Obj) -> None:
        """For the harness. Take in the answer to one of the client's own writes."""
        if informer := self._informers.get(resource):
            informer.remember(clone(obj))

    def stop(self) -> None:
        """For the harness. End the watches, and refuse every later read."""
        with self._lock:
            self._stopped = True
            for informer in self._informers.values():
                informer.stop()

    def _synced(self, kind: Kind) -> Informer:
        # A cached read makes no request, but through another instance's client it is just as wrong.
        self._context.before_request(self._client, self._cluster, "CACHE", self._client.resource(kind).path())
        informer = self.informer(kind)
        informer.wait_synced()
        if self._stopped:
            raise ClientClosedError(f"{self._client!r} has been closed")
        return informer

    def _start(self, informer: Informer, since: int | None) -> None:
        def follow() -> None:
            try:
                with self._context.acting():
                    informer.run(since)
            except ClientClosedError:
                pass
            except BaseException as error:
                self._context.fail(f"watching {informer.resource.plural}", error)

        with self._lock:
            if not self._stopped:
                name = f"mkharness {self._context.name} watches {informer.resource.plural}"
                self.threads.append(threading.Thread(target=follow, name=name, daemon=True))
                self.threads[-1].start()
