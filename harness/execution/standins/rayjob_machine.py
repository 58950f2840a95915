"""The RayJob state machine, with no I/O: one handler per state, and at most one transition per step."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

from harness.execution.outcomes import Ending, Result
from harness.execution.standins.rayjob_validation import validation_error
from harness.jobs.kinds.rayjob import submission_mode
from harness.jobs.kinds.rayjob_states import TRANSITIONS, State, is_legal, state_of
from harness.kube.conditions import is_true
from harness.kube.objects import Obj, clone, dig, name_of, namespace_of, seconds_of, timestamp

_PER_ATTEMPT = ("jobId", "rayClusterName", "dashboardURL", "rayClusterStatus", "jobStatus", "message", "reason")


class Action(Enum):
    CREATE_CLUSTER = auto()
    CREATE_SUBMITTER = auto()
    END_SUBMITTER = auto()
    DELETE_CLUSTER = auto()
    DELETE_SUBMITTER = auto()


@dataclass(frozen=True, kw_only=True)
class Facts:
    """Everything outside the RayJob that one step may depend on."""

    now: float
    suffix: str
    """Makes the names of a new attempt unique."""
    cluster: Obj | None = None
    submitter: Obj | None = None
    ending: Ending | None = None
    submission_stalled: bool = False
    teardown_stalled: bool = False


@dataclass
class Step:
    """The actions come first; if one fails, the status is not written."""

    job: Obj
    facts: Facts
    status: Obj
    actions: list[Action] = field(default_factory=list)
    again_after: float | None = None

    def spec(self, name: str, default: object = None) -> object:
        return dig(self.job, f"spec.{name}", default)


def advance(job: Obj, facts: Facts) -> Step:
    step, before = Step(job, facts, clone(dig(job, "status", {}))), state_of(job)
    if before not in TRANSITIONS:
        _clean_up(step)
        return step
    if error := validation_error(job):
        step.status.update(reason=State.VALIDATION_FAILED.value, message=error)
        after = State.VALIDATION_FAILED
    else:
        after = _apply_retry_rule(step, _handler(State(before))(step))
    if not is_legal(before, after):
        raise AssertionError(f"the RayJob state machine went from {before!r} to {after.value!r}")
    step.status.pop("jobDeploymentStatus", None)
    if after is not State.NEW:
        step.status["jobDeploymentStatus"] = after.value
    return step


def _handler(state: State) -> Callable[[Step], State]:
    return {
        State.NEW: _new,
        State.INITIALIZING: _initializing,
        State.WAITING: _waiting,
        State.RUNNING: _running,
        State.SUSPENDING: _suspending,
        State.SUSPENDED: _suspended,
        State.RETRYING: _retrying,
    }[state]


def _new(step: Step) -> State:
    generated = f"{name_of(step.job)}-{step.facts.suffix}"
    selected = dig(step.job, "spec.clusterSelector", {}).get("ray.io/cluster")
    step.status.update(rayClusterName=selected or generated, startTime=timestamp(step.facts.now))
    if submission_mode(step.job) != "InteractiveMode":
        step.status["jobId"] = step.spec("jobId", generated)
    return State.INITIALIZING


def _initializing(step: Step) -> State:
    if step.spec("suspend"):
        return State.SUSPENDING
    if _active_deadline_passed(step) or _pre_running_deadline_passed(step):
        return State.FAILED
    if not _follow_cluster(step):
        return State.INITIALIZING
    step.status["dashboardURL"] = f"{step.status['rayClusterName']}-head-svc.{namespace_of(step.job)}.svc:8265"
    if submission_mode(step.job) == "InteractiveMode":
        return State.WAITING
    if submission_mode(step.job) == "K8sJobMode" and step.facts.submitter is None:
        step.actions.append(Action.CREATE_SUBMITTER)
    return State.RUNNING


def _waiting(step: Step) -> State:
    if _pre_running_deadline_passed(step):
        return State.FAILED
    if not step.spec("jobId"):
        return State.WAITING
    step.status["jobId"] = step.spec("jobId")
    return State.RUNNING


def _running(step: Step) -> State:
    if step.spec("suspend"):
        return State.SUSPENDING
    if _active_deadline_passed(step):
        return State.FAILED
    _follow_cluster(step)
    ending = step.facts.ending
    if ending is None:
        pending = step.facts.submission_stalled and step.status.get("jobStatus") != "RUNNING"
        step.status["jobStatus"] = "PENDING" if pending else "RUNNING"
        return State.RUNNING
    if ending.result is not Result.SUBMISSION_FAILED:
        step.status.update(jobStatus=ending.result.name, message=ending.message)
    submitter = step.facts.submitter
    if submitter and not (is_true(submitter, "Complete") or is_true(submitter, "Failed")):
        step.actions.append(Action.END_SUBMITTER)
        return State.RUNNING
    if ending.result in (Result.SUCCEEDED, Result.STOPPED):
        return State.COMPLETE
    reason = "AppFailed" if ending.result is Result.FAILED else "SubmissionFailed"
    step.status.update(reason=reason, message=ending.message)
    return State.FAILED


def _suspending(step: Step) -> State:
    return State.SUSPENDED if _tear_down(step) else State.SUSPENDING


def _retrying(step: Step) -> State:
    return State.NEW if _tear_down(step) else State.RETRYING


def _suspended(step: Step) -> State:
    return State.SUSPENDED if step.spec("suspend") else State.NEW


def _apply_retry_rule(step: Step, state: State) -> State:
    status = step.status
    if state is State.FAILED:
        status["failed"] = status.get("failed", 0) + 1
        if status["failed"] <= step.spec("backoffLimit", 0) and status["reason"] != "DeadlineExceeded":
            return State.RETRYING
    if state is State.COMPLETE and status["jobStatus"] == "SUCCEEDED":
        status["succeeded"] = status.get("succeeded", 0) + 1
    if state in (State.COMPLETE, State.FAILED):
        status["endTime"] = timestamp(step.facts.now)
    return state


def _follow_cluster(step: Step) -> bool:
    """Make sure that there is a cluster, show its status, and say whether it is ready."""
    cluster = step.facts.cluster
    if cluster is None and not step.spec("clusterSelector"):
        step.actions.append(Action.CREATE_CLUSTER)
    if status := dig(cluster, "status"):
        step.status["rayClusterStatus"] = status
    return bool(dig(cluster, "status.state") == "ready")


def _tear_down(step: Step) -> bool:
    """Ask for the children to go, and say whether they have."""
    children = ((step.facts.cluster, Action.DELETE_CLUSTER), (step.facts.submitter, Action.DELETE_SUBMITTER))
    if deletions := [action for child, action in children if child]:
        if not step.facts.teardown_stalled:
            step.actions += deletions
        return False
    for name in _PER_ATTEMPT:
        step.status.pop(name, None)
    return True


def _clean_up(step: Step) -> None:
    owns_cluster = step.facts.cluster and not step.spec("clusterSelector")
    if owns_cluster and step.spec("shutdownAfterJobFinishes") and "endTime" in step.status:
        due = seconds_of(step.status["endTime"]) + dig(step.job, "spec.ttlSecondsAfterFinished", 0)
        if _has_come(step, due):
            step.actions.append(Action.DELETE_CLUSTER)


def _active_deadline_passed(step: Step) -> bool:
    return _deadline_passed(step, "activeDeadlineSeconds", "DeadlineExceeded")


def _pre_running_deadline_passed(step: Step) -> bool:
    return _deadline_passed(step, "preRunningDeadlineSeconds", "PreRunningDeadlineExceeded")


def _deadline_passed(step: Step, name: str, reason: str) -> bool:
    seconds, started = dig(step.job, f"spec.{name}"), step.status.get("startTime")
    if not seconds or not started or not _has_come(step, seconds_of(started) + seconds):
        return False
    step.status.update(reason=reason, message=f"The RayJob has passed its {name} of {seconds}")
    return True


def _has_come(step: Step, moment: float) -> bool:
    """If it has not, the step asks to be run again by then."""
    if (remaining := moment - step.facts.now) > 0:
        step.again_after = min(remaining, step.again_after or remaining)
    return remaining <= 0
