"""The RayJob state machine, with no I/O: one handler per state, and at most one transition per step."""

from collections.abc import Callable

from harness.execution.outcomes import Result
from harness.execution.standins.ray_children import dashboard_address
from harness.execution.standins.raycluster_validation import ray_version
from harness.execution.standins.rayjob_deletion import deletions_for
from harness.execution.standins.rayjob_step import Action, Facts, Step
from harness.execution.standins.rayjob_validation import SELECTOR_KEY, validation_error
from harness.jobs.kinds.rayjob import submission_mode
from harness.jobs.kinds.rayjob_states import TRANSITIONS, State, is_legal, state_of
from harness.kube.conditions import condition, is_true
from harness.kube.objects import Obj, clone, dig, name_of, timestamp

_PER_ATTEMPT = (
    *("jobId", "rayClusterName", "dashboardURL", "rayClusterStatus"),
    *("jobStatus", "rayJobInfo", "message", "reason"),
)
_TOO_LATE = "JobDeploymentStatusTransitionGracePeriodExceeded"
# The seconds for which KubeRay lets either go on once the other has ended.
_APPLICATIONS_GRACE, _SUBMITTERS_GRACE = 30, 300


def advance(job: Obj, facts: Facts) -> Step:
    step, before = Step(job, facts, clone(dig(job, "status", {}))), state_of(job)
    if before not in TRANSITIONS:
        return step
    if error := validation_error(job):
        step.status.update(reason=State.VALIDATION_FAILED.value, message=error)
        after = State.VALIDATION_FAILED
    elif before in (State.COMPLETE, State.FAILED):
        _clean_up(step)
        return step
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
    selected = dig(step.job, "spec.clusterSelector", {}).get(SELECTOR_KEY)
    step.status.update(rayClusterName=selected or generated, startTime=timestamp(step.facts.now))
    if submission_mode(step.job) != "InteractiveMode":
        step.status["jobId"] = step.spec("jobId") or generated
    return State.INITIALIZING


def _initializing(step: Step) -> State:
    if step.spec("suspend"):
        return State.SUSPENDING
    if _active_deadline_passed(step) or _pre_running_deadline_passed(step):
        return State.FAILED
    cluster, mode = step.facts.cluster, submission_mode(step.job)
    if cluster is None:
        if not step.spec("clusterSelector") and (mode != "SidecarMode" or _has_a_command(step)):
            step.actions.append(Action.CREATE_CLUSTER)
        return State.INITIALIZING
    if dig(cluster, "status.state") != "ready":
        _show_cluster(step)
        return State.INITIALIZING
    address = dashboard_address(cluster)
    if not address or (mode == "K8sJobMode" and not _has_a_command(step)):
        return State.INITIALIZING
    step.status["dashboardURL"] = address
    if mode == "K8sJobMode" and step.facts.submitter is None:
        step.actions.append(Action.CREATE_SUBMITTER)
    return State.WAITING if mode == "InteractiveMode" else State.RUNNING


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
    if step.has_passed(_SUBMITTERS_GRACE, dig(step.status, "rayJobInfo.endTime")):
        step.status.update(reason=_TOO_LATE, message="The submitter has outlasted the application")
        return State.FAILED if step.status.get("jobStatus") == "FAILED" else State.COMPLETE
    if not step.spec("clusterSelector"):
        step.actions.append(Action.POINT_SERVICE if step.facts.cluster else Action.CREATE_CLUSTER)
    has_submitter, submitter = submission_mode(step.job) == "K8sJobMode", step.facts.submitter
    if step.facts.cluster is None or (has_submitter and submitter is None):
        return State.RUNNING
    ending = step.facts.ending
    fails_to_submit = ending is not None and ending.result is Result.SUBMISSION_FAILED
    if is_true(submitter, "Failed") or (fails_to_submit and not has_submitter):
        reason = "AppFailed" if step.status.get("jobStatus") == "FAILED" else "SubmissionFailed"
        step.status.update(reason=reason, message=ending.message if ending else "The submitter has failed")
        return State.FAILED
    _ask_ray(step)
    if has_submitter and not is_true(submitter, "Complete"):
        return State.RUNNING
    if step.status["jobStatus"] in ("SUCCEEDED", "STOPPED"):
        return State.COMPLETE
    if step.status["jobStatus"] == "FAILED":
        step.status["reason"] = "AppFailed"
        return State.FAILED
    if step.has_passed(_APPLICATIONS_GRACE, dig(condition(submitter, "Complete"), "lastTransitionTime")):
        step.status.update(jobStatus="FAILED", reason=_TOO_LATE, message="The application has outlasted its submitter")
        return State.FAILED
    return State.RUNNING


