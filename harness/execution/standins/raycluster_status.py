"""The status that KubeRay gives a RayCluster, from pods that are only imagined."""

import re
from enum import Enum
from fractions import Fraction

from harness.jobs.usage import Amounts, container_requests, total
from harness.kube.conditions import condition, is_true, set_condition
from harness.kube.objects import Obj, clone, dig, ensure, name_of, timestamp
from harness.kube.quantities import format_amount

_LARGEST = 2**31 - 1
_GPU = re.compile(r".*gpu|nvidia\.com/mig-\d+g\.\d+gb")
_HEAD, _PROVISIONED = "HeadPodReady", "RayClusterProvisioned"
_SUSPENDING, _SUSPENDED = "RayClusterSuspending", "RayClusterSuspended"


class _Pods(Enum):
    """Each value is the reason of `HeadPodReady`."""

    NONE = "HeadPodNotFound"
    STARTING = "ContainerCreating"
    READY = "HeadPodRunningAndReady"


def next_status(cluster: Obj, service: Obj, *, startup_stalled: bool, teardown_stalled: bool) -> Obj:
    """One step. A suspension takes two, and cannot be called off between them."""
    updated, pods = clone(cluster), _next_pods(cluster, startup_stalled, teardown_stalled)
    status = ensure(updated, "status")
    _show_conditions(updated, pods)
    _show_sizes(status, cluster["spec"], pods)
    if pods is _Pods.READY:
        status["state"] = "ready"
    elif pods is _Pods.NONE and dig(cluster, "spec.suspend"):
        status["state"] = "suspended"
    if status.get("state") != dig(cluster, "status.state"):
        ensure(status, "stateTransitionTimes")[status["state"]] = timestamp()
    status["head"] = {"serviceName": name_of(service)}
    named = [each for each in dig(service, "spec.ports", []) if "name" in each]
    status["endpoints"] = {each["name"]: str(each.get("nodePort") or each["targetPort"]) for each in named}
    if status != cluster.get("status"):
        status.update(lastUpdateTime=timestamp(), observedGeneration=cluster["metadata"]["generation"])
    return status


def _next_pods(cluster: Obj, startup_stalled: bool, teardown_stalled: bool) -> _Pods:
    reason = dig(condition(cluster, _HEAD), "reason")
    present = next((each for each in _Pods if each.value == reason), _Pods.NONE)
    if is_true(cluster, _SUSPENDING):
        return present if teardown_stalled else _Pods.NONE
    if is_true(cluster, _SUSPENDED) or dig(cluster, "spec.suspend"):
        return present
    return _Pods.STARTING if startup_stalled and present is not _Pods.READY else _Pods.READY


def _show_conditions(cluster: Obj, pods: _Pods) -> None:
    suspending, suspended, suspend = (
        is_true(cluster, _SUSPENDING),
        is_true(cluster, _SUSPENDED),
        dig(cluster, "spec.suspend"),
    )
    if suspended:
        # To KubeRay, a `suspend` that has been removed is not one that is false.
        suspended = suspend is not False
    elif not suspending:
        suspending = bool(suspend)
    elif pods is _Pods.NONE:
        suspending, suspended = False, True
    set_condition(cluster, _HEAD, pods is _Pods.READY, pods.value)
    provisioned = pods is _Pods.READY or (is_true(cluster, _PROVISIONED) and not suspended)
    reason = "AllPodRunningAndReadyFirstTime" if provisioned else "RayClusterPodsProvisioning"
    set_condition(cluster, _PROVISIONED, provisioned, reason)
    set_condition(cluster, _SUSPENDED, suspended, _SUSPENDED)
    set_condition(cluster, _SUSPENDING, suspending, _SUSPENDING)


def _show_sizes(status: Obj, spec: Obj, pods: _Pods) -> None:
    groups = [each for each in dig(spec, "workerGroupSpecs", []) if not each.get("suspend")]
    desired = sum(_hosts(each, _clamped_replicas(each)) for each in groups)
    counts = {
        "desiredWorkerReplicas": desired,
        "minWorkerReplicas": sum(_hosts(each, dig(each, "minReplicas", 0)) for each in groups),
        "maxWorkerReplicas": min(sum(_hosts(each, dig(each, "maxReplicas", _LARGEST)) for each in groups), _LARGEST),
        **dict.fromkeys(("readyWorkerReplicas", "availableWorkerReplicas"), desired if pods is _Pods.READY else 0),
    }
    for name, count in counts.items():
        status.pop(name, None)
        if count:
            status[name] = count
    # Here KubeRay goes by `replicas` as it is written.
    workers = [_requests(each, _hosts(each, dig(each, "replicas", 0))) for each in groups]
    asked = total([_requests(spec["headGroupSpec"], 1), *workers])
    asked["gpu"] = sum((amount for name, amount in asked.items() if _GPU.fullmatch(name)), Fraction())
    for field, name in (("CPU", "cpu"), ("Memory", "memory"), ("GPU", "gpu"), ("TPU", "google.com/tpu")):
        status[f"desired{field}"] = format_amount(name, asked.get(name, Fraction()))


def _clamped_replicas(group: Obj) -> int:
    return int(min(max(dig(group, "replicas", 0), dig(group, "minReplicas", 0)), dig(group, "maxReplicas", _LARGEST)))


def _hosts(group: Obj, replicas: int) -> int:
    return replicas * int(dig(group, "numOfHosts", 1))


def _requests(group: Obj, pods: int) -> Amounts:
    one = total(map(container_requests, dig(group, "template.spec.containers", [])))
    return {name: amount * pods for name, amount in one.items()}
