"""The manager shows what the chosen worker does, and the worker has what the manager decided."""

from collections.abc import Iterator

from harness.history.invariant_types import Violation
from harness.history.progress.dispatch import refusal
from harness.history.progress.standing import Placed, Standing
from harness.kube import kueue
from harness.kube.conditions import condition, is_true
from harness.kube.objects import dig


def manager_follows_worker(standing: Standing) -> Iterator[Violation]:
    for placed in standing.jobs:
        if problem := _unmirrored(standing, placed) or _unfinished(placed) or _unforwarded(standing, placed):
            message = f"{placed.life.last.key} {problem}{refusal(standing, placed)}"
            yield Violation(message, placed.evidence, may_clear=True)


def _unmirrored(standing: Standing, placed: Placed) -> str:
    kind, job = placed.kind, placed.job
    if kind.outcome(job):
        return ""
    if standing.dispatcher and not kueue.has_quota(placed.workload):
        is_dispatched = placed.workload_life in standing.sent and not placed.copies
        return "shows as running, but has no quota and no copy" if is_dispatched and kind.is_running(job) else ""
    for worker, copy in placed.copies.items():
        if standing.dispatcher and not _is_settled_on(standing, placed, worker):
            continue
        if kind.outcome(copy):
            return f"has ended on {worker}, but its result never reaches the manager"
        if worker in placed.running_on and kind.mirrors_status and not kind.shows_running(job, copy):
            shown = "keeps it suspended" if kind.is_suspended(job) else "does not show it"
            return f"runs on {worker}, but the manager {shown}"
    return ""


def _unfinished(placed: Placed) -> str:
    if not (outcome := placed.kind.outcome(placed.job)) or not placed.workload:
        return ""
    if not is_true(placed.workload, "Finished"):
        return "has ended, but its Workload never finishes"
    reason = dig(condition(placed.workload, "Finished"), "reason")
    is_opposite = reason == ("Failed" if outcome.succeeded else "Succeeded")
    return f"has the opposite result to its Workload's {reason}" if is_opposite else ""


def _unforwarded(standing: Standing, placed: Placed) -> str:
    if not _is_settled_on(standing, placed, worker := placed.chosen) or worker not in placed.running_on:
        return ""
    is_same = dig(placed.offers[worker], "spec.priority", 0) == dig(placed.workload, "spec.priority", 0)
    return "" if is_same else f"has another priority on {worker} than on the manager"


def _is_settled_on(standing: Standing, placed: Placed, worker: str) -> bool:
    """Until then, `job_runs` has more to say."""
    workload = placed.workload
    is_admitted = is_true(workload, "Admitted") and not (is_true(workload, "Evicted") or is_true(workload, "Finished"))
    return (
        is_admitted and worker == placed.chosen and worker in placed.offers and worker in standing.workers_for(workload)
    )