def _suspending(step: Step) -> State:
    return State.SUSPENDED if _tear_down(step) else State.SUSPENDING


def _retrying(step: Step) -> State:
    return State.NEW if _tear_down(step) else State.RETRYING


def _suspended(step: Step) -> State:
    return State.SUSPENDED if step.spec("suspend") else State.NEW


def _apply_retry_rule(step: Step, state: State) -> State:
    status = step.status
    status.update(failed=status.get("failed", 0), succeeded=status.get("succeeded", 0))
    if state is State.FAILED:
        status["failed"] += 1
        if status["failed"] <= step.spec("backoffLimit", 0) and status["reason"] != "DeadlineExceeded":
            return State.RETRYING
    if state is State.COMPLETE and status["jobStatus"] == "SUCCEEDED":
        status["succeeded"] += 1
    if state in (State.COMPLETE, State.FAILED):
        status["endTime"] = timestamp(step.facts.now)
    return state


def _ask_ray(step: Step) -> None:
    """Show what Ray's dashboard would tell."""
    _show_cluster(step)
    ending, now = step.facts.ending, timestamp(step.facts.now)
    times = step.status["rayJobInfo"] = {"startTime": now, **dig(step.status, "rayJobInfo", {})}
    if ending and ending.result is not Result.SUBMISSION_FAILED:
        step.status.update(jobStatus=ending.result.name, message=ending.message)
        times.setdefault("endTime", now)
    else:
        pending = step.facts.submission_stalled and step.status.get("jobStatus") != "RUNNING"
        step.status["jobStatus"] = "PENDING" if pending else "RUNNING"


def _show_cluster(step: Step) -> None:
    if status := dig(step.facts.cluster, "status"):
        step.status["rayClusterStatus"] = status


def _has_a_command(step: Step) -> bool:
    """KubeRay can pass `metadata` to the submitter only if it knows that Ray is recent enough."""
    own = dig(step.job, "spec.rayClusterSpec")
    return not step.spec("metadata") or own is None or ray_version(own) >= (2, 6)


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
    due = {each.policy for each in deletions_for(step.job) if step.has_passed(each.ttl, step.status.get("endTime"))}
    if "DeleteSelf" in due:
        step.actions.append(Action.DELETE_SELF)
    elif due and step.facts.cluster:
        step.actions.append(Action.DELETE_CLUSTER if "DeleteCluster" in due else Action.DELETE_WORKERS)


def _active_deadline_passed(step: Step) -> bool:
    return _deadline_passed(step, "activeDeadlineSeconds", "DeadlineExceeded")


def _pre_running_deadline_passed(step: Step) -> bool:
    return _deadline_passed(step, "preRunningDeadlineSeconds", "PreRunningDeadlineExceeded")


def _deadline_passed(step: Step, name: str, reason: str) -> bool:
    seconds = dig(step.job, f"spec.{name}")
    if not seconds or not step.has_passed(seconds, step.status.get("startTime")):
        return False
    step.status.update(reason=reason, message=f"The RayJob has passed its {name} of {seconds}")
    return True
