"""The Job stand-in, against Kubernetes' own controller."""

import pytest

from harness import dig, is_true, jobs
from harness.execution.outcomes import Result


@pytest.fixture
def both(against):
    return against()


def test_a_job_starts_runs_and_succeeds(both):
    with both.stall("startup"):
        both.create(jobs.job("train", pods=2, spec={"completions": 3, "completionMode": "Indexed"}))
        both.wait_for("status.active", 2)
        both.agree()
    both.wait_running()
    both.agree()

    both.end()

    both.wait_states("SuccessCriteriaMet", "Complete")
    both.agree()


def test_jobs_fail_by_each_kind_of_limit(both):
    in_place = {"template": {"spec": {"restartPolicy": "OnFailure"}}}
    per_index = {"completionMode": "Indexed", "backoffLimitPerIndex": 0}
    for manifest in (
        jobs.job("retried", spec={"backoffLimit": 1}),
        jobs.job("parallel", pods=2, spec={"backoffLimit": 0}),
        jobs.job("in-place", spec=in_place),
        jobs.job("per-index", pods=2, spec=per_index),
    ):
        both.create(manifest)
        both.wait_for("status.active", manifest["spec"]["parallelism"])
        both.end(Result.FAILED)

    both.wait_finished()
    both.agree()


def test_a_job_is_suspended_and_starts_its_time_anew(both):
    both.create(jobs.job("train", pods=2, spec={"suspend": True}))
    both.wait_states("Suspended")
    both.agree()
    both.edit(suspend=False)
    first = both.wait_running()
    both.agree()
    both.edit(suspend=True)
    both.wait(lambda job: is_true(job, "Suspended") and not dig(job, "status.active"))
    both.agree()
    both.stay()

    both.edit(suspend=False)

    second = both.wait_running()
    both.agree()
    if both.fleets[1].manager._binaries.kubernetes_version >= "1.34":
        assert all(
            new["status"]["startTime"] > old["status"]["startTime"] for old, new in zip(first, second, strict=True)
        )


def test_a_deadline_fails_a_running_job_but_not_a_suspended_one(both):
    both.create(jobs.job("suspended", spec={"suspend": True, "activeDeadlineSeconds": 1}))
    both.create(jobs.job("train", pods=2))
    both.wait_running()

    both.edit(activeDeadlineSeconds=2)

    both.wait_states("FailureTarget", "Failed")
    both.agree()


def test_a_pod_failure_policy_is_not_followed(both):
    rule = {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [1]}}
    both.create(jobs.job("train", spec={"podFailurePolicy": {"rules": [rule]}}))
    both.wait_running()

    both.end(Result.FAILED)

    both.wait_finished()
    both.agree()
