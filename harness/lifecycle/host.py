"""What one process keeps from fleet to fleet: its pool of planes, and the thread that links run on."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import ExitStack, closing
from functools import cache

from harness.downloads.binaries import PodPrograms, pod_programs, resolve_binaries
from harness.errors import ConfigurationError, UnavailableError
from harness.history.checks.sources import Sources
from harness.kube.kueue import SYSTEM_NAMESPACE
from harness.kube.objects import key_of, name_of
from harness.links.host import LinkHost
from harness.machine.thread_scheduling import batch_scheduling
from harness.machine.workspace import Workspace
from harness.planes.backend import Backend, ProcessBackend
from harness.planes.blueprint import Blueprint
from harness.planes.plane import Plane, RefusedError
from harness.planes.pool import Pool
from harness.settings import Settings
from harness.systems.applying import namespace_named
from harness.systems.system import System


class FleetHost:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.sources = Sources()
        self.pod_programs = cache(self._find_pod_programs)
        self._blueprints: dict[tuple[object, ...], Blueprint] = {}
        with batch_scheduling(), ExitStack() as stack:
            self.workspace = stack.enter_context(closing(Workspace()))
            self.backend = stack.enter_context(closing(self._backend()))
            self.binaries = self.backend.binaries
            reuse, warm_for = settings.isolation == "rewind", settings.warm_idle if settings.warm else 0
            self.pool = stack.enter_context(closing(Pool(self.backend, self.workspace, reuse=reuse, warm_for=warm_for)))
            self.links = stack.enter_context(closing(LinkHost(self.pool.tls, self.workspace.folder)))
            self._closing = stack.pop_all()

    def acquire(self, systems: Collection[System]) -> list[Plane]:
        try:
            return self.pool.acquire([self._blueprint(system) for system in systems])
        except RefusedError as error:
            for system in systems:
                given = [(system.install.files[key], obj) for key, obj in system.install.policies.items()]
                given += [(each.file, each.obj) for each in system.access]
                if file := next((file for file, obj in given if obj == error.obj), None):
                    cause = f"the apiserver refused it: {error.reason}"
                    raise ConfigurationError(system.cluster.name, str(key_of(error.obj)), cause, file) from None
            raise

    def release(self, planes: Iterable[Plane], *, unsafe: Sequence[Plane] = ()) -> None:
        """`unsafe` planes may yet be written to, or have issued a token, so no rewind of them could be trusted."""
        for plane in unsafe:
            self.pool.discard(plane)
        self.pool.release([plane for plane in planes if plane not in unsafe])
        self.links.forget_destroyed_planes()

    def close(self) -> None:
        self._closing.close()

    def _find_pod_programs(self) -> PodPrograms:
        if self.settings.image:
            raise UnavailableError("needs pods, whose programs do not run from an image; leave out --fleet-image")
        return pod_programs(self.settings.kubernetes)

    def _backend(self) -> Backend:
        if self.settings.backend == "process":
            return ProcessBackend(resolve_binaries(self.settings.kubernetes), self.workspace)
        from harness.planes.container import ContainerBackend

        return ContainerBackend(self.workspace, kubernetes=self.settings.kubernetes, image=self.settings.image)

    def _blueprint(self, system: System) -> Blueprint:
        if (key := (type(system), system.install, system.external)) not in self._blueprints:
            objects = [
                namespace_named(SYSTEM_NAMESPACE),
                *sorted(system.crds(), key=name_of),
                *system.install.policies.values(),
            ]
            self._blueprints[key] = Blueprint.of(objects, system.answers_conversions)
        return self._blueprints[key].with_access(each.obj for each in system.access)
