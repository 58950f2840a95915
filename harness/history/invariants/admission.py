"""A queued job runs only on an admission."""

from collections.abc import Iterator
from dataclasses import dataclass

from harness.history.changes import Change
from harness.history.invariant_types import Timeline, Violation
from harness.history.invariants.common import (
    is_by_controller,
    is_let_go,
    is_released,
    is_started,
    releases,
    sent_to_multikueue,
    system_on,
)
from harness.history.lineage import Life
from harness.jobs.kind import JobKind
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.objects import Obj, dig, labels_of


@dataclass
class _Permit:
    """A controller may act on one just as it is withdrawn, so it is good for one late start if it has had none."""

    withdrawn_at: int | None = None
    used_by: Life | None = None

    @property
    def in_force(self) -> bool:
        return self.withdrawn_at is None


class _Admissions:
    def __init__(self, timeline: Timeline) -> None:
        lives = timeline.lineage.lives.values()
        queue_kinds = (kueue.CLUSTER_QUEUE.kind, kueue.LOCAL_QUEUE.kind)
        self._with_queues = {each.cluster for each in lives if any(map(each.is_a, queue_kinds))}
        self._sent = sent_to_multikueue(timeline)
        self._now: dict[Life, Change] = {}
        self._queued: set[Life] = set()
        self._reserved: set[Life] = set()
        self._permits: dict[Life, _Permit] = {}
        self._started: dict[Life, Change] = {}

    def take_workload(self, change: Change, workload: Life) -> None:
        obj, permit = change.object, self._permits.get(workload)
        self._now[workload] = change
        if kueue.has_quota(obj) or is_true(obj, "Admitted"):
            self._reserved.add(workload)
        if change.deleted or not is_true(obj, "Admitted") or is_true(obj, "Evicted") or is_true(obj, "Finished"):
            if permit and permit.in_force:
                permit.withdrawn_at = change.revision
        elif not (permit and permit.in_force):
            is_taken_on_trust = not is_by_controller(change) or workload.cluster not in self._with_queues
            if is_taken_on_trust or _is_earned(obj):
                self._permits[workload] = _Permit()

    def take_job(self, change: Change, job: Life, kind: JobKind) -> Iterator[Violation]:
        obj = change.object
        self._now[job] = change
        self._note_queue(change, job)
        if not is_by_controller(change):
            if releases(kind, change):
                self._started.pop(job, None)
            elif is_released(kind, change.previous) and not is_released(kind, obj):
                self._give_permit_back(job)
            return
        if job.is_queued_pod and is_let_go(change, job):
            return
        if releases(kind, change):
            self._started[job] = change
            if job in self._queued and not self._use_permit(job):
                yield self._violation(job, f"was started on {job.cluster} with no admitted Workload")
            elif job.original in self._queued and self._reserved.isdisjoint(job.original.workloads):
                problem = f"was started on {job.cluster} with no admitted Workload on the manager"
                yield Violation(f"{change.key} {problem}", [self._now[job.original], change])
        elif job in self._queued and is_started(kind, obj) and not is_started(kind, change.previous):
            # A dispatched job's status is only a mirror, which may be written just before the Workload is admitted.
            is_mirror = kind.managed_by(obj) == kueue.MULTIKUEUE or job.copies
            if not change.deleted and not is_mirror and self._permits.keys().isdisjoint(job.workloads):
                yield self._violation(job, f"was started on {job.cluster} with no admitted Workload")

    def left_running(self) -> Iterator[Violation]:
        """The jobs that were rightly started, and were never stopped when their admission was withdrawn."""
        for job, start in self._started.items():
            ends = [each.last for each in job.workloads]
            is_admitted = any(is_true(each.object, "Admitted") for each in ends if not each.deleted)
            if job not in self._queued or is_admitted or self._permits.keys().isdisjoint(job.workloads):
                continue
            if self._runs(job) and job.kind and not job.kind.is_on_hold(job.last.object):
                message = f"{start.key} was left running on {job.cluster} with no admitted Workload"
                clients = {system_on(job.cluster), start.writer}
                yield Violation(message, [start, *ends[-2:]], may_clear=True, depends_on=clients)

    def _note_queue(self, change: Change, job: Life) -> None:
        """Only the test can take a job out of its queue. Where nothing queues, the label means nothing."""
        if kueue.QUEUE_LABEL in labels_of(change.object):
            if job.cluster in self._with_queues or job.workloads:
                self._queued.add(job)
        elif not is_by_controller(change):
            self._queued.discard(job)
        elif (
            job.original
            and job.cluster in self._with_queues
            and any(each in self._sent for each in job.original.workloads)
        ):
            self._queued.add(job)

    def _use_permit(self, job: Life) -> bool:
        for permit in filter(None, map(self._permits.get, job.workloads)):
            if job.is_queued_pod:
                # It serves a whole group, and a pod starts only once.
                if permit.withdrawn_at is None or job.first.revision < permit.withdrawn_at:
                    return True
            elif (user := permit.used_by) is None or (permit.in_force and (user is job or not self._runs(user))):
                permit.used_by = job
                return True
        return False

    def _give_permit_back(self, job: Life) -> None:
        """A controller resumes an admitted job that the test has suspended, and that start too may be late."""
        for permit in filter(None, map(self._permits.get, job.workloads)):
            if permit.used_by is job:
                permit.used_by = None

    def _runs(self, job: Life) -> bool:
        return job.kind is not None and not self._now[job].deleted and is_released(job.kind, self._now[job].object)

    def _violation(self, job: Life, problem: str) -> Violation:
        workloads = [self._now[each] for each in job.workloads if each in self._now]
        return Violation(f"{job.first.key} {problem}", [*workloads[-2:], self._now[job]])


def admitted_before_running(timeline: Timeline) -> Iterator[Violation]:
    admissions = _Admissions(timeline)
    for change, life in timeline.lineage.changes:
        if life.is_workload:
            admissions.take_workload(change, life)
        elif life.kind and life.is_job and not life.runs_through_pods:
            yield from admissions.take_job(change, life, life.kind)
    yield from admissions.left_running()


def _is_earned(workload: Obj) -> bool:
    is_checked = all(each["state"] == "Ready" for each in dig(workload, "status.admissionChecks", []))
    return is_checked and kueue.has_quota(workload) and bool(dig(workload, "status.admission"))
