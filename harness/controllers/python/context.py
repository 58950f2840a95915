"""What one running instance of a Python controller, and each of its clients, is told of its fleet."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from harness.controllers.services import ControllerServices
from harness.kube.api import Api
from harness.kube.connection import Connection
from harness.kube.resources import Catalog, Resource
from harness.verdict import raised


class ControllerContext:
    def __init__(self, services: ControllerServices, name: str, *, built_in: bool) -> None:
        self.name = name
        """Such as `kueue@manager`."""
        self.built_in = built_in
        """Like the controllers that they stand for, built-in ones may write fields that an older CRD lacks."""
        self.cluster_names = list(services.planes)
        self.namespace = services.links.namespace
        self.owner = services.waiter.history
        self.stopped = threading.Event()
        self._services = services

    def reach(self, cluster: str) -> Connection:
        """The instance's own link to a cluster."""
        return self._services.links.link(self.name, cluster).connection

    def cluster_at(self, server: str) -> str | None:
        return next((link.cluster for link in self._services.links.links if link.connection.server == server), None)

    def catalog(self, cluster: str) -> Catalog | None:
        return plane.catalog if (plane := self._services.planes.get(cluster)) else None

    def defer_watch(self, cluster: str, resource: Resource, start: Callable[[int], None]) -> bool:
        """Arrange for `start(revision)` at the resource's first object, or return False to watch now.

        The built-in controllers watch dozens of kinds, of which a test uses few. Users' watches open at once.
        """
        watcher = self._services.watchers.get(cluster)
        return self.built_in and watcher is not None and watcher.on_first_object(resource, start)

    @contextmanager
    def acting(self) -> Iterator[None]:
        """Wraps every call into the instance's own code."""
        with self._services.tracer.acting(self.name), self._services.uncaught.acting(self.name, self.stopped.is_set):
            yield

    def before_request(self, client: Api, cluster: str, method: str, url: str) -> None:
        """Sees each use of one of the instance's clients. A read from its cache has the method `CACHE`."""
        self._services.tracer.before_request(self.name, client, cluster, method, url)

    def fail(self, doing: str, error: BaseException) -> None:
        """Fail the test with an exception that the instance raised."""
        self._services.problems.add(raised(self.name, doing, error))
