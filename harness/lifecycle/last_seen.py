"""What a failed wait shows of each cluster."""

from typing import TYPE_CHECKING

from harness.history.changes import summary
from harness.kube.conditions import condition, is_true
from harness.kube.kueue import WORKLOAD
from harness.kube.objects import Obj, dig, key_of

if TYPE_CHECKING:
    from harness.lifecycle.run import Rig

_MOST_PER_CLUSTER = 12
_ROUTINE_KINDS = ("Event", "Lease", "Secret", "ResourceFlavor", "MultiKueueConfig")


def last_seen(rig: "Rig") -> str:
    objects = rig.history.objects()
    lines = ["Last seen:"]
    for cluster in rig.planes:
        telling = [obj for slot, obj in objects.items() if slot.cluster == cluster and _is_telling(obj)]
        lines.append(f"  {cluster}:" + ("" if telling else " no jobs"))
        lines += [f"    {key_of(obj)}  {summary(obj)}{_why_waiting(obj)}" for obj in telling[-_MOST_PER_CLUSTER:]]
        if len(telling) > _MOST_PER_CLUSTER:
            lines.append(f"    ... and {len(telling) - _MOST_PER_CLUSTER} older objects")
    if retrying := [line for source in rig.retrying for line in source()]:
        lines += ["Being retried:", *(f"  {line}" for line in retrying[:_MOST_PER_CLUSTER])]
    lines.append(f"Evidence: {rig.evidence}")
    return "\n".join(lines)


def _is_telling(obj: Obj) -> bool:
    routine = obj["kind"] in _ROUTINE_KINDS or obj["kind"].endswith("WebhookConfiguration")
    return not routine and not is_true(obj, "Active")


def _why_waiting(obj: Obj) -> str:
    blocking = condition(obj, "QuotaReserved" if obj["kind"] == WORKLOAD.kind else "Active")
    return f" ({dig(blocking, 'message')})" if dig(blocking, "status") == "False" else ""
