"""The controllers of one test, as the test can handle them."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from harness.controllers.python.instance import Instance
from harness.controllers.python.reconciler import Factory, Reconciler
from harness.controllers.python.webhooks import WebhookServer
from harness.kube.api import Api
from harness.kube.connection import Connection
from harness.kube.objects import Obj
from harness.kube.resources import Catalog, Resource
from harness.lifecycle.run import Rig
from harness.verdict import raised


class Controller(ABC):
    """One reconciler, Python or executable, on one cluster. It keeps its links and addresses when it restarts."""

    def __init__(self, rig: Rig, name: str, clusters: Sequence[str]) -> None:
        self.name = name
        self._rig = rig
        self._clusters = clusters
        self._lock = threading.RLock()
        clients = [f"{name}@{cluster}" for cluster in clusters]
        self._as_client = "|".join(clients)
        rig.vocabulary.clients += clients

    @property
    @abstractmethod
    def running(self) -> bool: ...

    @property
    def reconcilers(self) -> Sequence[Reconciler]:
        """What a Python controller's factory returned. Empty for an executable."""
        return ()

    @property
    def log(self) -> str:
        """An executable's output so far, over all its restarts. Empty for a Python controller."""
        return ""

    def kill(self) -> None:
        """End it at once, as a crash would: it loses its memory, and its webhooks fail."""
        with self._lock:
            if self.running:
                self._note("killed")
                self._halt()

    def start(self) -> None:
        """Start a new instance after `kill`, and wait until it is ready."""
        with self._lock:
            if not self.running:
                self._note("restarted")
                self._launch()
        self._wait_ready()

    def restart(self) -> None:
        self.kill()
        self.start()

    def __repr__(self) -> str:
        return f"<Controller {self.name} on {', '.join(self._clusters)}>"

    @abstractmethod
    def _launch(self) -> None: ...

    @abstractmethod
    def _wait_ready(self) -> None: ...

    @abstractmethod
    def _halt(self) -> None: ...

    def _close(self) -> None:
        with self._lock:
            if self.running:
                self._halt()

    def _drop_connections(self) -> None:
        for cluster in self._clusters:
            self._rig.links.drop_connections(f"{self.name}@{cluster}")

    def _note(self, what: str) -> None:
        for cluster in self._clusters:
            client = f"{self.name}@{cluster}"
            self._rig.history.note("controller", f"{client} {what}", cluster=cluster, client=client)


class PythonController(Controller):
    def __init__(self, rig: Rig, name: str, cluster: str, factory: Factory, *, built_in: bool = False) -> None:
        super().__init__(rig, name, [cluster])
        self._factory = factory
        self._context = _Context(rig, f"{name}@{cluster}", built_in=built_in)
        self._instance: Instance | None = None
        self._server: WebhookServer | None = None
        rig.retrying.append(self._retrying)
        rig.activity.workers.append(self._is_at_work)

    @property
    def running(self) -> bool:
        return self._instance is not None

    @property
    def reconcilers(self) -> Sequence[Reconciler]:
        return self._instance.reconcilers if self._instance else ()

    def _webhooks(self, *, mutating: bool) -> list[Obj]:
        if not self._instance or not self._instance.webhooks:
            return []
        self._server = self._server or WebhookServer(self._rig.lab.loop, self._rig.lab.identity, lambda: self._instance)
        return self._server.entries(self._instance, mutating=mutating)

    def _launch(self) -> None:
        self._rig.tracer.making(self._factory)
        self._context = replace(self._context, stopped=threading.Event())
        self._instance = Instance(self._factory, self._clusters[0], self._context)
        self._instance.start()
        self._rig.tracer.made(self._context.name, self._instance.reconcilers)

    def _wait_ready(self) -> None:
        instance = self._instance
        if instance and not instance.wait_synced(timeout=1.0):
            self._rig.waiter.eventually(lambda: instance.wait_synced(timeout=0.1), f"{self!r} to list what it watches")

    def _halt(self) -> None:
        instance, self._instance = self._instance, None
        if instance:
            self._context.stopped.set()
            instance.interrupt()
            self._drop_connections()
            instance.join()

    def _close(self) -> None:
        if self._server:
            self._server.close()
        super()._close()

    def _is_at_work(self, within: float) -> bool:
        """The built-in controllers' timers are for timeouts, which a test that wants them waits out by itself."""
        instance = self._instance
        return bool(instance and instance.is_at_work(0 if self._context.built_in else within))

    def _retrying(self) -> list[str]:
        errors = dict(self._instance.retrying) if self._instance else {}
        return [f"{self._context.name}, {key}: {error}" for key, error in errors.items()]


@dataclass(frozen=True)
class _Context:
    rig: Rig
    name: str
    built_in: bool
    """The built-in controllers watch dozens of kinds, of which a test uses few. Users' watches open at once."""
    stopped: threading.Event = field(default_factory=threading.Event)
    """Each instance has its own."""

    @property
    def cluster_names(self) -> Sequence[str]:
        return list(self.rig.planes)

    @property
    def namespace(self) -> str:
        return self.rig.topology.namespace

    def reach(self, cluster: str) -> Connection:
        return self.rig.links.link(self.name, cluster).connection

    def cluster_at(self, server: str) -> str | None:
        return next((link.cluster for link in self.rig.links.links if link.connection.server == server), None)

    def catalog(self, cluster: str) -> Catalog | None:
        return self.rig.planes[cluster].catalog if cluster in self.rig.planes else None

    def defer_watch(self, cluster: str, resource: Resource, start: Callable[[int], None]) -> bool:
        feed = self.rig.feeds.get(cluster)
        return self.built_in and feed is not None and feed.on_first_object(resource, start)

    @contextmanager
    def acting(self) -> Iterator[None]:
        with self.rig.tracer.acting(self.name), self.rig.strays.acting(self.name, self.stopped.is_set):
            yield

    def before_request(self, client: Api, cluster: str, method: str, url: str) -> None:
        self.rig.tracer.before_request(self.name, client, cluster, method, url)

    def fail(self, doing: str, error: BaseException) -> None:
        self.rig.problems.add(raised(self.name, doing, error))
