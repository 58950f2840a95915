"""Whether the manifests hold what Kueue needs, and which job kinds it can dispatch with them."""

from collections.abc import Sequence

from harness.controllers.installs import Install
from harness.errors import InputError
from harness.jobs.crds import crd_name
from harness.jobs.registry import Kinds
from harness.kube import kueue
from harness.kube.resources import Resource
from harness.systems.system import KUEUE_WEBHOOKS
from harness.topology.topology import Topology

_QUEUEING = (kueue.WORKLOAD, kueue.CLUSTER_QUEUE, kueue.LOCAL_QUEUE, kueue.RESOURCE_FLAVOR, kueue.ADMISSION_CHECK)
_CORE_KINDS = ("RayJob", "TrainJob", "JobSet", "Job")
_OPTION = "--fleet-manifests"


def check_install(install: Install, kinds: Kinds, topology: Topology) -> None:
    if missing := _missing_crds(install, [*_QUEUEING, kueue.MULTIKUEUE_CLUSTER, kueue.MULTIKUEUE_CONFIG]):
        raise InputError(_OPTION, f"there is no CRD {missing}; add the install manifest of the binary's Kueue release")
    for key in KUEUE_WEBHOOKS:
        if key not in install.webhook_configurations:
            raise InputError(_OPTION, f"there is no {key.name}; add Kueue's whole install manifest, not just its CRDs")
    for kind in [each for each in kinds if each.kueue_framework and each.name in (topology.kinds or _CORE_KINDS)]:
        if missing := _missing_crds(install, [kind.resource, *kind.needs]):
            remedy = f"add its operator's CRDs, or use a topology whose `kinds` leaves {kind.name} out"
            raise InputError(_OPTION, f"there is no CRD {missing}, which {kind.name} needs; {remedy}")


def unsupported_kinds(install: Install, kinds: Kinds) -> dict[str, str]:
    reasons = {}
    for kind in kinds:
        if kind.kueue_framework is None:
            reasons[kind.name] = "Kueue's MultiKueue cannot dispatch it; only the reference controllers can"
        elif missing := _missing_crds(install, [kind.resource, *kind.needs]):
            reasons[kind.name] = f"{_OPTION} has no CRD {missing}; add its operator's CRDs there"
    return reasons


def _missing_crds(install: Install, resources: Sequence[Resource]) -> str:
    names = [crd_name(each) for each in resources if "." in each.group]
    return ", ".join(name for name in names if name not in install.crds)
