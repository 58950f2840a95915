"""The Node objects of a cluster, healthy or as the node lifecycle controller marks one that has stopped answering."""

from collections.abc import Sequence

from harness.jobs.pods import resource_amounts
from harness.kube.conditions import set_condition
from harness.kube.objects import Obj, dig, merged, timestamp
from harness.kube.resources import NODE
from harness.topology.nodes import NodeGroup

_UNREACHABLE = "node.kubernetes.io/unreachable"
_DEFAULT_COUNT = 3
# One node holds all that a worker's default quota admits.
_AMPLE = (("cpu", "1000"), ("memory", "4Ti"), ("ephemeral-storage", "16Ti"), ("pods", "1000"))
_AMPLE_GPUS = "64"
_PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure")


def nodes_of(cluster: str, groups: Sequence[NodeGroup] | None, kubernetes: str) -> list[Obj]:
    listed = [NodeGroup(count=_DEFAULT_COUNT)] if groups is None else groups
    each_ones = [group for group in listed for _ in range(group.count)]
    return [_node(f"{cluster}-node{number}", group, kubernetes) for number, group in enumerate(each_ones, start=1)]


def is_unreachable(node: Obj) -> bool:
    return any((each["key"], each["effect"]) == (_UNREACHABLE, "NoExecute") for each in dig(node, "spec.taints", []))


def set_conditions(node: Obj, *, answers: bool) -> None:
    for type in (*_PRESSURES, "Ready"):
        if answers:
            set_condition(node, type, type == "Ready", "KubeletReady" if type == "Ready" else f"KubeletHasNo{type}")
        else:
            shown = set_condition(node, type, False, "NodeStatusUnknown", "The node does not answer.")
            shown.update(status="Unknown", lastTransitionTime=timestamp())


def with_taints(node: Obj, *, answers: bool) -> Obj:
    others = [each for each in dig(node, "spec.taints", []) if each["key"] != _UNREACHABLE]
    ours = [{"key": _UNREACHABLE, "effect": effect, "timeAdded": timestamp()} for effect in ("NoSchedule", "NoExecute")]
    return merged(node, {"spec": {"taints": others if answers else [*others, *ours]}})


def _node(name: str, group: NodeGroup, kubernetes: str) -> Obj:
    """It has no address, so the apiserver refuses `logs` and `exec` without dialling anything."""
    capacity = dict(_AMPLE) | resource_amounts(group.capacity or {"gpu": _AMPLE_GPUS})
    labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"} | group.labels
    labels |= {f"beta.{each}": labels[each] for each in ("kubernetes.io/os", "kubernetes.io/arch")}
    node: Obj = {
        "apiVersion": NODE.api_version,
        "kind": NODE.kind,
        "metadata": {"name": name, "labels": labels},
        "spec": {"taints": [each.model_dump(exclude_defaults=True) for each in group.taints]},
        "status": {"capacity": capacity, "allocatable": capacity, "nodeInfo": {"kubeletVersion": f"v{kubernetes}"}},
    }
    set_conditions(node, answers=True)
    return node
