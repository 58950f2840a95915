"""The word for an object's state, as its bar in the picture shows it."""

from harness.history.changes import summary
from harness.history.lineage import Life
from harness.jobs.kind import JobKind
from harness.kube import kueue
from harness.kube.conditions import condition, is_true
from harness.kube.objects import Obj, dig, is_terminating


def state_of(life: Life, obj: Obj) -> tuple[str, str]:
    """With its tone, which is a class in `style.css`."""
    if is_terminating(obj):
        return "being deleted", "stopping"
    if life.is_workload:
        return _of_workload(obj)
    if life.kind and not life.runs_through_pods:
        return _of_job(life.kind, obj)
    if condition(obj, "Active"):
        return ("active", "running") if is_true(obj, "Active") else ("inactive", "stopping")
    return summary(obj)[:60] or "exists", "starting"


def _of_workload(workload: Obj) -> tuple[str, str]:
    if is_true(workload, "Finished"):
        reason = dig(condition(workload, "Finished"), "reason")
        return f"finished: {reason}", "done" if reason == "Succeeded" else "failed"
    if not kueue.has_quota(workload):
        return "pending" if dig(workload, "spec.active", True) else "deactivated", "waiting"
    if is_true(workload, "Evicted"):
        return f"evicted, still has quota: {dig(condition(workload, 'Evicted'), 'reason')}", "stopping"
    if is_true(workload, "Admitted"):
        return " on ".join(filter(None, ["admitted", dig(workload, "status.clusterName")])), "running"
    return "has quota", "starting"


def _of_job(kind: JobKind, job: Obj) -> tuple[str, str]:
    if outcome := kind.outcome(job):
        return ("succeeded", "done") if outcome.succeeded else ("failed", "failed")
    if kind.is_suspended(job):
        return ("suspended, but active", "stopping") if kind.is_running(job) else ("suspended", "waiting")
    return ("running", "running") if kind.is_running(job) else ("not running", "starting")
