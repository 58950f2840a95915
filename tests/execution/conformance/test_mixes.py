"""Stand-ins on top of real controllers, and the other way round, against stand-ins alone."""

import pytest

from harness import jobs
from harness.execution.outcomes import Result

from .test_trainjob import runtime, submit


def suspend_restart_and_succeed(both):
    submit(both, runtime({"spec": {"failurePolicy": {"maxRestarts": 1}}}), nodes=2, suspend=True)
    both.wait_for("status.jobsStatus.0.suspended", 1)
    both.edit(suspend=False)
    both.wait_running()
    both.end(Result.FAILED)
    both.wait_for("status.conditions.1.reason", "JobsReady", of=("JobSet", "train"))
    both.agree()
    both.end()
    both.wait_states("Suspended", "not Suspended", "Complete")
    both.agree()


def test_the_trainjob_and_jobset_stand_ins_run_on_the_job_controller(against):
    suspend_restart_and_succeed(against())


def test_the_trainjob_stand_in_runs_on_jobset(against):
    suspend_restart_and_succeed(against("jobset"))


def test_trainer_runs_on_the_jobset_stand_in(against):
    suspend_restart_and_succeed(against("trainer"))


@pytest.mark.parametrize("result", [Result.SUCCEEDED, Result.SUBMISSION_FAILED], ids=lambda each: each.name)
def test_the_rayjob_stand_in_runs_its_submitter_on_the_job_controller(against, result):
    both = against()
    both.create(jobs.rayjob("train", spec={"submitterConfig": {"backoffLimit": 0}}))
    both.wait_running()

    both.end(result)

    both.wait_finished()
    both.agree()
