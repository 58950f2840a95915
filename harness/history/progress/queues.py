"""Connections and queues are in service again, and the queues' counts are true."""

from collections.abc import Iterator

from harness.history.invariant_types import Violation
from harness.history.invariants.common import is_by_controller
from harness.history.lineage import Life
from harness.history.progress.room import is_stopped
from harness.history.progress.standing import Standing
from harness.kube import kueue
from harness.kube.conditions import condition, is_true
from harness.kube.objects import dig
from harness.kube.quantities import parse_quantity

_WHAT_QUEUES_NEED = (
    "Secret",
    *(each.kind for each in (kueue.RESOURCE_FLAVOR, kueue.ADMISSION_CHECK, kueue.MULTIKUEUE_CLUSTER)),
)


def queues_recover(standing: Standing) -> Iterator[Violation]:
    changes = standing.timeline.lineage.changes
    reporting = [each.kind for each in kueue.REPORTING_ACTIVE]
    once_active = {life for change, life in changes if life.slot.kind in reporting and is_true(change.object, "Active")}
    edits = [change for change, life in changes if life.slot.kind in _WHAT_QUEUES_NEED and change.type != "ADDED"]
    rewired = {each.cluster for each in edits if not is_by_controller(each)}
    stopped = {life.cluster for life in standing.lives.values() if life in once_active and is_stopped(life.last.object)}
    for life in [each for each in standing.lives.values() if each in once_active]:
        last, may_be_stopped = life.last, life.slot.kind.endswith("Queue") and life.cluster in stopped
        if not is_true(last.object, "Active") and life.cluster not in rewired and not may_be_stopped:
            reason = dig(condition(last.object, "Active"), "reason")
            yield Violation(f"{last.key} on {life.cluster} stays inactive, as {reason}", [last], may_clear=True)
            return  # What depends on it is inactive too.
        if life.is_a(kueue.CLUSTER_QUEUE.kind) and not _counts_truly(standing, life):
            message = f"{last.key} on {life.cluster} shows other quota in use than its Workloads hold"
            yield Violation(message, [last], may_clear=True)


def _counts_truly(standing: Standing, queue: Life) -> bool:
    holders = kueue.charged_to(queue.slot.name, standing.list_of(queue.cluster, kueue.WORKLOAD.kind))
    shown = {
        (flavor["name"], each["name"]): parse_quantity(each["total"])
        for flavor in dig(queue.last.object, "status.flavorsReservation", [])
        for each in flavor["resources"]
    }
    # Kueue stops counting a Workload as soon as it is deactivated, which `quota_never_exceeded` judges.
    counted = (holders, [each for each in holders if each["spec"].get("active", True)])
    return any(all(kueue.usage_of(each).get(share, 0) == amount for share, amount in shown.items()) for each in counted)
