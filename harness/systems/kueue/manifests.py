"""Whether the manifests hold what Kueue needs, and which job kinds it can dispatch with them."""

from collections.abc import Sequence

from harness.controllers.installs import Install
from harness.errors import InputError
from harness.jobs.crds import missing_crds
from harness.jobs.kinds.kubeflow import JAXJob
from harness.jobs.registry import Kinds
from harness.kube import kueue
from harness.kube.objects import Key
from harness.kube.resources import Resource
from harness.planes.admission import MUTATING, VALIDATING
from harness.systems.kueue.external import can_be_external
from harness.systems.recognising import is_kueues_webhooks
from harness.topology.topology import Topology

_QUEUEING = (kueue.WORKLOAD, kueue.CLUSTER_QUEUE, kueue.LOCAL_QUEUE, kueue.RESOURCE_FLAVOR, kueue.ADMISSION_CHECK)
_CORE_KINDS = ("RayJob", "TrainJob", "JobSet", "Job")
_OPTION = "--fleet-manifests"


def checked_webhooks(install: Install) -> list[Key]:
    """Kueue's two webhook configurations, once its CRDs are known to be there."""
    if missing := _missing_crds(install, [*_QUEUEING, kueue.MULTIKUEUE_CLUSTER, kueue.MULTIKUEUE_CONFIG]):
        raise InputError(_OPTION, f"there is no CRD {missing}; add the install manifest of the binary's Kueue release")
    found = [key for key, each in install.webhook_configurations.items() if is_kueues_webhooks(each)]
    by_kind = {key.kind: key for key in sorted(found, key=install.layers.__getitem__)}
    for kind, word in ((MUTATING.kind, "mutating"), (VALIDATING.kind, "validating")):
        if kind not in by_kind:
            problem = f"there is no kueue-{word}-webhook-configuration; add Kueue's whole install manifest"
            raise InputError(_OPTION, f"{problem}, not just its CRDs")
    return list(by_kind.values())


def check_operators(install: Install, kinds: Kinds, topology: Topology) -> None:
    for kind in [each for each in kinds if each.kueue_framework and each.name in (topology.kinds or _CORE_KINDS)]:
        if missing := _missing_crds(install, [kind.resource, *kind.needs]):
            remedy = f"add its operator's CRDs, or use a topology whose `kinds` leaves {kind.name} out"
            raise InputError(_OPTION, f"there is no CRD {missing}, which {kind.name} needs; {remedy}")


def unsupported_kinds(install: Install, kinds: Kinds, topology: Topology) -> dict[str, str]:
    """Those that could be external frameworks are left to the Configuration."""
    reasons = {}
    for kind in (each for each in kinds if not can_be_external(each)):
        if kind.kueue_framework is None:
            reasons[kind.name] = "Kueue's MultiKueue cannot dispatch it; only the reference controllers can"
        elif missing := _missing_crds(install, [kind.resource, *kind.needs]):
            reasons[kind.name] = f"{_OPTION} has no CRD {missing}; add its operator's CRDs there"
        elif isinstance(kind, JAXJob) and kind.name not in (topology.kinds or ()):
            reasons[kind.name] = (
                "up to v0.19.2, a worker refuses its copy; to try it, name it in the topology's `kinds`"
            )
    return reasons


def _missing_crds(install: Install, resources: Sequence[Resource]) -> str:
    return ", ".join(missing_crds(resources, install.crds))
