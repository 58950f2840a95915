"""What is under test on each cluster of a topology: the reference controllers, or a Kueue binary."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import orjson

from harness.controllers.installs import KUEUE_WEBHOOKS, Install, read_install
from harness.errors import InputError, UnavailableError
from harness.jobs.crds import compact_crds, crd_name
from harness.jobs.kind import JobKind
from harness.jobs.registry import Kinds
from harness.kube import kueue
from harness.kube.objects import Obj
from harness.kube.resources import Resource
from harness.paths import clusters_folder
from harness.settings import Settings
from harness.systems.kueue.configuration import configuration, preflight
from harness.topology.topology import ClusterSpec, Topology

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
_CORE_KINDS = ("RayJob", "TrainJob", "JobSet", "Job")


@dataclass(frozen=True, kw_only=True)
class System:
    """One cluster's. Without a `binary` it is the reference."""

    crd_sources: tuple[Path, ...]
    crds: dict[str, Obj]
    policies: tuple[Obj, ...] = ()
    """Admission policies and their bindings."""
    passed_over: Mapping[str, int] = field(default_factory=dict)
    """How many objects of each kind in `crd_sources` are not put in force."""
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
        left_out = "the topology's `kinds` leaves it out; add it there"
        unavailable = {kind.name: left_out for kind in self.kinds if kind not in wanted}
        runs = topology.system != "none"
        if binary is None or not runs:
            sources = (clusters_folder() / "crds", *manifests, *topology.crds)
            install = self._install(sources)
            self._check_admission(install, topology)
            return System(
                crd_sources=sources,
                crds=compact_crds(self.kinds) | install.crds,
                policies=tuple(install.policies.values()),
                passed_over=install.passed_over(has_kueue=False),
                kinds=Kinds(wanted),
                unavailable=unavailable,
                runs=runs,
            )
        sources = (*manifests, *topology.crds)
        install = self._install(sources)
        _check_install(install, [kind for kind in wanted if kind.name in (topology.kinds or _CORE_KINDS)])
        self._check_admission(install, topology)
        for kind in wanted:
            if kind.kueue_framework is None:
                unavailable[kind.name] = "Kueue's MultiKueue cannot dispatch it; only the reference controllers can"
            elif missing := _missing_crds(install, [kind.resource, *kind.needs]):
                unavailable[kind.name] = f"--fleet-manifests has no CRD {missing}; add its operator's CRDs there"
        kinds = Kinds(kind for kind in wanted if kind.name not in unavailable)
        config = configuration(install.kueue_config, kinds, self._settings, topology)
        return System(
            crd_sources=sources,
            crds=install.crds,
            policies=tuple(install.policies.values()),
            passed_over=install.passed_over(has_kueue=True),
            kinds=kinds,
            unavailable=unavailable,
            binary=binary,
            version=self._version(binary, config, topology),
            config=config,
            webhook_configurations=tuple(install.webhook_configurations[key] for key in KUEUE_WEBHOOKS),
        )

    def _check_admission(self, install: Install, topology: Topology) -> None:
        """Every webhook needs a program that answers it, and every policy must be among what the planes boot with."""
        answered = set(KUEUE_WEBHOOKS)
        for spec in (each for each in topology.reconcilers if each.webhooks):
            own = self._install(spec.webhooks)
            if not own.webhook_configurations:
                problem = "holds no webhook configuration; give the files that do, or remove the field"
                raise InputError(f"the reconciler {spec.name}", problem, field="webhooks")
            if key := next((each for each in own.policies if each not in install.policies), None):
                raise own.error(key, "would not be in force; list this file under the topology's `crds` too")
            answered |= own.webhook_configurations.keys()
        if key := next((each for each in install.webhook_configurations if each not in answered), None):
            raise install.error(
                key,
                "is not Kueue's, so no program here would answer it; take it out of the file, or run its program as "
                "one of the topology's `reconcilers`, with this file as its `webhooks`",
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
                    too_old = f"{binary.name} is too old for `incremental_step`; give a newer Kueue"
                    raise UnavailableError(too_old) from None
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
    for key in KUEUE_WEBHOOKS:
        if key not in install.webhook_configurations:
            raise InputError(option, f"there is no {key.name}; add Kueue's whole install manifest, not just its CRDs")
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
