"""Every transition of a RayJob, on the stand-in and on KubeRay. Both must take exactly the path that is written."""

from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import pairwise

import pytest

from harness import dig, jobs
from harness.execution.outcomes import Result
from harness.jobs.kinds.rayjob_states import TRANSITIONS

from .both import MESSAGE

START = "New Initializing"
RUN = f"{START} Running"
SUSPEND = "Suspending Suspended"
PATH_TO = {
    "Initializing": START,
    "Waiting": f"{START} Waiting",
    "Running": RUN,
    "Suspending": f"{RUN} Suspending",
    "Suspended": f"{START} {SUSPEND}",
    "Retrying": f"{RUN} Retrying",
    "Complete": f"{RUN} Complete",
    "Failed": f"{RUN} Failed",
}
UNREACHABLE = {("Waiting", "Retrying"): "only InteractiveMode waits, and validation refuses it a backoffLimit"}


def submit(both, **spec):
    both.create(jobs.rayjob("train", spec=spec))


def wait_for(both, state):
    return both.wait_for("status.jobDeploymentStatus", state)


@contextmanager
def held_in(both, state, *, by_finalizer=False, **spec):
    """A stalled teardown holds KubeRay within a reconcile. A finalizer on the cluster lets it see further edits."""
    needed = {"Waiting": {"submissionMode": "InteractiveMode"}, "Suspended": {"suspend": True}}
    needed["Retrying"] = {"backoffLimit": 1}
    step = "startup" if state == "Initializing" else None if by_finalizer else "teardown"
    with both.stall(step) if step else nullcontext():
        submit(both, **needed.get(state, {}), **spec)
        if "Running" in PATH_TO[state]:
            for worker, job in zip(both.workers, both.wait_running(), strict=True):
                kept = {"metadata": {"finalizers": ["test.example/kept"] * by_finalizer}}
                worker.patch("RayCluster", job["status"]["rayClusterName"], kept)
        if state == "Suspending":
            both.edit(suspend=True)
        elif state in ("Retrying", "Failed", "Complete"):
            both.end(Result.SUCCEEDED if state == "Complete" else Result.FAILED)
        wait_for(both, state)
        yield


def ends(both, mode, result):
    submit(both, submissionMode=mode)
    if mode == "InteractiveMode":
        wait_for(both, "Waiting")
        both.agree()
        both.edit(jobId="by-hand")
    both.wait_running()
    both.agree()
    both.end(result)
    finished = both.wait_finished()
    assert result is Result.SUBMISSION_FAILED or [each["status"]["message"] for each in finished] == [MESSAGE] * 2


def is_pending(both):
    with both.stall("submission"):
        submit(both, jobId="mine")
        both.wait_for("status.jobStatus", "PENDING")
        both.agree()
    both.wait_running()


def is_retried(both, last):
    with held_in(both, "Retrying"):
        both.agree()
    both.wait_running()
    both.agree()
    both.end(last)


def passes_a_deadline(both, state, name, **spec):
    with held_in(both, state, **spec):
        both.edit(**{name: 1})
        wait_for(both, "Failed")


def is_retried_before_it_runs(both):
    with both.stall("startup"):
        submit(both, backoffLimit=1, preRunningDeadlineSeconds=1)
        wait_for(both, "Failed")


def waits_past_the_active_deadline(both):
    with held_in(both, "Waiting"):
        both.edit(activeDeadlineSeconds=1)
        both.stay(2)
        both.edit(jobId="by-hand")


def is_suspended_in(both, state):
    with held_in(both, state):
        both.edit(suspend=True)
        if state in ("Initializing", "Running"):
            both.wait(lambda job: dig(job, "status.jobDeploymentStatus").startswith("Suspend"))
        else:
            both.stay()
        if state == "Waiting":
            both.edit(jobId="by-hand")


def is_resumed_in(both, state):
    with held_in(both, state):
        both.agree()
        both.edit(suspend=False)
    both.wait_running()


def is_made_invalid_in(both, state):
    with held_in(both, state, by_finalizer=True, ttlSecondsAfterFinished=600):
        both.agree()
        both.edit(ttlSecondsAfterFinished=-1)
        wait_for(both, "ValidationFailed")
        both.edit(ttlSecondsAfterFinished=600)
        both.stay()


def _ending(mode, result, last):
    waits = " Waiting" * (mode == "InteractiveMode")
    return f"{mode}-{result.name}", partial(ends, mode=mode, result=result), f"{START}{waits} Running {last}"


def _deadline(state, name, **spec):
    return f"{name}-in-{state}", partial(passes_a_deadline, state=state, name=name, **spec), f"{PATH_TO[state]} Failed"


def _in(state, play, rest):
    return f"{play.__name__}-{state}", partial(play, state=state), f"{PATH_TO[state]} {rest}"


SCENARIOS = [
    *(
        _ending(mode, Result.SUCCEEDED, "Complete")
        for mode in ("K8sJobMode", "HTTPMode", "SidecarMode", "InteractiveMode")
    ),
    *(_ending(mode, Result.FAILED, "Failed") for mode in ("HTTPMode", "SidecarMode")),
    *(_ending(mode, Result.SUBMISSION_FAILED, "Failed") for mode in ("K8sJobMode", "SidecarMode")),
    _ending("K8sJobMode", Result.STOPPED, "Complete"),
    ("pending", is_pending, RUN),
    ("retried-with-success", partial(is_retried, last=Result.SUCCEEDED), f"{RUN} Retrying {RUN} Complete"),
    ("retried-in-vain", partial(is_retried, last=Result.FAILED), f"{RUN} Retrying {RUN} Failed"),
    ("retried-before-it-runs", is_retried_before_it_runs, f"{START} Retrying {START} Failed"),
    _deadline("Initializing", "activeDeadlineSeconds", backoffLimit=2),
    _deadline("Running", "activeDeadlineSeconds", backoffLimit=2),
    _deadline("Waiting", "preRunningDeadlineSeconds"),
    ("activeDeadlineSeconds-in-Waiting", waits_past_the_active_deadline, f"{START} Waiting Running Failed"),
    _in("Initializing", is_suspended_in, SUSPEND),
    _in("Waiting", is_suspended_in, f"Running {SUSPEND}"),
    _in("Running", is_suspended_in, SUSPEND),
    _in("Retrying", is_suspended_in, f"{START} {SUSPEND}"),
    _in("Complete", is_suspended_in, ""),
    _in("Failed", is_suspended_in, ""),
    _in("Suspending", is_resumed_in, f"Suspended {RUN}"),
    _in("Suspended", is_resumed_in, RUN),
    ("invalid-from-the-start", partial(submit, backoffLimit=-1), "New ValidationFailed"),
    *(_in(state, is_made_invalid_in, "ValidationFailed") for state in PATH_TO),
]


@pytest.mark.parametrize(("play", "path"), [pytest.param(play, path, id=name) for name, play, path in SCENARIOS])
def test_path(against, play, path):
    both = against("kuberay")

    play(both)

    both.wait_states(*path.split())
    both.agree()


def test_the_paths_that_kuberay_must_take_cover_every_transition():
    legal = {(before or "New", after or "New") for before, afters in TRANSITIONS.items() for after in afters}

    taken = {edge for _, _, path in SCENARIOS for edge in pairwise(path.split())}

    assert taken == legal - UNREACHABLE.keys()
    assert UNREACHABLE.keys() <= legal
