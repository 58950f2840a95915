"""`--fleet-warm`: control planes that one run leaves, and the next one takes over."""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

from harness.downloads.binaries import Binaries
from harness.errors import InfrastructureError
from harness.kube.errors import RequestError
from harness.machine.kept import KeptProcess, KeptWorkspace, Lease, idle_record, kept_folders
from harness.machine.ports import ReservedPort
from harness.machine.process import Program
from harness.machine.workspace import is_alive, noted_processes
from harness.planes.backend import program_environment
from harness.planes.blueprint import Blueprint
from harness.planes.pki import Authority, Certificate
from harness.planes.plane import Address, Plane

_PLANE, _TLS, _AUTHORITY = "plane", "tls", "webhook-authority.pem"


class _KeptBackend:
    def __init__(self, binaries: Binaries, workspace: KeptWorkspace | None) -> None:
        self.binaries = binaries
        self._workspace = workspace

    def start(self, binary: Path, arguments: Sequence[str], folder: Path) -> Program:
        assert self._workspace, "a plane that was taken over has booted already"
        log, environment = folder / f"{binary.name}.log", program_environment(folder)
        return self._workspace.keep(binary.name, [binary, *arguments], log=log, environment=environment)

    def close(self) -> None:
        """The lease owns the processes."""


class WarmPlane(Plane):
    """All that it needs is in a workspace of its own."""

    def __init__(
        self,
        blueprint: Blueprint,
        backend: _KeptBackend,
        lease: Lease,
        authority: Callable[[], Authority],
        address: Address,
    ) -> None:
        if blueprint.conversion:  # Its CRDs trust the authority of the run that booted it.
            authority = cache(partial(Authority.load, lease.folder / _AUTHORITY))
        tls = Certificate(lease.folder / _TLS)
        super().__init__(blueprint, backend, lease.folder / _PLANE, tls, authority, address)
        self.lease = lease

    def destroy(self) -> None:
        super().destroy()
        self.lease.end()


class WarmPlanes:
    """`authority` vouches for programs' webhooks."""

    def __init__(
        self, binaries: Binaries, tls: Certificate, authority: Callable[[], Authority], idle_seconds: float
    ) -> None:
        self._binaries, self._tls, self._authority, self._idle_seconds = binaries, tls, authority, idle_seconds
        programs = filter(None, (binaries.etcd, binaries.apiserver, binaries.controller_manager))
        stamps = [(each, each.stat().st_size, each.stat().st_mtime_ns) for each in programs]
        # Another version of the harness may start a plane otherwise.
        code = [each.read_bytes() for each in sorted(Path(__file__).parent.glob("*.py"))]
        self._versions = hashlib.sha256(repr((stamps, code)).encode()).hexdigest()

    def take(self, blueprint: Blueprint) -> WarmPlane | None:
        """An idle one that is as it was when it booted. Any other that is met on the way is ended."""
        for lease in map(Lease.take, self._idle(lambda record: record.get("key") == self._key(blueprint))):
            if lease and (plane := self._take_over(blueprint, lease)):
                return plane
        return None

    def new(self, blueprint: Blueprint) -> WarmPlane:
        """It replaces an idle one that other versions or CRDs have left. Those of Kueue and the reference coexist."""
        outdated = self._idle(
            lambda record: (
                record.get("conversion") == blueprint.conversion and record.get("key") != self._key(blueprint)
            )
        )
        if lease := next(filter(None, map(Lease.take, outdated)), None):
            lease.end()
        address = Address.new()
        workspace = KeptWorkspace(held=address.webhook_port.descriptors)
        (workspace.folder / _PLANE).mkdir()
        shutil.copytree(self._tls.folder, workspace.folder / _TLS)
        if blueprint.conversion:
            self._authority().save(workspace.folder / _AUTHORITY)
        return WarmPlane(blueprint, _KeptBackend(self._binaries, workspace), workspace.lease, self._authority, address)

    def leave(self, plane: WarmPlane) -> None:
        """For a pristine one."""
        plane.disconnect()
        record = {
            "key": self._key(plane.blueprint),
            "conversion": plane.blueprint.conversion,
            "about": f"Kubernetes {self._binaries.kubernetes_version} with {len(plane.blueprint.crds)} CRDs",
            "ports": [plane.apiserver_port.number, plane.webhook_port.number],
            "token": plane.connection.token,
            "programs": {name: each.pid for name, each in plane.programs.items()},
            "baseline": plane.baseline,
            "megabytes_at_boot": plane.megabytes_at_boot,
        }
        plane.lease.give_back(record, self._idle_seconds)

    def _take_over(self, blueprint: Blueprint, lease: Lease) -> WarmPlane | None:
        record, running = lease.claim(), {each.pid: each for each in noted_processes(lease.folder)}
        if not record or not is_alive(lease.folder) or not running.keys() >= set(record["programs"].values()):
            lease.end()
            return None
        apiserver_port, webhook_port = map(ReservedPort, record["ports"])
        address = Address(apiserver_port, webhook_port, record["token"])
        plane = WarmPlane(blueprint, _KeptBackend(self._binaries, None), lease, self._authority, address)
        for name, pid in record["programs"].items():
            plane.programs[name] = KeptProcess(name, running[pid], plane.folder / f"{name}.log")
        plane.baseline, plane.megabytes_at_boot = record["baseline"], record["megabytes_at_boot"]
        try:
            if not plane.death() and plane.etcd.revisions() == plane.baseline:
                plane.catalog = plane.admin.discover()
                return plane
        except (InfrastructureError, RequestError):
            pass
        plane.destroy()
        return None

    def _key(self, blueprint: Blueprint) -> str:
        return f"{self._versions} {blueprint.digest} {blueprint.access_digest} {blueprint.conversion}"

    def _idle(self, is_wanted: Callable[[dict[str, Any]], bool]) -> list[Path]:
        """The one that has been idle for longest comes first."""
        records = {folder: record for folder in kept_folders() if (record := idle_record(folder)) and is_wanted(record)}
        return sorted(records, key=lambda folder: records[folder]["until"])
