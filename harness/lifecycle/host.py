"""What one pytest process keeps from test to test: its pool of planes, and the thread that links run on."""

from collections.abc import Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from harness.controllers.installs import without_conversion
from harness.controllers.tracer import ClientTracer
from harness.downloads.binaries import resolve_binaries
from harness.history.checks.sources import Sources
from harness.kube.kueue import SYSTEM_NAMESPACE
from harness.links.listener import ServerIdentity
from harness.links.loop import LoopThread
from harness.links.retired import RetiredLinks
from harness.links.upstream import Upstream
from harness.machine.workspace import Workspace
from harness.planes.backend import Backend, ProcessBackend
from harness.planes.blueprint import Blueprint
from harness.planes.pki import Authority, Certificate
from harness.planes.plane import Plane
from harness.planes.pool import Pool
from harness.settings import Settings
from harness.systems.kueue.configuration import SERVICE
from harness.systems.system import System


class FleetHost:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.tracer = ClientTracer()
        """The running test's, which hears of uses of retired links."""
        self.sources = Sources()
        self._blueprints: dict[tuple[tuple[Path, ...], bool], Blueprint] = {}
        self._upstreams: dict[Plane, Upstream] = {}
        with ExitStack() as stack:
            self.workspace = Workspace()
            stack.callback(self.workspace.close)
            self.backend = backend = self._backend()
            self.binaries = backend.binaries
            stack.callback(backend.close)
            self.pool = Pool(backend, self.workspace, reuse=settings.isolation == "rewind")
            stack.callback(self.pool.close)
            self.loop = LoopThread()
            stack.callback(self.loop.close)
            self.retired = RetiredLinks(lambda *use: self.tracer.retired_link_used(*use))
            stack.callback(self.loop.call, self.retired.close)
            stack.callback(lambda: self._forget(list(self._upstreams)))
            self.identity = ServerIdentity(self.pool.tls)
            self._closing = stack.pop_all()

    @cached_property
    def webhook_pki(self) -> tuple[Authority, Certificate]:
        """For executables. Kueue is handed this authority's key, so it is not the one that vouches for the links."""
        authority = Authority("kueue-ca", use_rsa=True)
        return authority, authority.issue(self.workspace.folder / "webhook-tls", f"{SERVICE}.{SYSTEM_NAMESPACE}.svc")

    def acquire(self, systems: Sequence[System]) -> list[Plane]:
        planes = self.pool.acquire([self._blueprint(system) for system in systems])
        for plane in planes:
            if plane not in self._upstreams:
                self._upstreams[plane] = Upstream(plane)
        return planes

    def upstream(self, plane: Plane) -> Upstream:
        return self._upstreams[plane]

    def release(self, planes: Sequence[Plane], *, unsafe: Sequence[Plane] = ()) -> None:
        """`unsafe` planes may yet be written to, or have issued a token, so no rewind of them could be trusted."""
        for plane in unsafe:
            self.pool.discard(plane)
        self.pool.release([plane for plane in planes if plane not in unsafe])
        self._forget([plane for plane in self._upstreams if plane.destroyed])

    def close(self) -> None:
        self._closing.close()

    def _backend(self) -> Backend:
        if self.settings.backend == "process":
            return ProcessBackend(resolve_binaries(self.settings.kubernetes), self.workspace)
        from harness.planes.container import ContainerBackend

        return ContainerBackend(self.workspace, kubernetes=self.settings.kubernetes, image=self.settings.image)

    def _blueprint(self, system: System) -> Blueprint:
        key = (system.crd_sources, system.binary is not None)
        if key not in self._blueprints:
            namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": SYSTEM_NAMESPACE}}
            crds = [system.crds[name] for name in sorted(system.crds)]
            if system.binary:
                self._blueprints[key] = Blueprint.of([namespace, *crds, *system.policies], self.webhook_pki[1])
            else:
                self._blueprints[key] = Blueprint.of([namespace, *map(without_conversion, crds), *system.policies])
        return self._blueprints[key]

    def _forget(self, planes: list[Plane]) -> None:
        for plane in planes:
            self.loop.call(self._upstreams.pop(plane).close)
