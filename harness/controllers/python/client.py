"""The client that a reconciler is handed."""

import builtins
import threading
from dataclasses import replace

from harness.controllers.python.cache import Cache
from harness.controllers.python.context import ControllerContext
from harness.kube.api import Api
from harness.kube.connection import Connection
from harness.kube.errors import ClientClosedError
from harness.kube.objects import Obj
from harness.kube.resources import Resource
from harness.kube.spelling import as_text, unknown


class Client(Api):
    """One controller instance's access to one cluster. The harness passes it to a `Reconciler`'s factory.

    Its calls for objects work as a `Cluster`'s do, on the controller's own link. `cluster` is the cluster's name, and
    `cache` answers `find` and `list` from watches. Keep the client on the instance: the test fails if another instance,
    or a later test, uses it.
    """

    def __init__(self, cluster: str, connection: Connection, context: ControllerContext) -> None:
        super().__init__(
            connection,
            catalog=context.catalog(cluster),
            namespace=context.namespace,
            guard=lambda method, url: context.before_request(self, cluster, method, url),
            strict=not context.built_in,
            owner=context.owner,
        )
        self.cluster = cluster
        """The name of the cluster that it talks to."""
        self.cache = Cache(self, cluster, context)
        """A `Cache`, which answers `find` and `list` from watches."""
        self._context = context
        self._lock = threading.RLock()
        self._peers: dict[str, Client] = {}
        self._children: list[Client] = []

    @property
    def peer_names(self) -> builtins.list[str]:
        """A list of the names of the fleet's other clusters."""
        return [name for name in self._context.cluster_names if name != self.cluster]

    def peer(self, cluster: str) -> "Client":
        """Return this instance's `Client` for another cluster, on a link of its own.

        Raises `InputError` unless the name is among `peer_names`.
        """
        if (cluster := as_text(cluster, "cluster")) not in self.peer_names:
            raise unknown("peer", cluster, self.peer_names)
        with self._lock:
            if cluster not in self._peers:
                self._peers[cluster] = self._adopt(cluster, self._context.reach(cluster))
            return self._peers[cluster]

    def connect(self, kubeconfig: str | bytes) -> "Client":
        """Return a new `Client` from the text of a kubeconfig with an inline token or client certificate.

        It stops working when this one does.
        """
        connection = Connection.from_kubeconfig(kubeconfig)
        if connection.ca_pem == self._connection.ca_pem:
            connection = replace(connection, tls=self._connection.tls)
        return self._adopt(self._context.cluster_at(connection.server) or connection.server, connection)

    def close(self) -> None:
        """For the harness. Stop the cache, and close this client and those made from it."""
        with self._lock:
            self.cache.stop()
            super().close()
            for child in self._children:
                child.close()

    def threads(self) -> builtins.list[threading.Thread]:
        """For the harness. The watching threads of this client and of those made from it."""
        return [*self.cache.threads, *(thread for child in self._children for thread in child.threads())]

    def __repr__(self) -> str:
        return f"<Client of {self._context.name} for {self.cluster}>"

    def _adopt(self, cluster: str, connection: Connection) -> "Client":
        with self._lock:
            if self._closed:
                raise ClientClosedError(f"{self!r} has been closed")
            self._children.append(Client(cluster, connection, self._context))
            return self._children[-1]

    def _written(self, resource: Resource, obj: Obj) -> Obj:
        self.cache.remember(resource, obj)
        return obj
