"""What one process keeps from fleet to fleet: its pool of planes, and the thread that links run on."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path

from harness.downloads.binaries import resolve_binaries
from harness.history.checks.sources import Sources
from harness.kube.kueue import SYSTEM_NAMESPACE, WEBHOOK_SERVICE
from harness.kube.objects import name_of
from harness.links.host import LinkHost
from harness.machine.thread_scheduling import batch_scheduling
from harness.machine.workspace import Workspace
from harness.planes.backend import Backend, ProcessBackend
from harness.planes.blueprint import Blueprint
from harness.planes.pki import Authority, Certificate
from harness.planes.plane import Plane
from harness.planes.pool import Pool
from harness.settings import Settings
from harness.systems.system import System


class FleetHost:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.sources = Sources()
        self.webhook_pki = cache(self._new_webhook_pki)
        self._blueprints: dict[tuple[type, tuple[Path, ...]], Blueprint] = {}
        with batch_scheduling(), ExitStack() as stack:
            self.workspace = stack.enter_context(closing(Workspace()))
            self.backend = stack.enter_context(closing(self._backend()))
            self.binaries = self.backend.binaries
            reuse = settings.isolation == "rewind"
            self.pool = stack.enter_context(closing(Pool(self.backend, self.workspace, reuse=reuse)))
            self.links = stack.enter_context(closing(LinkHost(self.pool.tls, self.workspace.folder)))
            self._closing = stack.pop_all()

    def acquire(self, systems: Iterable[System]) -> list[Plane]:
        return self.pool.acquire([self._blueprint(system) for system in systems])

    def release(self, planes: Iterable[Plane], *, unsafe: Sequence[Plane] = ()) -> None:
        """`unsafe` planes may yet be written to, or have issued a token, so no rewind of them could be trusted."""
        for plane in unsafe:
            self.pool.discard(plane)
        self.pool.release([plane for plane in planes if plane not in unsafe])
        self.links.forget_destroyed_planes()

    def close(self) -> None:
        self._closing.close()

    def _new_webhook_pki(self) -> tuple[Authority, Certificate]:
        """For programs. Kueue is handed this authority's key, so it is not the one that vouches for the links."""
        authority, service = Authority("kueue-ca", use_rsa=True), f"{WEBHOOK_SERVICE}.{SYSTEM_NAMESPACE}.svc"
        return authority, authority.issue(self.workspace.folder / "webhook-tls", service)

    def _backend(self) -> Backend:
        if self.settings.backend == "process":
            return ProcessBackend(resolve_binaries(self.settings.kubernetes), self.workspace)
        from harness.planes.container import ContainerBackend

        return ContainerBackend(self.workspace, kubernetes=self.settings.kubernetes, image=self.settings.image)

    def _blueprint(self, system: System) -> Blueprint:
        if (key := (type(system), system.install.sources)) not in self._blueprints:
            namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": SYSTEM_NAMESPACE}}
            objects = [namespace, *sorted(system.crds(), key=name_of), *system.install.policies.values()]
            self._blueprints[key] = Blueprint.of(objects, self.webhook_pki()[1] if system.answers_conversions else None)
        return self._blueprints[key]
