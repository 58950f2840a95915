"""The manager touches only its own objects on a worker, and leaves none behind."""

from collections.abc import Iterator

from harness.history.changes import Change
from harness.history.invariant import Timeline, Violation
from harness.history.invariants.reading import is_ours, is_workload, reachable_workers, source_of_copy
from harness.kube import kueue
from harness.kube.objects import Obj, dig, uid_of


def foreign_objects_untouched(timeline: Timeline) -> Iterator[Violation]:
    created: dict[str, Change] = {}
    for change in timeline.changes:
        if change.cluster == timeline.manager or not (is_workload(change) or timeline.kinds.of(change.object)):
            continue
        creation = created.setdefault(uid_of(change.object), change)
        by_manager = change.writer.endswith(f"@{timeline.manager}") and change.writer != creation.writer
        if by_manager and not is_ours(timeline, change.previous or change.object):
            message = f"{change.writer} touched {change.key} on {change.cluster}, which is not of its origin"
            yield Violation(message, [creation, change])


def nothing_orphaned(timeline: Timeline) -> Iterator[Violation]:
    """Copies that the test planted itself are its own to check."""
    final = timeline.final()
    reachable = reachable_workers(timeline, final)
    last = {change.slot: change for change in timeline.changes}
    dispatched = {
        change.slot
        for change in timeline.changes
        if change.type == "ADDED" and change.writer.endswith(f"@{timeline.manager}")
    }
    for slot, copy in final.items():
        source = source_of_copy(timeline, copy)
        if source not in last or slot not in dispatched or slot.cluster not in reachable:
            continue
        if source not in final or not _wants_copy_on(final[source].object, slot.cluster):
            message = f"{copy.key} was left on {copy.cluster}, where the manager no longer wants it"
            yield Violation(message, [last[source], copy], may_clear=True)


def _wants_copy_on(workload: Obj, cluster: str) -> bool:
    return kueue.holds_quota(workload) and dig(workload, "status.clusterName", cluster) == cluster
