"""A fleet that has been worked out and checked, with nothing booted."""

from collections.abc import Callable
from dataclasses import dataclass

from harness.errors import ConfigurationError, InputError, UnavailableError
from harness.execution.plan import ExecutionPlan
from harness.jobs.gated import GatedKind
from harness.jobs.registry import Kinds
from harness.kube.objects import dig
from harness.kube.rbac import SERVICE_ACCOUNT
from harness.settings import Settings
from harness.systems.kueue import Kueue
from harness.systems.reference import Reference
from harness.systems.system import Quiet, System
from harness.topology.topology import SYSTEM_NAME, ClusterSpec, Topology

_ADD_KUEUE = "pass --kueue VERSION"


@dataclass(frozen=True)
class FleetSpec:
    settings: Settings
    topology: Topology
    kinds: Kinds
    """All that the run knows, even those that this fleet cannot test."""
    systems: dict[str, System]
    """By cluster, the manager's first."""
    choose: Callable[[Topology, ClusterSpec], System]
    execution: ExecutionPlan
    has_own_kinds: bool = False
    """Whether the test chose its topology's `kinds`. To use another is then its own mistake, and no reason to skip."""

    @property
    def manager(self) -> System:
        return self.systems[self.topology.manager.name]

    @property
    def label(self) -> str:
        """What a report calls the system under test."""
        if len({each.label for each in self.systems.values()}) == 1:
            return self.manager.label
        return ", ".join(f"{system.label} on {cluster}" for cluster, system in self.systems.items())

    @property
    def quiet(self) -> Quiet:
        slowest = max(each.quiet for each in self.systems.values())
        return Quiet(*(max(each, self.execution.pause) for each in slowest))

    @property
    def has_kueue(self) -> bool:
        """Outside this package, only users' tests ask it, through the fixture `fleet_has_kueue`."""
        return any(isinstance(each, Kueue) for each in self.systems.values())

    @property
    def judged_kinds(self) -> Kinds:
        """Where nothing would gate it, a Pod with a queue's label is no job."""
        return Kinds(each for each in self.kinds if not (isinstance(each, GatedKind) and self.manager.ignores(each)))

    def account_of(self, client: str, cluster: str) -> str:
        """The ServiceAccount that a client is on a cluster. It is empty for an administrator."""
        (name, _, home), topology, system = client.partition("@"), self.topology, self.systems[cluster]
        if home == topology.manager.name and system.cluster.connect_as:
            return system.cluster.connect_as
        own = [
            each.run_as for each in topology.reconcilers if each.name == name and home in topology.clusters_for(each)
        ]
        return next(filter(None, own), system.account if (name, home) == (SYSTEM_NAME, cluster) else "")

    def check(self) -> None:
        """Find the mistakes in what each cluster is given."""
        topology = self.topology
        if taken := [each.name for each in topology.reconcilers if each.name in self.execution.names]:
            problem = f"the name {taken[0]!r} is taken by a program that runs the pods; set another `name`"
            raise InputError("the topology", problem, field="reconcilers")
        named = [(each.name, each.connect_as, "connect_as") for each in topology.workers]
        named += [
            (name, each.run_as, "run_as") for each in topology.reconcilers for name in topology.clusters_for(each)
        ]
        accounts = {
            (cluster, f"{dig(obj, 'metadata.namespace', 'default')}/{dig(obj, 'metadata.name')}")
            for cluster, system in self.systems.items()
            for _, obj, _ in system.access
            if obj["kind"] == SERVICE_ACCOUNT.kind
        }
        for cluster, account, field in named:
            if account and (cluster, account) not in accounts:
                cause = f"`{field}` names it, but it is not there; add it to the cluster's `apply`, or correct the name"
                raise ConfigurationError(cluster, f"ServiceAccount {account}", cause, self.systems[cluster].origins)

    def require_kind(self, name: str) -> None:
        for system in self.systems.values():
            if reason := system.unsupported.get(name):
                raise UnavailableError(f"{name} is not tested on {system.label}: {reason}")
        kind = next(each for each in self.kinds if each.name == name)
        if reason := self.execution.cannot_run(kind):
            raise UnavailableError(f"{name} {reason}")
        if reason := self.manager.ignores(kind):
            raise UnavailableError(f"{name} is not tested on {self.manager.label}: its {reason}")

    def unread_options(self) -> InputError | None:
        """The error for a run that has only this fleet, if it would pass without reading one of its options."""
        settings = self.settings
        if (settings.kueue or settings.kueue_binary or settings.kueue_image) and self.topology.system == "none":
            problem = "has `system: none`, so no Kueue would run; choose another, or leave out the --kueue options"
            return InputError(f"the topology {settings.topology}", problem)
        if settings.operator and not self.topology.operators:
            problem = "has `operators: false`, so no operator would run; choose another, or leave out --operator"
            return InputError(f"the topology {settings.topology}", problem)
        return self._unread_by_the_reference()

    def _unread_by_the_reference(self) -> InputError | None:
        settings = self.settings
        given = {"--kueue-config": settings.kueue_config, "--kueue-feature-gates": settings.kueue_feature_gates}
        if self.has_kueue or not (flags := [flag for flag, value in given.items() if value]):
            return None
        keys = " and ".join(flag.removeprefix("--").replace("-", "_") for flag in flags)
        remedy = f"{_ADD_KUEUE}, or leave this out (in an ini file: {keys})"
        return InputError(" and ".join(flags), f"is for a real Kueue, and none is given; {remedy}")

    def refuse_unread_settings(self, test: str) -> None:
        """Not an error of resolving, so that a test can skip itself where there is no Kueue."""
        for system in (each for each in self.systems.values() if isinstance(each, Reference)):
            if file := system.configuration_file:
                problem = f"is a Configuration for a real Kueue, which the reference would ignore; {_ADD_KUEUE}"
                raise InputError(file, problem)
        if self.topology.system == "none" or self.has_kueue:
            return
        if error := self._unread_by_the_reference():
            raise error
        if fields := [name for name in ("kueue_config", "feature_gates") if getattr(self.topology, name)]:
            problem = (
                f"is for a real Kueue, and the reference controllers would ignore it; {_ADD_KUEUE}, "
                "or skip the test unless the fixture `fleet_has_kueue` is true"
            )
            raise InputError(f"the topology of {test}", problem, field=" and ".join(fields))
