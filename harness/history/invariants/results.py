"""A result is final."""

from collections.abc import Iterator

from harness.history.changes import Change
from harness.history.invariant_types import Timeline, Violation
from harness.history.invariants.common import is_by_controller, is_edit_by_test
from harness.history.invariants.placement import Runs
from harness.history.lineage import Life
from harness.jobs.kind import Outcome
from harness.kube.conditions import condition, is_true
from harness.kube.objects import Obj, dig, is_terminating

# Kueue's reasons for giving a Workload up, which say nothing of how its job ended.
_NO_RESULTS = ("OutOfSync", "OwnerNotFound", "FailedToStart", "WorkloadSliceReplaced")


def result_of(life: Life, obj: Obj | None) -> str | None:
    """`Succeeded` or `Failed`, or a Workload's other reason to be finished."""
    if obj and life.kind:
        outcome = life.kind.outcome(obj)
        return None if outcome is None else "Succeeded" if outcome.succeeded else "Failed"
    reason: str = dig(condition(obj, "Finished"), "reason", "Finished")
    return reason if life.is_workload and is_true(obj, "Finished") and reason not in _NO_RESULTS else None


def finished_stays_finished(timeline: Timeline) -> Iterator[Violation]:
    yield from _runs_again(timeline)
    yield from _changed_results(timeline)


def _runs_again(timeline: Timeline) -> Iterator[Violation]:
    """A finish that the manager could not hear of does not count: the worker was lost, or the test deleted the copy."""
    runs, superseded = Runs(timeline), set(_superseded_copies(timeline))
    finishes: dict[Life, dict[Life, Change]] = {}
    for change, life, kind in runs.follow():
        job = life.original or life
        ends = finishes.setdefault(job, {})
        if life.original and not is_by_controller(change) and (change.deleted or is_terminating(change.object)):
            ends.pop(life, None)
        elif kind.outcome(change.object):
            # The kubelet gives a pod a final phase as it kills it, which is no result.
            is_killed = life.slot.kind == "Pod" and is_terminating(change.object)
            is_new = not kind.outcome(change.previous or {}) and not is_killed and life not in superseded
            if is_new and (life.original or is_by_controller(change)):
                ends.setdefault(life, change)
        elif not is_by_controller(change) and life in ends:
            ends.clear()  # The test has taken the result back.
        elif runs.started.get(job, {}).get(life) is change:
            for ended in [end for each, end in ends.items() if each not in runs.stale][:1]:
                message = f"{change.key} finished on {ended.cluster}, then ran on {change.cluster}"
                yield Violation(message, [ended, change])


def _superseded_copies(timeline: Timeline) -> Iterator[Life]:
    """Those whose Workload, beside them or on the manager, the test did away with. They stand for no job."""
    for change, life in timeline.lineage.changes:
        if life.is_workload and not is_by_controller(change) and (change.deleted or is_terminating(change.object)):
            given_up = [life]
        elif life.is_job and is_edit_by_test(change):
            given_up = [each for each in life.workloads if _is_given_up_after(change, each, life)]
        else:
            continue
        for workload in given_up:
            for job in workload.jobs:
                copies = [job] if job.original else job.copies
                yield from (copy for copy in copies if copy.first.time <= workload.last.time)


def _is_given_up_after(edit: Change, workload: Life, job: Life) -> bool:
    is_out_of_sync = dig(condition(workload.last.object, "Finished"), "reason") == "OutOfSync"
    is_replaced = not job.original and workload is not job.workloads[-1]
    return workload.first.time <= edit.time <= workload.last.time and (is_out_of_sync or is_replaced)


def _changed_results(timeline: Timeline) -> Iterator[Violation]:
    ends: dict[Life, Change] = {}
    edited: set[Life] = set()
    for change, life in timeline.lineage.changes:
        if change.deleted or not (life.kind or life.is_workload):
            continue
        if is_edit_by_test(change):
            edited.add(life.original or life)
        if (life.original or life) in edited and life.kind and life.kind.is_on_hold(change.object):
            ends.pop(life, None)  # KubeRay validates the test's edit even in a job that has finished.
        result, ended = result_of(life, change.object), ends.get(life)
        if ended and not _keeps_result(life, ended.object, change.object):
            del ends[life]
            # A result that the test wrote on a dispatched job is no worker's, so mirroring may replace it.
            if is_by_controller(change) and (is_by_controller(ended) or not life.copies):
                before, after = _describe(life, ended.object), _describe(life, change.object)
                message = f"the final result of {change.key} on {change.cluster} changed from {before} to {after}"
                yield Violation(message, [ended, change])
        if result:
            ends.setdefault(life, change)


def _keeps_result(life: Life, before: Obj, after: Obj) -> bool:
    """A message may be added later."""
    message = _message(life, before)
    return result_of(life, before) == result_of(life, after) and message in ("", _message(life, after))


def _message(life: Life, obj: Obj) -> str:
    """A Workload's is left out, since two of Kueue's controllers each word it."""
    return ((life.kind and life.kind.outcome(obj)) or Outcome(False)).message


def _describe(life: Life, obj: Obj) -> str:
    message = _message(life, obj)
    return (result_of(life, obj) or "unfinished") + (f" ({message})" if message else "")
