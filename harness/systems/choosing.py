"""Which system each cluster of a topology gets."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from harness.controllers.installs import Install, read_layer
from harness.downloads.binaries import kubernetes_version
from harness.downloads.nomination_policy import POLICY_FILE, POLICY_NAME, nomination_policy
from harness.downloads.releases import kueue_release
from harness.errors import InputError, UnavailableError
from harness.execution.operators.operator import Operator
from harness.jobs.registry import Kinds
from harness.kube import kueue
from harness.paths import clusters_folder
from harness.settings import Settings, is_version
from harness.systems.kueue import Kueue
from harness.systems.kueue.preflight import Preflight
from harness.systems.layering import crd_groups, layered, without_webhooks_of
from harness.systems.recognising import is_kueues_webhooks
from harness.systems.reference import Reference
from harness.systems.system import System
from harness.topology.applied.entries import Entry
from harness.topology.applied.rendering import render
from harness.topology.applied.written import Written
from harness.topology.topology import PREVIOUS, ClusterSpec, Topology


class SystemChooser:
    """It reads each set of manifests once."""

    def __init__(self, settings: Settings, kinds: Kinds, operators: Sequence[Operator]) -> None:
        self._operators = operators
        self._settings = settings
        self._kinds = kinds
        self._layer, self._rendered, self._install = cache(read_layer), cache(self._render), cache(self._read)
        self._release = cache(kueue_release)
        self._preflight = Preflight()
        chosen = {
            "--kueue": settings.kueue,
            "--kueue-image": settings.kueue_image,
            "--kueue-binary": settings.kueue_binary,
        }
        if (flags := [flag for flag, value in chosen.items() if value])[1:]:
            raise InputError(flags[0], f"{flags[1]} is set too; give only one of them")
        self._binary = settings.kueue_binary
        if settings.kueue_image:
            from harness.downloads.images import entrypoint_of

            self._binary = entrypoint_of(settings.kueue_image, "--kueue-image")

    def system_of(self, topology: Topology, cluster: ClusterSpec) -> System:
        binary, manifests = self._program_of(cluster)
        binary = binary if topology.system != "none" else None
        wants_policy = topology.nomination_policy and cluster.name == topology.manager.name
        sources = (
            *([] if binary else [clusters_folder() / "crds"]),
            *(path for each in self._operators for path in each.borrowed),
            *(self._released_policy(cluster) if wants_policy else ()),
            *manifests,
            *(path for each in self._operators for path in each.manifests),
            *topology.crds,
        )
        install = self._install(sources, cluster.apply, withheld := self._withheld(topology))
        if wants_policy and not any(key.name.endswith(POLICY_NAME) for key in install.policies):
            remedy = f"pass --kueue with a release that has one, or add its {POLICY_FILE} to --fleet-manifests"
            raise UnavailableError(f"needs Kueue's policy for `nomination_policy`; {remedy}")
        for each in self._operators if topology.operators else ():
            if each.is_installed(install) or each.project.runs[0].group not in withheld:
                each.check(install)
        if binary:
            system: System = Kueue(topology, cluster, self._kinds, install, binary, self._settings, self._preflight)
        else:
            system = (System if topology.system == "none" else Reference)(topology, cluster, self._kinds, install)
        self._check_admission(install, topology)
        return system

    def _program_of(self, cluster: ClusterSpec) -> tuple[Path | None, Sequence[Path]]:
        """Its Kueue binary, if any, and its manifests."""
        settings = self._settings
        own = settings.manifests if cluster.manifests is None else cluster.manifests
        version, source = cluster.kueue, f"the cluster {cluster.name}: kueue"
        if version == PREVIOUS:
            if not settings.kueue_previous:
                raise UnavailableError("needs a release of Kueue to upgrade from; pass --kueue-previous VERSION")
            version, source = settings.kueue_previous, "--kueue-previous"
        if version and is_version(version):
            release = self._release(version, source)
            # The command line's manifests may hold another release, and the cluster's own must win over both.
            before, after = (own, ()) if cluster.manifests is None else ((), own)
            return release.binary, (*release.operators, *before, release.manifests, *after)
        binary = self._binary
        if settings.kueue:
            release = self._release(settings.kueue, "--kueue")
            binary, own = release.binary, (*release.operators, release.manifests, *own)
        if version:
            previous, *its_manifests = map(Path, version.split(","))
            return previous, (*own, *its_manifests)
        return cluster.kueue_binary or binary, own

    def _released_policy(self, cluster: ClusterSpec) -> Sequence[Path]:
        version = self._settings.kueue_previous if cluster.kueue == PREVIOUS else cluster.kueue or self._settings.kueue
        return nomination_policy(version) if version and is_version(version) and not cluster.kueue_binary else ()

    def _withheld(self, topology: Topology) -> frozenset[str]:
        """An operator that the user installs on some clusters is not there on the others."""
        entries = [entry for cluster in topology.clusters for entry in cluster.apply if topology.is_own]
        return frozenset(group for entry in entries for group in crd_groups(self._rendered(entry))) - {kueue.GROUP}

    def _read(self, sources: Sequence[Path], entries: Sequence[Entry], withheld: frozenset[str]) -> Install:
        applied = [each for entry in entries for each in self._rendered(entry)]
        (*given, applied), webhooks = without_webhooks_of(self._operators, [*map(self._layer, sources), applied])
        return replace(layered(given, applied, withheld), sources=sources, operator_webhooks=webhooks)

    def _render(self, entry: Entry) -> list[Written]:
        return render(entry, self._kubernetes)

    @cached_property
    def _kubernetes(self) -> str:
        return kubernetes_version(self._settings.kubernetes)

    def _check_admission(self, install: Install, topology: Topology) -> None:
        """Every webhook needs a program that answers it, and every policy must be among what the planes boot with."""
        answered = {key for key, each in install.webhook_configurations.items() if is_kueues_webhooks(each)}
        for spec in (each for each in topology.reconcilers if each.webhooks):
            own = self._install(spec.webhooks, (), frozenset())
            if not own.webhook_configurations:
                problem = "holds no webhook configuration; give the files that do, or remove the field"
                raise InputError(f"the reconciler {spec.name}", problem, field="webhooks")
            if key := next((each for each in own.policies if each not in install.policies), None):
                raise own.error(key, "would not be in force; list this file under the topology's `crds` too")
            answered |= own.webhook_configurations.keys()
        # The report lists those of `apply`.
        if unanswered := [each for each in install.webhook_configurations if each not in answered | install.applied]:
            raise install.error(
                unanswered[0],
                "is not Kueue's, so no program here would answer it; take it out of the file, or run its program with "
                "--operator, or as one of the topology's `reconcilers`, with this file as its `webhooks`",
            )
