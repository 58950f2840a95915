"""Where and when a job may run."""

from collections.abc import Iterator

from harness.history.changes import Change, Slot
from harness.history.invariant import Latest, Timeline, Violation
from harness.history.invariants.reading import is_started, is_workload, reachable_workers, source_of_copy, workload_slot
from harness.jobs.kind import JobKind
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.objects import controller_of, dig, labels_of, namespace_of, uid_of
from harness.links.records import TEST_CLIENT


class _Copies:
    """Follows the workers' copies of jobs, and which of them the manager has lost touch with."""

    def __init__(self, timeline: Timeline) -> None:
        self.started: dict[Slot, dict[str, Change]] = {}
        """By the manager's Workload, then by the copy's UID: the change that started it."""
        self.stale: set[str] = set()
        self._timeline = timeline
        self._all: dict[str, tuple[str, Slot]] = {}

    def follow(self) -> Iterator[tuple[Change, JobKind, Slot]]:
        for change, latest in self._timeline.replay():
            if change.key.kind in (kueue.MULTIKUEUE_CLUSTER.kind, kueue.MULTIKUEUE_CONFIG.kind):
                self._update_stale(latest)
            kind, source = self._timeline.job_kind(change.object), source_of_copy(self._timeline, change)
            if kind and source:
                uid, started = uid_of(change.object), self.started.setdefault(source, {})
                self._all[uid] = change.cluster, source
                if change.deleted or not is_started(kind, change.object):
                    started.pop(uid, None)
                else:
                    started.setdefault(uid, change)
                yield change, kind, source

    def _update_stale(self, latest: Latest) -> None:
        reachable = reachable_workers(self._timeline, latest)
        for uid, (cluster, source) in self._all.items():
            if cluster not in reachable:
                self.stale.add(uid)
            elif source in latest and dig(latest[source].object, "status.clusterName") == cluster:
                self.stale.discard(uid)


def runs_on_one_worker(timeline: Timeline) -> Iterator[Violation]:
    """A lost worker's stale copy is excused; `nothing_orphaned` demands that it goes once it can."""
    copies = _Copies(timeline)
    for change, _, source in copies.follow():
        running = [start for uid, start in copies.started[source].items() if uid not in copies.stale]
        if len(running) > 1 and change is running[-1]:
            yield Violation(f"{change.key} ran on {' and '.join(each.cluster for each in running)} at once", running)


def finished_stays_finished(timeline: Timeline) -> Iterator[Violation]:
    """A finish that the manager could not hear of, because the worker was lost, does not count."""
    copies = _Copies(timeline)
    finished: dict[Slot, Change] = {}
    for change, kind, source in copies.follow():
        ended = finished.get(source)
        if ended and uid_of(ended.object) in copies.stale:
            ended = None
        if ended and copies.started[source].get(uid_of(change.object)) is change:
            yield Violation(f"{change.key} finished on {ended.cluster}, then ran on {change.cluster}", [ended, change])
        elif not ended and kind.outcome(change.object):
            finished[source] = change


def never_runs_on_manager(timeline: Timeline) -> Iterator[Violation]:
    checks = {
        change.key.name
        for change in timeline.changes
        if change.key.kind == kueue.ADMISSION_CHECK.kind
        and dig(change.object, "spec.controllerName") == kueue.MULTIKUEUE
    }
    dispatched: dict[str, Change] = {}
    for change in timeline.changes:
        obj = change.object
        if change.cluster != timeline.manager or change.deleted or change.writer == TEST_CLIENT:
            continue
        if is_workload(change):
            if any(kueue.check_state(obj, name) for name in checks):
                dispatched.setdefault(dig(controller_of(obj), "uid", ""), change)
        elif kind := timeline.kinds.of(obj):
            owner = dispatched.get(dig(controller_of(obj), "uid") or uid_of(obj))
            if owner and kind.managed_by(obj) == kind.operator and is_started(kind, obj):
                yield Violation(
                    f"{change.key} was started on the manager, for a job that is dispatched", [owner, change]
                )


def admitted_before_running(timeline: Timeline) -> Iterator[Violation]:
    """A controller may act on an admission just as it is withdrawn, so any earlier one will do."""
    admitted: set[Slot | str] = set()
    for change, latest in timeline.replay():
        obj = change.object
        if is_workload(change) and is_true(obj, "Admitted"):
            admitted |= {change.slot, dig(controller_of(obj), "uid", "")}
        kind = timeline.job_kind(obj)
        if not kind or change.deleted or change.writer == TEST_CLIENT or kueue.QUEUE_LABEL not in labels_of(obj):
            continue
        prebuilt = workload_slot(change.cluster, namespace_of(obj), kueue.prebuilt_workload_of(obj) or "")
        starts = is_started(kind, obj) and not is_started(kind, change.previous)
        if kind.managed_by(obj) == kueue.MULTIKUEUE:
            # Its status is only a mirror, which Kueue may write just before it admits the Workload.
            starts = not kind.is_suspended(obj) and (not change.previous or kind.is_suspended(change.previous))
        if starts and not admitted & {prebuilt, uid_of(obj)}:
            evidence = [latest[prebuilt], change] if prebuilt in latest else [change]
            yield Violation(f"{change.key} was started on {change.cluster} with no admitted Workload", evidence)
