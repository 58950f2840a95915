"""A copy that has run goes on until it ends, and its result counts, unless something gave cause to stop it."""

from collections.abc import Iterator
from typing import NamedTuple

from harness.history.changes import Change
from harness.history.invariant_types import Violation
from harness.history.invariants.common import is_by_controller, system_on
from harness.history.lineage import Life
from harness.history.progress.disturbances import cuts, outages
from harness.history.progress.standing import Standing, runs
from harness.kube import kueue
from harness.kube.conditions import condition, is_true
from harness.kube.objects import Obj, dig, is_terminating

_OWN_REASONS = ("Preempted", "PodsReadyTimeout", "DeactivatedDueToMaximumExecutionTimeExceeded")
# The manager notices an outage a little before it writes that down.
_SLACK = 1.5


class _Cause(NamedTuple):
    time: float
    worker: str = ""
    """If it concerns only one."""
    job: Life | None = None


def nothing_destroyed_without_cause(standing: Standing) -> Iterator[Violation]:
    """Each cause excuses one copy of each job."""
    causes, spent = sorted(_causes(standing), key=lambda each: not each.worker), set()
    for copy, job, stop, workload in _stops(standing):
        end = next(
            (each for each in (stop.previous, stop.object) if each and copy.kind and copy.kind.outcome(each)), None
        )
        if _is_outsider(standing, stop) or _went_before(standing, job, stop) or (end and _has_result(job)):
            continue
        excuses = [
            (each, job)
            for each in causes
            if each.time <= stop.time and each.worker in ("", copy.cluster) and each.job in (None, job)
        ]
        if excuse := next((each for each in excuses if each not in spent), None):
            spent.add(excuse)
            continue
        deed = f"{stop.writer or 'the control plane'} {'deleted' if _is_gone(stop) else 'suspended'} it"
        what = "lost its result" if end else "was stopped with no cause"
        message = f"{job.last.key} {what} on {copy.cluster}: {deed}{_meanwhile(standing, workload, copy.cluster)}"
        yield Violation(message, [copy.first, *filter(None, [workload]), stop], may_clear=bool(end))


def _stops(standing: Standing) -> Iterator[tuple[Life, Life, Change, Change | None]]:
    """Each copy that had run, with its job, the first change that stopped it, and its manager's Workload then."""
    has_run: dict[Life, bool] = {}
    workloads: dict[Life, Change] = {}
    for change, life in standing.timeline.lineage.changes:
        if life.is_workload and life.cluster == standing.manager:
            workloads.update(dict.fromkeys(life.jobs, change))
        if not (life.kind and life.is_job and life.original):
            continue
        if runs(life.kind, change.object):
            has_run.setdefault(life, True)
        is_paused = life.kind.is_suspended(change.object) and not life.kind.outcome(change.object)
        if has_run.get(life) and (_is_gone(change) or is_paused):
            has_run[life] = False
            yield life, life.original, change, workloads.get(life.original)


def _causes(standing: Standing) -> Iterator[_Cause]:
    for worker, start, end in (outages if standing.dispatcher else cuts)(standing.timeline):
        if end - start + _SLACK >= standing.lost_timeout:
            yield _Cause(start, worker)
    for change, life in standing.timeline.lineage.changes:
        obj, before = change.object, change.previous or {}
        worker = "" if life.cluster == standing.manager else life.cluster
        original = life.original or life
        jobs = original.jobs if life.is_workload else [original] * life.is_job
        is_newly_evicted = life.is_workload and is_true(obj, "Evicted") and not is_true(before, "Evicted")
        if is_newly_evicted and dig(condition(obj, "Evicted"), "reason") in _OWN_REASONS:
            yield from (_Cause(change.time, worker, job) for job in jobs)
        elif not before or not _is_outsider(standing, change):
            continue
        elif life.is_a(kueue.MULTIKUEUE_CONFIG.kind):
            kept = [] if change.deleted else dig(obj, "spec.clusters", [])
            yield from (_Cause(change.time, each) for each in dig(before, "spec.clusters", []) if each not in kept)
        elif life.is_a(kueue.MULTIKUEUE_CLUSTER.kind) and _is_gone(change):
            yield _Cause(change.time, life.slot.name)
        elif life.slot.kind.endswith("Queue") and dig(obj, "spec.stopPolicy") == "HoldAndDrain":
            yield _Cause(change.time, worker)
        elif _is_gone(change) or _asks_for_a_stop(before, obj):
            yield from (_Cause(change.time, worker, job) for job in jobs)


def _asks_for_a_stop(before: Obj, after: Obj) -> bool:
    states = [each.get("state") for each in dig(after, "status.admissionChecks", [])]
    is_edited = before.get("spec") != after.get("spec") and dig(before, "spec.active", True)
    return bool(is_edited or {"Retry", "Rejected"} & {*states})


def _is_outsider(standing: Standing, change: Change) -> bool:
    """The test, or a controller of the user's own that works beside MultiKueue."""
    name, _, home = change.writer.partition("@")
    is_built_in = change.writer == system_on(home) or name in standing.timeline.operators
    return not is_by_controller(change) or bool(standing.dispatcher and home and not is_built_in)


def _is_gone(change: Change) -> bool:
    return change.deleted or is_terminating(change.object)


def _went_before(standing: Standing, job: Life, stop: Change) -> bool:
    return any(
        life is job and _is_gone(each) and each.time <= stop.time for each, life in standing.timeline.lineage.changes
    )


def _has_result(job: Life) -> bool:
    return bool(job.kind and job.kind.outcome(job.last.object))


def _meanwhile(standing: Standing, change: Change | None, worker: str) -> str:
    if change is None:
        return ""
    workload, check = change.object, standing.multikueue_check(change.object)
    chosen = dig(workload, "status.clusterName")
    if change.deleted or is_true(workload, "Finished"):
        state = "had gone" if change.deleted else "had finished"
    elif is_true(workload, "Evicted") or check.get("state") == "Retry":
        state = "was being retried"
    elif chosen:
        state = "named that worker" if chosen == worker else "named another worker"
    else:
        state = "named no worker"
    return f", while the manager's Workload {state}"
