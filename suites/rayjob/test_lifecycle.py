"""Each state of a RayJob, reached on a worker and shown on the manager."""

from itertools import groupby

import pytest

from harness import is_true, jobs

from ..flavours import has_ray_cluster, ray_state
from ..support import drain, ever_had, ever_shown, evict_by_draining, evictions, only_room_on, reason

NEW = ""


@pytest.fixture
def worker(fleet):
    return only_room_on(fleet, fleet.workers[0])


def submit(fleet, **spec):
    return fleet.submit(jobs.rayjob("train", spec=spec))


def path(fleet, worker):
    """The states of the worker's RayJob, without repeats."""
    changes = fleet.history.changes("RayJob", cluster=worker.name)
    return [state for state, _ in groupby(ray_state(change.object) for change in changes)]


def ends_with(fleet, worker, *states):
    return tuple(path(fleet, worker)[-len(states) :]) == states


def wait_for(cluster, state):
    return cluster.wait("RayJob", "train", lambda job: ray_state(job) == state)


def ending(job):
    status = job.wait_finished()["status"]
    return status["jobDeploymentStatus"], status.get("reason")


@pytest.mark.parametrize(("mode", "submitters"), [("K8sJobMode", 1), ("HTTPMode", 0), ("SidecarMode", 0)])
def test_each_submission_mode_runs_to_completion(fleet, worker, mode, submitters):
    job = submit(fleet, submissionMode=mode)
    job.wait_running()
    assert len(worker.list("Job")) == submitters

    job.succeed()

    assert ending(job) == ("Complete", None)
    assert ends_with(fleet, worker, NEW, "Initializing", "Running", "Complete")
    assert job.on(fleet.manager)["status"]["succeeded"] == 1


def test_interactive_mode_waits_for_a_job_id(fleet, worker):
    job = submit(fleet, submissionMode="InteractiveMode")
    assert "jobId" not in wait_for(fleet.manager, "Waiting")["status"]

    # Later edits on the manager are not forwarded.
    job.patch({"spec": {"jobId": "raysubmit-1"}}, on=worker)

    job.wait_running()
    assert job.on(fleet.manager)["status"]["jobId"] == "raysubmit-1"
    assert ends_with(fleet, worker, "Initializing", "Waiting", "Running")


def test_a_stopped_job_is_complete_but_its_workload_has_failed(fleet):
    job = submit(fleet)

    job.stop()

    assert ending(job) == ("Complete", None)
    assert job.on(fleet.manager)["status"]["jobStatus"] == "STOPPED"
    assert reason(job.workload, "Finished") == "Failed"


def test_a_failed_submitter_fails_the_job(fleet, worker):
    job = submit(fleet)

    job.fail("no route to the dashboard", submission=True)

    assert ending(job) == ("Failed", "SubmissionFailed")
    on_worker = fleet.history.changes("RayJob", cluster=worker)[-1].object
    assert job.on(fleet.manager)["status"]["message"] == on_worker["status"]["message"] != ""


def test_a_retry_stays_on_its_worker_with_a_new_cluster_until_the_limit(fleet, worker):
    fleet.require("controller-manager")
    job = submit(fleet, backoffLimit=1)
    job.wait_running()
    first_cluster = job.on(worker)["status"]["rayClusterName"]

    with fleet.stall("teardown"):
        job.fail()
        wait_for(fleet.manager, "Retrying")
        assert not is_true(job.workload, "Finished")
    job.fail()

    assert ending(job) == ("Failed", "AppFailed")
    assert ends_with(fleet, worker, "Running", "Retrying", NEW, "Initializing", "Running", "Failed")
    status = job.on(fleet.manager)["status"]
    assert (status["failed"], evictions(job.workload)) == (2, {})
    assert status["rayClusterName"] != first_cluster


