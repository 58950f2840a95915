"""The RayJob state machine, driven through arbitrary worlds."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import jobs
from harness.execution.outcomes import Ending, Result
from harness.execution.standins.rayjob_machine import advance
from harness.execution.standins.rayjob_step import Action, Facts
from harness.jobs.kinds.rayjob_states import TRANSITIONS, State, is_legal, state_of
from harness.kube.objects import clone

READY = {**jobs.raycluster("train-00000"), "status": {"state": "ready"}}
READY["metadata"]["uid"] = "1"
DONE = {"status": {"conditions": [{"type": "Complete", "status": "True"}]}}
BROKEN = {"status": {"conditions": [{"type": "Failed", "status": "True"}]}}
TERMINAL = {"Complete", "Failed", "ValidationFailed"}

specs = st.fixed_dictionaries(
    {"submissionMode": st.sampled_from(["K8sJobMode", "HTTPMode", "InteractiveMode", "SidecarMode"])},
    optional={
        "backoffLimit": st.integers(0, 2),
        "activeDeadlineSeconds": st.integers(3, 30),
        "preRunningDeadlineSeconds": st.integers(3, 30),
    },
)
moments = st.fixed_dictionaries(
    {
        "edit": st.sampled_from([{}, {}, {}, {"suspend": True}, {"suspend": False}, {"jobId": "mine"}]),
        "cluster": st.sampled_from([READY, None, {"status": {}}]),
        "submitter": st.sampled_from([None, DONE, BROKEN, {"status": {}}]),
        "ending": st.none() | st.sampled_from([Ending(result, "why") for result in Result]),
    }
)


def run(spec, world):
    """Each status in turn, with the step that made it."""
    job, steps = jobs.rayjob("train", spec=spec), []
    for second, moment in enumerate(world):
        job["spec"].update(moment["edit"])
        before = clone(job)
        facts = Facts(now=second, suffix=f"{second:05}", **{k: v for k, v in moment.items() if k != "edit"})
        step = advance(job, facts)
        assert job == before
        job = {**before, "status": step.status}
        steps.append((clone(job), step))
    return steps


@settings(max_examples=200)
@given(specs, st.lists(moments, min_size=8, max_size=20))
def test_every_run_keeps_the_rules(spec, world):
    for (before, _), (after, step) in pairwise(run(spec, world)):
        old, new, status = state_of(before), state_of(after), after["status"]
        assert new in set(State)
        assert is_legal(old, new)
        if old in TERMINAL:
            assert status == before["status"]
            assert set(step.actions) <= {Action.DELETE_CLUSTER}
        if old in ("Suspending", "Retrying") and new != old != "ValidationFailed" != new:
            assert (step.facts.cluster, step.facts.submitter) == (None, None)
            assert not status.keys() & {"rayClusterName", "jobStatus", "rayJobInfo", "message"}
        assert ("endTime" in status) == (new in ("Complete", "Failed"))
        assert status.get("failed", 0) <= spec.get("backoffLimit", 0) + 1
        if new == "Failed":
            assert status["reason"]
            assert status["message"]


@settings(max_examples=100)
@given(specs, st.lists(moments, min_size=1, max_size=20), moments)
def test_an_invalid_edit_ends_any_run_for_good(spec, world, moment):
    edits = [{**moment, "edit": {"ttlSecondsAfterFinished": ttl}} for ttl in (-1, 0)]

    (before, _), (broken, step), (mended, last) = run(spec, [*world, *edits])[-3:]

    assert state_of(broken) == "ValidationFailed"
    assert broken["status"].get("endTime") == before["status"].get("endTime")
    assert (mended["status"], step.actions, last.actions) == (broken["status"], [], [])


def test_a_finished_job_can_only_fail_validation_and_nothing_follows_that():
    assert set(State) - TRANSITIONS.keys() == {"ValidationFailed"}
    assert TRANSITIONS["Complete"] == TRANSITIONS["Failed"] == {"ValidationFailed"}


@pytest.mark.parametrize(
    "spec",
    [
        {"suspend": True, "shutdownAfterJobFinishes": False},
        {"activeDeadlineSeconds": 0},
        {"backoffLimit": -1},
        {"backoffLimit": 1, "submissionMode": "InteractiveMode"},
        {"submissionMode": "SidecarMode", "submitterConfig": {}},
    ],
    ids=str,
)
def test_an_invalid_spec_ends_in_validation_failed_with_the_detail_in_the_message(spec):
    step = advance(jobs.rayjob("train", spec=spec), Facts(now=0, suffix="x"))

    assert (step.status["jobDeploymentStatus"], step.actions) == ("ValidationFailed", [])
    assert step.status["message"]
