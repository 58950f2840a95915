"""Questions that several invariants ask of a timeline."""

from harness.history.changes import Change, Slot
from harness.history.invariant import Latest, Timeline
from harness.jobs.kind import JobKind
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.objects import Obj, dig, is_terminating, labels_of, namespace_of


def workload_slot(cluster: str, namespace: str, name: str) -> Slot:
    return Slot(cluster, kueue.GROUP, kueue.WORKLOAD.kind, namespace, name)


def is_workload(change: Change) -> bool:
    return change.key.kind == kueue.WORKLOAD.kind


def is_ours(timeline: Timeline, obj: Obj) -> bool:
    return labels_of(obj).get(kueue.ORIGIN_LABEL) == timeline.origin


def source_of_copy(timeline: Timeline, change: Change) -> Slot | None:
    """For a worker's copy of a job or Workload, the manager's Workload that it was made for."""
    obj = change.object
    if change.cluster == timeline.manager or not is_ours(timeline, obj):
        return None
    name = change.key.name if is_workload(change) else timeline.job_kind(obj) and kueue.prebuilt_workload_of(obj)
    return workload_slot(timeline.manager, namespace_of(obj), name) if name else None


def is_started(kind: JobKind, job: Obj | None) -> bool:
    """Whether the job is running, or is free to."""
    if job is None or is_terminating(job) or kind.outcome(job):
        return False
    return not kind.is_suspended(job) or kind.is_running(job)


def reachable_workers(timeline: Timeline, latest: Latest) -> set[str]:
    """The workers that the manager is configured to use, and does not show as disconnected."""
    on_manager = [(slot, change.object) for slot, change in latest.items() if slot.cluster == timeline.manager]
    configs = [obj for slot, obj in on_manager if slot.kind == kueue.MULTIKUEUE_CONFIG.kind]
    if not configs:
        return set(timeline.workers)
    listed = {name for config in configs for name in dig(config, "spec.clusters", [])}
    return listed & {
        slot.name for slot, obj in on_manager if slot.kind == kueue.MULTIKUEUE_CLUSTER.kind and is_true(obj, "Active")
    }
