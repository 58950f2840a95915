"""What is under test on each cluster of a topology: the reference controllers, or a Kueue binary."""

from dataclasses import dataclass, field
from pathlib import Path

import orjson

from harness.errors import InputError, UnavailableError
from harness.fleet.installs import Install, read_install
from harness.fleet.kueue_config import configuration, preflight
from harness.fleet.settings import Settings
from harness.fleet.topology import ClusterSpec, Topology
from harness.jobs.crds import compact_crds, crd_name
from harness.jobs.kind import JobKind
from harness.jobs.registry import Kinds
from harness.kube import kueue
from harness.kube.objects import Obj
from harness.kube.resources import Resource
from harness.locations import clusters_folder

REFERENCE = "reference controllers (not Kueue)"
_KUEUE_RESOURCES = (
    kueue.WORKLOAD,
    kueue.CLUSTER_QUEUE,
    kueue.LOCAL_QUEUE,
    kueue.RESOURCE_FLAVOR,
    kueue.ADMISSION_CHECK,
    kueue.MULTIKUEUE_CLUSTER,
    kueue.MULTIKUEUE_CONFIG,
)
_KUEUE_WEBHOOKS = ("kueue-mutating-webhook-configuration", "kueue-validating-webhook-configuration")
_CORE_KINDS = ("RayJob", "TrainJob", "JobSet", "Job")


@dataclass(frozen=True, kw_only=True)
class System:
    """One cluster's. Without a `binary` it is the reference."""

    crd_sources: tuple[Path, ...]
    crds: dict[str, Obj]
    kinds: Kinds
    unavailable: dict[str, str] = field(default_factory=dict)
    """Why each known kind that is not in `kinds` cannot be tested."""
    runs: bool = True
    """False where the topology says `system: none`."""
    binary: Path | None = None
    version: str = ""
    config: Obj = field(default_factory=dict)
    webhook_configurations: tuple[Obj, ...] = ()

    def refusal(self, kind: str) -> str | None:
        """Why a test of this job kind is skipped, if it is."""
        reason = self.unavailable.get(kind)
        return reason and f"{kind} is not tested on {self}: {reason}"

    def __str__(self) -> str:
        return f"Kueue {self.version}" if self.binary else REFERENCE if self.runs else "no built-in system"


class Systems:
    """Works systems out, and checks them, without booting anything. Files are read once per process."""

    def __init__(self, settings: Settings, kinds: Kinds) -> None:
        self.kinds = kinds
        self._settings = settings
        self._installs: dict[tuple[Path, ...], Install] = {}
        self._versions: dict[tuple[Path, bytes], str] = {}

    def of(self, topology: Topology) -> dict[str, System]:
        return {cluster.name: self._system(topology, cluster) for cluster in topology.clusters}

    def _system(self, topology: Topology, cluster: ClusterSpec) -> System:
        manifests = self._settings.manifests if cluster.manifests is None else cluster.manifests
        binary = cluster.kueue_binary or self._settings.kueue_binary
        known = [kind.name for kind in self.kinds]
        if unknown := set(topology.kinds or ()) - set(known):
            raise InputError(
                "the topology", f"{min(unknown)!r} is not a job kind; choose from {', '.join(known)}", field="kinds"
            )
        listed = [kind for kind in self.kinds if topology.kinds is None or kind.name in topology.kinds]
        children = {resource for kind in listed for resource in kind.needs}
        wanted = [kind for kind in self.kinds if kind in listed or kind.resource in children]
        unavailable = {kind.name: "the topology's `kinds` leaves it out" for kind in self.kinds if kind not in wanted}
        runs = topology.system != "none"
        if binary is None or not runs:
            sources = (clusters_folder() / "crds", *manifests, *topology.crds)
            crds = compact_crds(self.kinds) | self._install(sources).crds
            return System(crd_sources=sources, crds=crds, kinds=Kinds(wanted), unavailable=unavailable, runs=runs)
        sources = (*manifests, *topology.crds)
        install = self._install(sources)
        _check_install(install, [kind for kind in wanted if kind.name in (topology.kinds or _CORE_KINDS)])
        for kind in wanted:
            if kind.kueue_framework is None:
                unavailable[kind.name] = "Kueue's MultiKueue cannot dispatch it"
            elif missing := _missing_crds(install, [kind.resource, *kind.needs]):
                unavailable[kind.name] = f"--fleet-manifests has no CRD {missing}"
        kinds = Kinds(kind for kind in wanted if kind.name not in unavailable)
        config = configuration(install.kueue_config, kinds, self._settings, topology)
        return System(
            crd_sources=sources,
            crds=install.crds,
            kinds=kinds,
            unavailable=unavailable,
            binary=binary,
            version=self._version(binary, config, topology),
            config=config,
            webhook_configurations=tuple(install.webhook_configurations[name] for name in _KUEUE_WEBHOOKS),
        )

    def _install(self, sources: tuple[Path, ...]) -> Install:
        if sources not in self._installs:
            self._installs[sources] = read_install(sources)
        return self._installs[sources]

    def _version(self, binary: Path, config: Obj, topology: Topology) -> str:
        key = (binary, orjson.dumps(config))
        if key not in self._versions:
            source = str(self._settings.kueue_config or "the Kueue configuration")
            try:
                self._versions[key] = preflight(binary, config, source)
            except InputError as refusal:
                # The harness wrote that field, so the user has nothing to correct.
                if topology.incremental_step and 'unknown field "multiKueue.incrementalDispatcher' in str(refusal):
                    raise UnavailableError(f"{binary.name} is too old for `incremental_step`") from None
                raise
        return self._versions[key]


def describe(systems: dict[str, System]) -> str:
    """What a report calls the system under test."""
    names = {cluster: str(system) for cluster, system in systems.items()}
    if len(set(names.values())) == 1:
        return next(iter(names.values()))
    return ", ".join(f"{name} on {cluster}" for cluster, name in names.items())


def _check_install(install: Install, required: list[JobKind]) -> None:
    option = "--fleet-manifests"
    if missing := _missing_crds(install, list(_KUEUE_RESOURCES)):
        raise InputError(option, f"there is no CRD {missing}; add the install manifest of the binary's Kueue release")
    for name in _KUEUE_WEBHOOKS:
        if name not in install.webhook_configurations:
            raise InputError(option, f"there is no {name}; add Kueue's whole install manifest, not just its CRDs")
    for kind in required:
        if kind.kueue_framework and (missing := _missing_crds(install, [kind.resource, *kind.needs])):
            raise InputError(
                option,
                f"there is no CRD {missing}, which {kind.name} needs; add its operator's CRDs, "
                f"or use a topology whose `kinds` leaves {kind.name} out",
            )


def _missing_crds(install: Install, resources: list[Resource]) -> str:
    names = [crd_name(each) for each in resources if "." in each.group]
    return ", ".join(name for name in names if name not in install.crds)


def require_kind(systems: dict[str, System], name: str) -> None:
    for system in systems.values():
        if refusal := system.refusal(name):
            raise UnavailableError(refusal)
