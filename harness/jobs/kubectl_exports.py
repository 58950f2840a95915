"""Dropping what ties an object from `kubectl get -o yaml` to the cluster it was on, so that it can be created again."""

from collections.abc import Collection, Sequence
from typing import Any

from harness.jobs import pods
from harness.jobs.registry import Kinds
from harness.kube import kueue
from harness.kube.objects import Obj, clone, dig, labels_of

_SERVED = (
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
)
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_TOPOLOGY_GATE = f"{kueue.GROUP}/topology"
# Kueue refuses to start a job whose templates hold those of another admission.
_FROM_ADMISSION = (
    pods.WORKLOAD_ANNOTATION,
    pods.POD_SET_LABEL,
    pods.LOCAL_QUEUE_LABEL,
    pods.CLUSTER_QUEUE_LABEL,
    pods.WORKER_POD_LABEL,
    *(f"{kueue.GROUP}/{each}" for each in ("workload-slice-name", "managed", "role-hash", "stopping")),
    *(f"{kueue.GROUP}/{each}" for each in ("raycluster-generation", "raycluster-podset-replica-sizes")),
    *(f"autoscaling.x-k8s.io/{each}" for each in ("consume-provisioning-request", "provisioning-class-name")),
)
_FROM_DISPATCH = (kueue.ORIGIN_LABEL, f"{kueue.ORIGIN_LABEL}-uid", kueue.PREBUILT_WORKLOAD)
# What the cluster chose for one of Kubernetes's own objects.
_ASSIGNED = (
    ("Service", ("clusterIP", "clusterIPs", "ipFamilies", "healthCheckNodePort")),
    ("Pod", ("nodeName", "priority", "preemptionPolicy", "overhead", "ephemeralContainers")),
)


def without_children(objects: Sequence[Obj]) -> list[Obj]:
    """An export of a whole namespace has each job's Workload, children and pods too. Its controllers make them anew."""
    uids = [dig(each, "metadata.uid") for each in objects]

    def is_child(obj: Obj) -> bool:
        owners = dig(obj, "metadata.ownerReferences") if _is_exported(obj) else None
        return isinstance(owners, list) and any(
            dig(each, "controller") and dig(each, "uid", "") in uids for each in owners
        )

    return [each for each in objects if not is_child(each)]


def as_new(original: Obj, known: Kinds) -> Obj:
    obj, is_exported = clone(original), _is_exported(original)
    dropped = [*_SERVED, *(["ownerReferences", "finalizers"] if is_exported else [])]
    obj["metadata"] = {name: each for name, each in obj["metadata"].items() if name not in dropped and each is not None}
    if kind := known.of(obj):
        kind.drop_generated(obj)
    if is_exported:
        obj.pop("status", None)
        _drop_assigned(obj)
        was_dispatched = kind is not None and kueue.ORIGIN_LABEL in labels_of(obj)
        _unmark(obj, (_LAST_APPLIED, *(_FROM_ADMISSION if kind else ()), *(_FROM_DISPATCH if was_dispatched else ())))
    return obj


def _is_exported(obj: Obj) -> bool:
    return bool(dig(obj, "metadata.uid") or dig(obj, "metadata.creationTimestamp"))


def _drop_assigned(obj: Obj) -> None:
    for kind, fields in _ASSIGNED:
        if (obj["apiVersion"], obj["kind"]) == ("v1", kind) and isinstance(spec := obj.get("spec"), dict):
            # A headless Service has asked for no address.
            for field in (each for each in fields if spec.get(each) != "None"):
                spec.pop(field, None)


def _unmark(value: Any, names: Collection[str]) -> None:
    """Remove these labels and annotations, and Kueue's gates, wherever a kind keeps its pods'."""
    if isinstance(value, dict):
        _ungate(value)
        for marks in filter(None, (value.get("labels"), value.get("annotations"))):
            for name in [each for each in names if isinstance(marks, dict) and each in marks]:
                del marks[name]
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        _unmark(each, names)


def _ungate(template: Obj) -> None:
    if not isinstance(gates := dig(template, "spec.schedulingGates"), list):
        return
    if {"name": _TOPOLOGY_GATE} in gates:
        # With the gate, Kueue adds this to pods that asked for no topology.
        _unmark(template.get("metadata"), [f"{kueue.GROUP}/podset-unconstrained-topology"])
    gates[:] = [each for each in gates if not str(dig(each, "name")).startswith(f"{kueue.GROUP}/")]
