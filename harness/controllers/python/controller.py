"""A controller that is Python code: a new instance from its factory for each start."""

from collections.abc import Sequence

from harness.controllers.controller import Controller
from harness.controllers.python.context import ControllerContext
from harness.controllers.python.instance import Instance
from harness.controllers.python.reconciler import Factory, Reconciler
from harness.controllers.python.webhooks import WebhookServer
from harness.controllers.services import ControllerServices
from harness.kube.objects import Obj


class PythonController(Controller):
    def __init__(self, services: ControllerServices, name: str, cluster: str, factory: Factory, built_in: bool) -> None:
        super().__init__(services, name, [cluster])
        self._factory = factory
        self._built_in = built_in
        self._instance: Instance | None = None
        self._server: WebhookServer | None = None

    @property
    def running(self) -> bool:
        return self._instance is not None

    @property
    def reconcilers(self) -> Sequence[Reconciler]:
        return self._instance.reconcilers if self._instance else ()

    def _webhooks(self, *, mutating: bool) -> list[Obj]:
        if not self._instance or not self._instance.webhooks:
            return []
        self._server = self._server or WebhookServer(self._services.links.host, lambda: self._instance)
        return self._server.entries(self._instance, mutating=mutating)

    def _launch(self) -> None:
        self._services.tracer.making(self._factory)
        context = ControllerContext(self._services, self._as_client, built_in=self._built_in)
        self._instance = Instance(self._factory, self._clusters[0], context)
        self._instance.start()
        self._services.tracer.made(context.name, self._instance.reconcilers)

    def _wait_ready(self) -> None:
        instance, waiter = self._instance, self._services.waiter
        if instance and not instance.wait_synced(timeout=1.0):
            waiter.eventually(lambda: instance.wait_synced(timeout=0.1), f"{self!r} to list what it watches")

    def _halt(self) -> None:
        instance, self._instance = self._instance, None
        if instance:
            instance.context.stopped.set()
            instance.interrupt()
            self._drop_connections()
            instance.join()

    def _close(self) -> None:
        if self._server:
            self._server.close()
        super()._close()

    def _has_work(self, within: float) -> bool:
        """The built-in controllers' timers are for timeouts, which a test that wants them waits out by itself."""
        instance = self._instance
        return bool(instance and instance.is_at_work(0 if self._built_in else within))

    def _retrying(self) -> list[str]:
        errors = dict(self._instance.retrying) if self._instance else {}
        return [f"{self._as_client}, {key}: {error}" for key, error in errors.items()]
