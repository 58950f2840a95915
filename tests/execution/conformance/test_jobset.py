"""The JobSet stand-in, against JobSet."""

import pytest

from harness import dig, is_true, jobs
from harness.execution.outcomes import Result


@pytest.fixture
def both(against):
    return against("jobset")


def jobset(groups=None, **spec):
    """Its Jobs fail with their first pod."""
    built = jobs.jobset("train", jobs=groups or {"leader": 1, "workers": 2}, spec=spec)
    for entry in built["spec"]["replicatedJobs"]:
        entry["template"]["spec"]["backoffLimit"] = 0
    return built


def wait_ready(both, jobs, restarts=0):
    both.wait(
        lambda job: (
            sum(each["ready"] for each in dig(job, "status.replicatedJobsStatus", [])) == jobs
            and job["status"]["restarts"] == restarts
            and not is_true(job, "RestartingJobSet")
        )
    )


def test_a_jobset_starts_runs_and_succeeds(both):
    built = jobset(coordinator={"replicatedJob": "leader"})
    del dig(built, "spec.replicatedJobs.0.template.spec.template.spec")["restartPolicy"]
    dig(built, "spec.replicatedJobs.1").update(groupName="other")
    with both.stall("startup"):
        both.create(built)
        both.wait_for("status.replicatedJobsStatus.0.active", 2)
        both.agree()
    wait_ready(both, 3)
    both.agree()

    both.end()

    both.wait_states("Completed")
    both.agree()


def test_one_failed_job_fails_a_jobset_and_the_others_go(both):
    both.create(jobset(network={"enableDNSHostnames": False}))
    wait_ready(both, 3)

    both.end(Result.FAILED)

    both.wait_states("Failed")
    both.wait_gone("Job", "train-leader-0")
    both.agree()


@pytest.mark.parametrize("strategy", ["Recreate", "BlockingRecreate"])
def test_a_jobset_restarts_up_to_its_limit(both, strategy):
    both.create(jobset(failurePolicy={"maxRestarts": 1, "restartStrategy": strategy}))
    wait_ready(both, 3)
    both.end(Result.FAILED)
    wait_ready(both, 3, restarts=1)
    both.agree()

    both.end(Result.FAILED)

    both.wait_states("RestartingJobSet", "not RestartingJobSet", "Failed")
    both.agree()


def test_the_rules_of_a_failure_policy_choose_the_action(both):
    rules = [
        {"name": "late", "action": "FailJobSet", "onJobFailureReasons": ["DeadlineExceeded"]},
        {"name": "free", "action": "RestartJobSetAndIgnoreMaxRestarts", "targetReplicatedJobs": ["workers"]},
        {"name": "fatal", "action": "FailJobSet"},
    ]
    both.create(jobset(failurePolicy={"rules": rules}))
    wait_ready(both, 3)
    with both.stall("startup"):
        both.end(Result.FAILED, child="train-workers-0")
        both.wait_states("RestartingJobSet")
        both.agree()
    wait_ready(both, 3, restarts=1)

    both.end(Result.FAILED, child="train-leader-0")

    both.wait_finished()
    both.agree()


def test_a_success_policy_is_content_with_the_leader(both):
    both.create(jobset(successPolicy={"operator": "Any", "targetReplicatedJobs": ["leader"]}))
    wait_ready(both, 3)
    both.end(child="train-workers-0")
    wait_ready(both, 2)
    both.agree()

    both.end(child="train-leader-0")

    both.wait_gone("Job", "train-workers-1")
    both.agree()


def test_a_jobset_is_suspended_and_resumes_with_a_new_placement(both):
    built = jobset({"workers": 2}, suspend=True, network={"subdomain": "net"})
    both.create(built)
    both.wait_for("status.replicatedJobsStatus.0.suspended", 2)
    both.agree()
    both.edit(suspend=False)
    wait_ready(both, 2)
    with both.stall("teardown"):
        both.edit(suspend=True)
        both.wait_states("Suspended", "not Suspended", "Suspended")
        both.agree()
    both.wait_for("status.replicatedJobsStatus.0.active", 0)
    both.agree()
    dig(built, "spec.replicatedJobs.0.template.spec")["completionMode"] = "Indexed"  # The default cannot be taken back.
    placed = dig(built, "spec.replicatedJobs.0.template.spec.template")
    placed["spec"].update(
        nodeSelector={"kubernetes.io/os": "linux"}, tolerations=[{"key": "gpu", "operator": "Exists"}]
    )
    placed["metadata"] = {"labels": {"team": "a"}}

    both.edit(suspend=False, replicatedJobs=built["spec"]["replicatedJobs"])

    wait_ready(both, 2)
    both.agree()


def test_jobs_start_in_order(both):
    with both.stall("startup"):
        both.create(jobset(startupPolicy={"startupPolicyOrder": "InOrder"}))
        both.wait_for("status.replicatedJobsStatus.1.active", 1)
        both.agree()

    wait_ready(both, 3)
    both.agree()


def test_jobs_wait_for_those_that_they_depend_on(both):
    built = jobset({"first": 1, "second": 1, "third": 1})
    dig(built, "spec.replicatedJobs.1")["dependsOn"] = [{"name": "first", "status": "Ready"}]
    dig(built, "spec.replicatedJobs.2")["dependsOn"] = [{"name": "first", "status": "Complete"}]
    both.create(built)
    wait_ready(both, 2)
    both.agree()

    both.end()

    both.wait_finished()
    both.agree()


def test_a_finished_jobset_goes_when_its_time_is_up(both):
    both.create(jobset({"workers": 1}, ttlSecondsAfterFinished=1))
    wait_ready(both, 1)

    both.end()

    both.wait_gone()
    both.wait_states("Completed")
    both.agree()


def test_a_claim_is_mounted_but_not_made(both):
    needs = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    policy = {
        "templates": [{"metadata": {"name": "data"}, "spec": needs}],
        "retentionPolicy": {"whenDeleted": "Delete"},
    }
    built = jobset({"workers": 1}, suspend=True, volumeClaimPolicies=[policy])
    container = dig(built, "spec.replicatedJobs.0.template.spec.template.spec.containers.0")
    container["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]

    both.create(built)

    both.wait_for("status.replicatedJobsStatus.0.suspended", 1)
    both.agree()


def test_no_webhook_names_a_rule_or_refuses_a_jobset(both):
    both.create(jobset({"workers": 1}, suspend=True, failurePolicy={"rules": [{"action": "FailJobSet"}]}))
    both.wait_for("status.replicatedJobsStatus.0.suspended", 1)
    wrong = {"successPolicy": {"operator": "All", "targetReplicatedJobs": ["absent"]}, "managedBy": "a.example/b"}

    both.offer(jobs.jobset("wrong", spec=wrong))

    both.agree()
