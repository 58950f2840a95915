"""Which statuses a job may show."""

from collections.abc import Iterator
from typing import Any

import orjson

from harness.history.changes import Change
from harness.history.invariant_types import Timeline, Violation
from harness.history.invariants.common import is_by_controller, sent_to_multikueue
from harness.history.invariants.results import result_of
from harness.history.lineage import Life, work_of
from harness.jobs.gated import GatedKind
from harness.jobs.kind import JobKind
from harness.jobs.kinds.rayjob import RAYJOB
from harness.jobs.kinds.rayjob_states import is_legal, state_of
from harness.kube import kueue
from harness.kube.objects import Obj, dig, labels_of

_RAY_RESULTS = ("SUCCEEDED", "FAILED", "STOPPED")


class _Statuses:
    """What each job and Workload has shown so far."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._lineage = timeline.lineage
        self._sent = sent_to_multikueue(timeline)
        self._whole: dict[Life, set[bytes]] = {}
        self._claims: dict[Life, set[str]] = {}
        self._last: dict[Life, Change] = {}
        self._unmatched: dict[str, list[Life]] = {}
        for life in self._lineage.lives.values():
            is_unmatched = life.is_job and life.cluster != timeline.manager and not life.original
            if is_unmatched and self._lineage.is_managers(life.maker):
                self._unmatched.setdefault(work_of(life), []).append(life)

    def take_job(self, change: Change, job: Life, kind: JobKind) -> Iterator[Violation]:
        status = _essence(change.object)
        if status == _essence(change.previous):
            return
        whole, claims = orjson.dumps(status, option=orjson.OPT_SORT_KEYS), _claims(job, kind, change.object)
        new = claims - _claims(job, kind, change.previous)
        if job.cluster != self._timeline.manager:
            if self._lineage.is_managers(change.writer):
                if results := new - {"running"}:
                    problem = f"wrote a result for {change.key} on {job.cluster} that no worker had: {min(results)}"
                    yield Violation(f"{change.writer} {problem}", [change])
                return
        elif is_by_controller(change) and status and self._is_dispatched(change, job, kind):
            sources = self._sources(job)
            # Another dispatcher may add to a status, or copy only part of it.
            is_exact = kind.managed_by(change.object) == kueue.MULTIKUEUE
            is_real = not is_exact or any(whole in self._whole.get(each, ()) for each in sources)
            if not is_real or new.difference(*(self._claims.get(each, ()) for each in sources)):
                message = f"the manager showed a status for {change.key} that no worker had: {status}"
                yield Violation(message, [*self._evidence(sources), change])
        self._whole.setdefault(job, set()).add(whole)
        self._claims.setdefault(job, set()).update(claims)
        self._last[job] = change

    def take_workload(self, change: Change, workload: Life) -> Iterator[Violation]:
        result = result_of(workload, change.object)
        if not result or result == result_of(workload, change.previous):
            return
        sources = [*workload.jobs, *workload.copies, *(copy for job in workload.jobs for copy in job.copies)]
        had = {claim for each in sources for claim in self._claims.get(each, ())} - {"running"}
        # Kueue calls a pod group that has ended Succeeded, whatever became of its pods.
        is_group = any(isinstance(each.kind, GatedKind) and each.kind.group_of(each.last.object) for each in sources)
        is_real = result in had if result in ("Succeeded", "Failed") and not is_group else bool(had)
        is_forged = workload.cluster != self._timeline.manager and self._lineage.is_managers(change.writer)
        if (sources or is_forged or workload in self._sent) and not is_real and is_by_controller(change):
            message = f"{change.key} on {change.cluster} was finished with a result that no worker had: {result}"
            yield Violation(message, [*self._evidence(sources), change])
        else:
            self._claims.setdefault(workload, set()).add(result)
            self._last[workload] = change

    def _is_dispatched(self, change: Change, job: Life, kind: JobKind) -> bool:
        """Otherwise it is the manager's own, and the writer is its operator."""
        if kind.managed_by(change.object) == kueue.MULTIKUEUE:
            return True
        if self._timeline.is_operator(change.writer, job.cluster):
            return False  # `never_runs_on_manager` judges that.
        deals_with_workers = any(change.writer in self._lineage.users_of(job, each) for each in self._timeline.workers)
        return bool(job.copies) or deals_with_workers or not self._sent.keys().isdisjoint(job.workloads)

    def _sources(self, job: Life) -> list[Life]:
        if job.copies or job.workloads:
            return job.copies
        # A controller may only mirror jobs that someone else put on the workers, or give its copies names of its own.
        namesakes = (self._lineage.latest.get(job.slot._replace(cluster=each)) for each in self._timeline.workers)
        free = [each for each in namesakes if each and not each.original and not self._is_of_another_origin(each)]
        return [*free, *self._unmatched.get(work_of(job), [])]

    def _is_of_another_origin(self, life: Life) -> bool:
        return labels_of(life.first.object).get(kueue.ORIGIN_LABEL) not in (None, self._timeline.origin)

    def _evidence(self, sources: list[Life]) -> list[Change]:
        return sorted((self._last[each] for each in sources if each in self._last), key=lambda each: each.time)[-2:]


def mirrors_only_real_statuses(timeline: Timeline) -> Iterator[Violation]:
    statuses = _Statuses(timeline)
    for change, life in timeline.lineage.changes:
        if change.deleted:
            continue
        if life.is_workload:
            yield from statuses.take_workload(change, life)
        elif life.kind and life.is_job:
            yield from statuses.take_job(change, life, life.kind)


def legal_rayjob_transitions(timeline: Timeline) -> Iterator[Violation]:
    """On workers only, since mirroring may skip states."""
    last: dict[Life, Change] = {}
    for change, life in timeline.lineage.changes:
        if life.kind is None or life.kind.resource != RAYJOB or life.cluster == timeline.manager or change.deleted:
            continue
        old, new = state_of(change.previous), state_of(change.object)
        if is_by_controller(change) and not is_legal(old, new):
            message = f"{change.key} went from {old or 'New'} to {new or 'New'} on {change.cluster}"
            yield Violation(message, [last[life], change] if life in last else [change])
        last[life] = change


def _claims(life: Life, kind: JobKind, job: Obj | None) -> set[str]:
    """What a status says of how the job is doing, however it is worded."""
    ray_result = dig(job, "status.jobStatus")
    running = "running" if job and kind.is_running(job) else None
    return set(filter(None, [result_of(life, job), running, ray_result if ray_result in _RAY_RESULTS else None]))


def _essence(job: Obj | None) -> Obj:
    """A status without what the manager may add or clear by itself, in order to suspend its own Job."""
    status = {**dig(job, "status", {}), "startTime": None}
    status["conditions"] = [each for each in dig(status, "conditions", []) if each.get("type") != "Suspended"]
    pruned: Obj = _without_zeroes(status)
    return pruned


def _without_zeroes(value: Any) -> Any:
    """Passing through Go's types adds some empty fields and drops others."""
    if isinstance(value, dict):
        fields = {name: _without_zeroes(each) for name, each in value.items()}
        return {name: each for name, each in fields.items() if each and each != "0"}
    return [_without_zeroes(each) for each in value] if isinstance(value, list) else value
