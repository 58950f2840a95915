"""Turning an object of Kueue's v1beta1 into v1beta2, for a cluster on which no Kueue does that."""

from harness.kube import kueue
from harness.kube.objects import Obj, clone, dig, ensure
from harness.kube.resources import PRIORITY_CLASS

OLD_API_VERSION = f"{kueue.GROUP}/v1beta1"
_MOVED = (
    (kueue.CLUSTER_QUEUE.kind, "cohort", "spec", "cohortName"),
    (kueue.MULTIKUEUE_CLUSTER.kind, "kubeConfig", "spec.clusterSource", "kubeConfig"),
    (kueue.MULTIKUEUE_CLUSTER.kind, "clusterProfileRef", "spec.clusterSource", "clusterProfileRef"),
)
_PRIORITY_SOURCES = (
    (f"{kueue.GROUP}/workloadpriorityclass", kueue.WORKLOAD_PRIORITY_CLASS),
    (f"{PRIORITY_CLASS.group}/priorityclass", PRIORITY_CLASS),
)


def at_current_version(old: Obj) -> Obj:
    """What is malformed is left as it is, for the apiserver to refuse."""
    obj = clone(old) | {"apiVersion": kueue.API_VERSION}
    if not isinstance(spec := obj.get("spec"), dict):
        return obj
    for kind, before, holder, now in _MOVED:
        if obj["kind"] == kind and (value := spec.pop(before, None)):
            ensure(obj, holder)[now] = value
    if obj["kind"] == kueue.CLUSTER_QUEUE.kind:
        _convert_queue(spec)
    elif obj["kind"] == kueue.ADMISSION_CHECK.kind:
        spec.pop("retryDelayMinutes", None)
    elif obj["kind"] == kueue.WORKLOAD.kind:
        name, source = spec.pop("priorityClassName", ""), spec.pop("priorityClassSource", "")
        for resource in (each for known, each in _PRIORITY_SOURCES if known == source):
            spec["priorityClassRef"] = {"group": resource.group, "kind": resource.kind, "name": name}
    return obj


def _convert_queue(spec: Obj) -> None:
    names = spec.get("admissionChecks") or []
    # Kueue refuses a queue that lists its checks in both ways.
    if isinstance(names, list) and not (names and spec.get("admissionChecksStrategy")):
        spec.pop("admissionChecks", None)
        if names:
            spec["admissionChecksStrategy"] = {"admissionChecks": [{"name": name} for name in names]}
    for field, former in (("whenCanBorrow", "Borrow"), ("whenCanPreempt", "Preempt")):
        if dig(spec, f"flavorFungibility.{field}") == former:
            spec["flavorFungibility"][field] = "MayStopSearch"
