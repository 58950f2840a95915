"""Dropping what ties an object from `kubectl get -o yaml` to the cluster it was on, so that it can be created again."""

from collections.abc import Iterable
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
# Kueue refuses to start a job whose templates hold those of another admission.
_FROM_ADMISSION = (
    pods.WORKLOAD_ANNOTATION,
    pods.POD_SET_LABEL,
    pods.LOCAL_QUEUE_LABEL,
    pods.CLUSTER_QUEUE_LABEL,
    pods.WORKER_POD_LABEL,
    f"{kueue.GROUP}/workload-slice-name",
)


def as_new(original: Obj, known: Kinds) -> Obj:
    obj, is_exported = clone(original), bool(dig(original, "metadata.uid"))
    dropped = [*_SERVED, *(["ownerReferences"] if is_exported else [])]
    obj["metadata"] = {name: each for name, each in obj["metadata"].items() if name not in dropped and each is not None}
    if kind := known.of(obj):
        kind.drop_generated(obj)
        if is_exported:
            _unmark(obj.get("spec"), _FROM_ADMISSION)
        if is_exported and kueue.ORIGIN_LABEL in labels_of(obj):
            _unmark(obj["metadata"], (kueue.ORIGIN_LABEL, kueue.PREBUILT_WORKLOAD))
    return obj


def _unmark(value: Any, names: Iterable[str]) -> None:
    """Remove these labels and annotations, at any depth: each kind keeps its pods' somewhere else."""
    if isinstance(value, dict):
        for marks in filter(None, (value.get("labels"), value.get("annotations"))):
            for name in [each for each in names if isinstance(marks, dict) and each in marks]:
                del marks[name]
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        _unmark(each, names)
