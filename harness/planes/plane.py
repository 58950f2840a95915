"""One control plane: etcd, kube-apiserver and kube-controller-manager."""

import secrets
import shutil
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness.errors import InfrastructureError, InputError, UnknownNameError
from harness.kube.api import Api
from harness.kube.connection import Connection, kubeconfig
from harness.kube.errors import ApiError, RequestError
from harness.kube.objects import Obj, name_of
from harness.kube.resources import Catalog, Resource
from harness.kube.tls import ResumingContext
from harness.machine.ports import ReservedPort
from harness.machine.process import Program, exit_report, private_megabytes, wait_until
from harness.planes import arguments, policies
from harness.planes.authorizer import wait_for_aggregation, wait_for_authorizer
from harness.planes.backend import Backend
from harness.planes.blueprint import Blueprint, with_conversion_at
from harness.planes.etcd import Etcd
from harness.planes.pki import Authority, Certificate

_SYSTEM_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")


class RefusedError(InputError):
    """The apiserver refused one of a blueprint's objects."""

    def __init__(self, obj: Obj, error: ApiError | UnknownNameError) -> None:
        self.obj, self.reason = obj, error.message if isinstance(error, ApiError) else str(error)
        super().__init__(f"{obj['kind']} {name_of(obj)}", f"was refused: {self.reason}")


class Address(NamedTuple):
    apiserver_port: ReservedPort
    webhook_port: ReservedPort
    token: str

    @classmethod
    def new(cls) -> "Address":
        return cls(ReservedPort(), ReservedPort(), secrets.token_urlsafe())


