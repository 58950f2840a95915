"""Which system each cluster of a topology gets."""

from functools import cache

from harness.controllers.installs import Install, read_install
from harness.errors import InputError
from harness.jobs.registry import Kinds
from harness.paths import clusters_folder
from harness.settings import Settings
from harness.systems.kueue import Kueue
from harness.systems.kueue.configuration import Configurations
from harness.systems.reference import Reference
from harness.systems.system import KUEUE_WEBHOOKS, System
from harness.topology.topology import ClusterSpec, Topology


class SystemChooser:
    """It reads each set of manifests once."""

    def __init__(self, settings: Settings, kinds: Kinds) -> None:
        self._settings = settings
        self._kinds = kinds
        self._install = cache(read_install)
        self._configurations = Configurations(settings)
        self._binary = settings.kueue_binary
        if settings.kueue_image:
            from harness.downloads.images import entrypoint_of

            if settings.kueue_binary:
                raise InputError("--kueue-image", "--kueue-binary is set too; give only one of them")
            self._binary = entrypoint_of(settings.kueue_image, "--kueue-image")

    def system_of(self, topology: Topology, cluster: ClusterSpec) -> System:
        sources = (*(self._settings.manifests if cluster.manifests is None else cluster.manifests), *topology.crds)
        if topology.system != "none" and (binary := cluster.kueue_binary or self._binary):
            system: System = Kueue(topology, self._kinds, self._install(sources), binary, self._configurations)
        else:
            install = self._install((clusters_folder() / "crds", *sources))
            system = (System if topology.system == "none" else Reference)(topology, self._kinds, install)
        self._check_admission(system.install, topology)
        return system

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
