"""Where a job's pods may be, and until when."""

from collections.abc import Iterator, Mapping

from harness.history.changes import Change, Slot
from harness.history.invariant_types import Timeline, Violation
from harness.history.invariants.common import is_by_controller, system_on
from harness.history.invariants.live_pods import LivePods, has_pods, is_pod, job_of
from harness.history.invariants.losses import Losses
from harness.history.invariants.placement import Runs
from harness.history.invariants.reservations import Reservation, Reservations
from harness.history.lineage import Life
from harness.jobs.pods import POD_SET_LABEL
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.objects import Obj, dig, labels_of
from harness.kube.resources import NODE


def pods_on_one_worker(timeline: Timeline) -> Iterator[Violation]:
    """A lost worker's pods are excused for as long as their copy is by `runs_on_one_worker`."""
    if not has_pods(timeline):
        return
    runs, pods = Runs(timeline), LivePods()
    for change, life in runs.follow_everything():
        copy = job_of(life)
        if not copy or not copy.original:
            continue
        had_pods = bool(pods.of.get(copy))
        pods.take(change, life)
        if had_pods or not pods.of[copy] or copy in runs.stale:
            continue
        for other in copy.original.copies:
            if other.cluster != copy.cluster and pods.of.get(other) and other not in runs.stale:
                message = f"{copy.original.first.key} had pods on {other.cluster} and {copy.cluster} at once"
                yield Violation(message, [next(iter(pods.of[each].values())) for each in (other, copy)])


class _Labels:
    """Those of each node, and those that each flavor asks of its nodes, through all their edits."""

    def __init__(self) -> None:
        self._versions: dict[Slot, list[tuple[int, Mapping[str, str]]]] = {}

    def take(self, change: Change, life: Life) -> None:
        if life.is_a(kueue.RESOURCE_FLAVOR.kind):
            labels = dig(change.object, "spec.nodeLabels", {})
        elif (life.slot.group, life.slot.kind) == (NODE.group, NODE.kind):
            labels = labels_of(change.object)
        else:
            return
        self._versions.setdefault(life.slot, []).append((change.revision, labels))

    def lacking(self, node: str, flavor: str, since: Change) -> Mapping[str, str]:
        """A controller may have gone by any version from `since` on, so the closest pair counts."""
        nodes = self._since(Slot(since.cluster, NODE.group, NODE.kind, "", node), since.revision)
        flavors = self._since(Slot(since.cluster, kueue.GROUP, kueue.RESOURCE_FLAVOR.kind, "", flavor), since.revision)
        return min((dict(wanted.items() - had.items()) for wanted in flavors for had in nodes), key=len, default={})

    def _since(self, slot: Slot, revision: int) -> list[Mapping[str, str]]:
        versions = self._versions.get(slot, [])
        in_force = max((index for index, (at, _) in enumerate(versions) if at <= revision), default=0)
        return [labels for _, labels in versions[in_force:]]


def pods_on_assigned_flavor(timeline: Timeline) -> Iterator[Violation]:
    """Judged as a pod is bound, by the admission that it was made under."""
    if not has_pods(timeline):
        return
    reservations, labels, pods = Reservations(), _Labels(), LivePods()
    made_under: dict[Life, Reservation | None] = {}
    for change, life in timeline.lineage.changes:
        reservations.take(change, life)
        labels.take(change, life)
        pods.take(change, life)
        if not is_pod(life) or not (job := job_of(life)) or life not in pods.of[job]:
            continue
        reservation, node = made_under.setdefault(life, reservations.of(job)), dig(change.object, "spec.nodeName")
        if reservation and node and not dig(change.previous, "spec.nodeName") and reservations.of(job):
            objections = [
                _objection(node, each, reservation, labels) for each in _assignments(change.object, reservation)
            ]
            if objections and all(objections):
                message = f"a pod of {job.first.key} landed on {node}, {objections[0]}"
                yield Violation(message, [reservation.made, change])


def _assignments(pod: Obj, reservation: Reservation) -> list[Obj]:
    """A pod that does not name its pod set may be of any."""
    named = [each for each in reservation.assignments if each["name"] == labels_of(pod).get(POD_SET_LABEL)]
    return named or reservation.assignments


def _objection(node: str, assignment: Obj, reservation: Reservation, labels: _Labels) -> str | None:
    if dig(reservation.pod_set(assignment["name"]), "template.spec.nodeName") == node:
        return None  # The job itself asked for it.
    for flavor in sorted({*dig(assignment, "flavors", {}).values()}):
        if lacking := labels.lacking(node, flavor, reservation.made):
            return f"which lacks {', '.join(map('='.join, sorted(lacking.items())))} of the flavor {flavor}"
    return None


def no_pod_outlives_eviction(timeline: Timeline) -> Iterator[Violation]:
    """The eviction may be the manager's or the worker's. Deleting the Workload counts as one."""
    if not has_pods(timeline):
        return
    pods = LivePods()
    for change, life in timeline.lineage.changes:
        pods.take(change, life)
    left = {job: next(iter(live.values())) for job, live in pods.of.items() if live and not _may_keep_pods(job)}
    lost = Losses(timeline).at_the_end() if left else frozenset()
    for job, pod in left.items():
        is_in_reach = job.cluster not in lost and is_by_controller(job.first)
        deciders = [job, job.original] if job.original and is_in_reach else [job]
        if eviction := next(filter(None, map(_eviction_of, deciders)), None):
            clients = {system_on(job.cluster), system_on(eviction.cluster), job.maker, pod.writer}
            clients |= {f"{name}@{job.cluster}" for name in timeline.operators}
            deed = f"its Workload was {'deleted' if eviction.deleted else 'evicted'} on {eviction.cluster}"
            message = f"{job.first.key} still has pods on {job.cluster}, though {deed}"
            yield Violation(message, [eviction, job.last, pod], may_clear=True, depends_on=clients)


def _may_keep_pods(job: Life) -> bool:
    """It has ended, is a gated pod, or is suspended and says that it is still stopping, for which an eviction waits."""
    kind, obj = job.kind, job.last.object
    if not kind or job.last.deleted:
        return False
    return bool(kind.outcome(obj)) or (kind.is_suspended(obj) and (kind.is_active(obj) or job.is_queued_pod))


def _eviction_of(job: Life) -> Change | None:
    """None if it has been admitted again, even if only just."""
    ends = [each.last for each in job.workloads]
    if any(
        kueue.holds_quota(each.object) and not each.deleted and not is_true(each.object, "Evicted") for each in ends
    ):
        return None
    return next((each for each in reversed(ends) if each.deleted or is_true(each.object, "Evicted")), None)
