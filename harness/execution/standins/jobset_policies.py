"""What a JobSet makes of its Jobs, with no I/O: their counts, which may start, and when it restarts or ends."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress

from harness.execution.standins.jobset_children import ENTRY_LABEL, entries_of, replicas_of
from harness.jobs.kinds.batch_job import is_unfinished, parallel_pods
from harness.kube.conditions import condition, is_true, set_condition
from harness.kube.objects import Obj, dig, ensure, labels_of, name_of

Told = Callable[[Obj], str | None]
"""Gives the message with which the test has ended a Job."""
_RESTARTING = "RestartingJobSet"
_IN_PROGRESS, _STARTED = "StartupPolicyInProgress", "StartupPolicyCompleted"


def counts_of(jobset: Obj, jobs: Sequence[Obj]) -> list[Obj]:
    """In JobSet's own order, which is the reverse of their names'."""
    names = sorted((each["name"] for each in entries_of(jobset)), reverse=True)
    return [{"name": name, **_counts([each for each in jobs if _entry_name(each) == name])} for name in names]


def conclude(jobset: Obj, jobs: Sequence[Obj], told: Told) -> bool:
    """Restart, fail or complete the JobSet if its Jobs call for that, and say whether they did."""
    everything_started = sum(map(_counts(jobs).__getitem__, ("ready", "succeeded"))) == _replicas(jobset, ())
    if everything_started and not dig(jobset, "spec.suspend"):
        _take_back(jobset, _RESTARTING, "JobsReady")
    if failed := [each for each in jobs if is_true(each, "Failed")]:
        _handle_failure(jobset, sorted(failed, key=lambda each: _failure(each, "lastTransitionTime")), told)
        return True
    targets, succeeded = (
        dig(jobset, "spec.successPolicy.targetReplicatedJobs"),
        [each for each in jobs if is_true(each, "Complete")],
    )
    needed = 1 if dig(jobset, "spec.successPolicy.operator") == "Any" else _replicas(jobset, targets)
    if not succeeded or sum(_is_among(_entry_name(each), targets) for each in succeeded) < needed:
        return False
    _finish(jobset, "Completed", "AllJobsCompleted", told(succeeded[0]) or "Enough of its Jobs have succeeded")
    return True


def startable(jobset: Obj, jobs: Sequence[Obj]) -> list[Obj]:
    """The replicated jobs whose turn has come. The conditions are set to match."""
    counts, suspend = {each["name"]: each for each in counts_of(jobset, jobs)}, dig(jobset, "spec.suspend")
    replicas = {each["name"]: replicas_of(each) for each in entries_of(jobset)}

    def has_reached(name: str, status: str) -> bool:
        counted = ("succeeded",) if status == "Complete" else ("succeeded", "ready", "failed")
        return name in counts and sum(counts[name][each] for each in counted) == replicas[name]

    entries = [
        entry
        for entry in entries_of(jobset)
        if all(has_reached(each.get("name"), each.get("status")) for each in dig(entry, "dependsOn", []))
    ]
    if suspend:
        set_condition(jobset, "Suspended", True, "SuspendedJobs", "jobset is suspended")
        _take_back(jobset, _RESTARTING, "JobSetSuspended")
        return entries
    if dig(jobset, "spec.startupPolicy.startupPolicyOrder") == "InOrder":
        entries = [each for each in entries if not has_reached(each["name"], "Ready")][:1]
        holds, ends = (_IN_PROGRESS, _STARTED) if entries else (_STARTED, _IN_PROGRESS)
        _take_back(jobset, ends, f"InOrder{ends}")
        set_condition(jobset, holds, True, f"InOrder{holds}")
        if entries:
            return entries
    _take_back(jobset, "Suspended", "ResumeJobs", "jobset is resumed")
    return entries


def _counts(jobs: Sequence[Obj]) -> dict[str, int]:
    unfinished = list(filter(is_unfinished, jobs))
    return {
        "ready": sum(
            dig(each, "status.ready", 0) + dig(each, "status.succeeded", 0) >= parallel_pods(each["spec"])
            for each in unfinished
        ),
        "succeeded": sum(is_true(each, "Complete") for each in jobs),
        "failed": sum(is_true(each, "Failed") for each in jobs),
        "active": sum(bool(dig(each, "status.active")) for each in unfinished),
        "suspended": sum(bool(dig(each, "spec.suspend")) for each in unfinished),
    }


def _handle_failure(jobset: Obj, failed: Sequence[Obj], told: Told) -> None:
    """`failed` are in the order in which they did."""
    policy, status = dig(jobset, "spec.failurePolicy"), ensure(jobset, "status")
    rules = [{"name": f"failurePolicyRule{index}", **each} for index, each in enumerate(dig(policy, "rules", []))]
    rule, job = next(((rule, job) for rule in rules for job in failed if _applies(rule, job)), ({}, failed[0]))
    message, counted = told(job) or f"The Job {name_of(job)} has failed", status.get("restartsCountTowardsMax", 0)
    is_free = rule.get("action") == "RestartJobSetAndIgnoreMaxRestarts"
    if policy is None:
        _finish(jobset, "Failed", "FailedJobs", message)
    elif rule.get("action") == "FailJobSet":
        _finish(jobset, "Failed", "FailJobSetFailurePolicyAction", message)
    elif not is_free and counted >= dig(policy, "maxRestarts", 0):
        _finish(jobset, "Failed", "ReachedMaxRestarts", message)
    else:
        status["restarts"] = status.get("restarts", 0) + 1
        if not is_free:
            status["restartsCountTowardsMax"] = counted + 1
        reason = f"FailurePolicy_{rule['name']}" if rule else "DefaultFailurePolicy"
        set_condition(jobset, _RESTARTING, True, reason, message)


def _applies(rule: Obj, job: Obj) -> bool:
    patterns = rule.get("onJobFailureMessagePatterns")
    return (
        _is_among(_failure(job, "reason"), rule.get("onJobFailureReasons"))
        and _is_among(_entry_name(job), rule.get("targetReplicatedJobs"))
        and (not patterns or any(_matches(each, _failure(job, "message")) for each in patterns))
    )


def _matches(pattern: str, text: str) -> bool:
    with suppress(re.error):
        return bool(re.search(pattern, text))
    return False


def _finish(jobset: Obj, type: str, reason: str, message: str) -> None:
    set_condition(jobset, type, True, reason, message)
    _take_back(jobset, _RESTARTING, f"JobSet{type}")
    jobset["status"]["terminalState"] = type


def _take_back(jobset: Obj, type: str, reason: str, message: str = "") -> None:
    """A condition that has never been true is not shown."""
    if condition(jobset, type):
        set_condition(jobset, type, False, reason, message)


def _replicas(jobset: Obj, targets: Sequence[str] | None) -> int:
    return sum(replicas_of(each) for each in entries_of(jobset) if _is_among(each["name"], targets))


def _is_among(name: str, listed: Sequence[str] | None) -> bool:
    """An empty list stands for all."""
    return not listed or name in listed


def _entry_name(job: Obj) -> str:
    return labels_of(job).get(ENTRY_LABEL, "")


def _failure(job: Obj, field: str) -> str:
    return str(dig(condition(job, "Failed"), field, ""))