class Plane:
    """Tests never hold `admin`: they reach a plane through links, which can be revoked."""

    def __init__(
        self,
        blueprint: Blueprint,
        backend: Backend,
        folder: Path,
        tls: Certificate,
        webhook_authority: Callable[[], Authority],
        address: Address,
    ) -> None:
        self.blueprint = blueprint
        self.binaries = backend.binaries
        self.folder = folder
        self.tls = tls
        self.webhook_authority = webhook_authority
        self.apiserver_port, self.webhook_port, token = address
        self.apiserver_tls = ResumingContext.trusting(tls.ca_pem)
        self.connection = Connection(self.apiserver_port.url, tls.ca_pem, token, self.apiserver_tls)
        self.admin = Api(self.connection)
        self.etcd = Etcd(folder)
        self.programs: dict[str, Program] = {}
        self.catalog = Catalog()
        self.baseline: Mapping[str, int] = {}
        """Each etcd key of the pristine plane, with its revision."""
        self.megabytes_at_boot = 0
        self.destroyed = False
        self.is_unwanted = False
        """Set from another thread, it ends a boot early."""
        self._backend = backend

    def prepare(self) -> dict[str, str]:
        """Boot empty, install the blueprint through the API, and return what etcd then holds."""
        self._start_etcd()
        self._start_apiserver()
        for obj in [*self.blueprint.objects, *(policies.sentinel() if self.blueprint.mutating_policies else ())]:
            try:
                self.admin.create(policies.as_served(obj, self.binaries.kubernetes_version))
            except ApiError as error:
                raise RefusedError(obj, error) from None
        self.wait_until_served(self.blueprint.crds)
        return self.etcd.values()

    def boot(self, state: dict[str, str]) -> None:
        """Boot from a prepared state, and record the baseline."""
        if self.blueprint.conversion:
            state = with_conversion_at(state, self.webhook_port.url, self.webhook_authority().ca_bundle)
        self._start_etcd()
        self.etcd.put(state)
        self._start_apiserver()
        self.wait_until_served(self.blueprint.crds)
        if mutating := self.blueprint.mutating_policies:
            policies.wait_for_policies(
                self.admin, mutating, self.blueprint.crds, partial(self.wait_until, interval=0.2)
            )
        # Only now: the garbage collector looks for new resources just every 30 s.
        if manager := self.binaries.controller_manager:
            config = self.folder / "controller-manager.kubeconfig"
            config.write_text(kubeconfig({"plane": self.connection}), "utf-8")
            self._start(
                manager, arguments.controller_manager_arguments(config, aggregates_roles=bool(self.blueprint.access))
            )
        if self.blueprint.access:
            self.grant(self.blueprint.access)
        self.baseline, self.megabytes_at_boot = self.etcd.revisions(), self.megabytes()

    def grant(self, objects: Iterable[Obj]) -> None:
        """Apply namespaces, accounts and roles, and return once they are in force."""
        for obj in objects:
            try:
                self.admin.apply(obj)
            except (ApiError, UnknownNameError) as error:
                raise RefusedError(obj, error) from None
        if self.binaries.controller_manager:
            wait_for_aggregation(self.admin, self.wait_until)
        wait_for_authorizer(self.admin, self.wait_until)

    def death(self) -> str | None:
        """Which program has exited, if any, with the end of its log."""
        return next(filter(None, map(exit_report, self.programs.values())), None)

    def megabytes(self) -> int:
        return private_megabytes(each.pid for each in self.programs.values())

    def wait_until(self, ready: Callable[[], object], what: str, **options: float) -> None:
        """Poll `ready`, taking a failed request as "not yet"."""

        def attempt() -> object:
            if self.is_unwanted:
                raise InfrastructureError("the control plane is no longer wanted")
            try:
                return ready()
            except RequestError:
                return False

        # A timeout shows the last one's log, and nothing waits for the controller manager.
        programs = sorted(self.programs.values(), key=lambda each: "apiserver" in each.name)
        wait_until(attempt, what, programs, **options)

    def destroy(self) -> None:
        self.destroyed = True
        for program in reversed(self.programs.values()):
            program.kill()
        self.disconnect()
        shutil.rmtree(self.folder, ignore_errors=True)

    def disconnect(self) -> None:
        self.admin.close()
        self.etcd.close()
        self.apiserver_port.release()
        self.webhook_port.release()

    def _start(self, binary: Path, flags: list[str]) -> None:
        self.programs[binary.name] = self._backend.start(binary, flags, self.folder)

    def _start_etcd(self) -> None:
        self._start(self.binaries.etcd, arguments.etcd_arguments(self.folder))
        self.wait_until(self.etcd.is_ready, "etcd to start")

    def _start_apiserver(self) -> None:
        tokens = self.folder / "tokens.csv"
        tokens.write_text(f"{self.connection.token},admin,admin,system:masters\n", "utf-8")
        flags = arguments.apiserver_arguments(self.tls, tokens, self.apiserver_port)
        mutates = bool(self.blueprint.mutating_policies)
        flags += arguments.feature_flags(self.binaries.kubernetes_version, mutating_policies=mutates)
        self._start(self.binaries.apiserver, flags)
        self.wait_until(lambda: self.admin.open("GET", "/readyz").data, "kube-apiserver", interval=0.1)
        # The apiserver makes these by itself, and not always before it says that it is ready.
        paths = [f"/api/v1/namespaces/{name}" for name in _SYSTEM_NAMESPACES]
        paths.append("/api/v1/namespaces/default/services/kubernetes")
        paths.append("/api/v1/namespaces/kube-system/configmaps/kube-apiserver-legacy-service-account-token-tracking")
        self.wait_until(lambda: all(self.admin.call("GET", path) for path in paths), "the built-in objects")

    def wait_until_served(self, crds: Iterable[Obj]) -> None:
        wanted = [
            Resource(f"{spec['group']}/{version['name']}", spec["names"]["kind"], spec["names"]["plural"])
            for spec in (crd["spec"] for crd in crds)
            for version in spec["versions"]
            if version["storage"] and version["served"]
        ]

        def all_discovered() -> bool:
            self.catalog = self.admin.discover()
            return all(self.catalog.find(each.kind, each.api_version) for each in wanted)

        self.wait_until(all_discovered, "the CRDs to be served", interval=0.1)
        # A resource's watch cache starts on its first request, and turns watches away until it is full.
        for each in wanted:
            self.admin.call("GET", each.path(), query={"limit": "1"})
        self.wait_until(
            lambda: all(self.admin.call("GET", each.path(), query={"resourceVersion": "0"}) for each in wanted),
            "the watch caches",
        )