@pytest.mark.parametrize("state", ["Initializing", "Running"])
def test_an_eviction_suspends_and_a_slow_teardown_shows(fleet, worker, state):
    with fleet.stall("startup" if state == "Initializing" else "submission"):
        job = submit(fleet)
        fleet.manager.wait("RayJob", "train", lambda obj: ray_state(obj) == state and has_ray_cluster(obj))
        with fleet.stall("teardown"):
            evict_by_draining(fleet, job, worker)
            wait_for(fleet.manager, "Suspending")
            assert is_true(job.workload, "QuotaReserved")
        job.wait_withdrawn()

    assert ends_with(fleet, worker, state, "Suspending", "Suspended")
    assert "rayClusterName" not in wait_for(fleet.manager, "Suspended")["status"]
    drain(fleet.manager, "None")
    assert job.wait_running() is worker


def test_a_copy_that_arrives_suspended_resumes_through_new(fleet, worker):
    with fleet.inject("hold", client="kueue@worker1", verb="write", resource="RayJob"):
        job = submit(fleet)
        wait_for(worker, "Suspended")
        assert fleet.history.changes("RayCluster") == []

    job.wait_running()
    assert path(fleet, worker) == [NEW, "Initializing", "Suspending", "Suspended", NEW, "Initializing", "Running"]


def test_the_active_deadline_fails_a_job_that_never_started_and_is_not_retried(fleet, worker):
    with fleet.stall("startup"):
        job = submit(fleet, activeDeadlineSeconds=1, backoffLimit=3)

        assert ending(job) == ("Failed", "DeadlineExceeded")
    assert ends_with(fleet, worker, "Initializing", "Failed")


def test_the_active_deadline_fails_a_running_job(fleet, worker):
    job = submit(fleet)
    job.wait_running()

    job.patch({"spec": {"activeDeadlineSeconds": 1}}, on=worker)

    assert ending(job) == ("Failed", "DeadlineExceeded")
    assert ends_with(fleet, worker, "Running", "Failed")


def test_the_pre_running_deadline_is_retried(fleet, worker):
    fleet.require("controller-manager")
    with fleet.stall("startup"):
        job = submit(fleet, preRunningDeadlineSeconds=1, backoffLimit=1)

        assert ending(job) == ("Failed", "PreRunningDeadlineExceeded")
    assert ends_with(fleet, worker, "Initializing", "Retrying", NEW, "Initializing", "Failed")


def test_the_pre_running_deadline_ends_a_wait_for_a_job_id(fleet, worker):
    job = submit(fleet, submissionMode="InteractiveMode")
    wait_for(worker, "Waiting")

    job.patch({"spec": {"preRunningDeadlineSeconds": 1}}, on=worker)

    assert ending(job) == ("Failed", "PreRunningDeadlineExceeded")
    assert ends_with(fleet, worker, "Waiting", "Failed")


def test_a_job_that_fails_validation_says_why_on_the_manager(fleet, worker, known_bug):
    job = submit(fleet, submissionMode="InteractiveMode", backoffLimit=1)

    shown = wait_for(fleet.manager, "ValidationFailed")["status"]

    assert "backofflimit" in shown["message"].lower()
    known_bug("a RayJob that has failed validation keeps its quota (#14192)", releases=["v0.18.1"])
    on_hold = "False OnHold: Job is on hold"
    fleet.eventually(lambda: on_hold in ever_shown(fleet, "QuotaReserved") + ever_shown(fleet, "QuotaReserved", worker))
    assert fleet.history.changes("RayCluster") == []
    assert ever_had(fleet, job) == {worker.name}


@pytest.mark.parametrize("child", ["RayCluster", "Job"])
def test_a_passing_api_error_is_retried_with_no_status_write(fleet, worker, child):
    with fleet.inject("answer", client="operators@worker1", verb="create", resource=child) as fault:
        job = submit(fleet)
        fault.wait_hit()
        status = job.on(worker)["status"]
        fault.wait_hit(4)
        assert job.on(worker)["status"] == status
        assert (status["jobDeploymentStatus"], status.get("message")) == ("Initializing", None)

    assert job.wait_running() is worker
