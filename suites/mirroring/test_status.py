"""The manager shows what the worker shows."""

import pytest

from harness import condition, dig, is_true, jobs

from ..journey import sent_to, wait_until_succeeded
from ..support import MULTIKUEUE, ever_shown, reason


def wait_until_mirrored(fleet, job, worker, shows):
    def mirrored():
        local, remote = job.on(fleet.manager), job.on(worker)
        assert shows(remote)
        assert shows(local)
        assert without_zeroes(local["status"]) == without_zeroes(remote["status"])

    fleet.eventually(mirrored, what="the manager to show the worker's whole status")


def without_zeroes(value):
    """Kueue copies a status through Go's types, which add empty fields and drop others."""
    if isinstance(value, dict):
        fields = {name: without_zeroes(each) for name, each in value.items()}
        return {name: each for name, each in fields.items() if each and each != "0"}
    return [without_zeroes(each) for each in value] if isinstance(value, list) else value


def assert_message_is_the_workers(fleet, job, worker, told):
    """KubeRay passes on what Ray says. Trainer words the ending itself."""
    last = fleet.history.changes(job.kind, cluster=worker)[-1].object
    endings = [condition(last, type)["message"] for type in ("Complete", "Failed") if is_true(last, type)]
    [expected] = [told] if job.kind == "RayJob" else endings
    assert condition(job.workload, "Finished")["message"] == expected != ""


def test_each_status_change_is_mirrored(fleet, kind):
    with fleet.stall("startup"):
        job = fleet.submit(kind.job())
        worker = job.wait_dispatched()
        wait_until_mirrored(fleet, job, worker, kind.is_starting)
        assert not is_true(job.workload, "PodsReady")

    job.wait_running()
    wait_until_mirrored(fleet, job, worker, lambda obj: not kind.is_starting(obj))
    # Before v0.19, Kueue writes this condition only if it is configured to.
    if fleet.kueue_version != "v0.18.1":
        fleet.eventually(lambda: is_true(job.workload, "PodsReady"))

    job.succeed()
    finished = job.wait_finished()
    last = [change.object for change in fleet.history.changes(kind.kind, cluster=worker.name)][-1]
    assert without_zeroes(finished["status"]) == without_zeroes(last["status"])


def test_a_rayjob_that_ray_has_not_started_yet_shows_as_pending(fleet):
    with fleet.stall("submission"):
        job = fleet.submit(jobs.rayjob("train"))
        wait_until_mirrored(fleet, job, job.wait_dispatched(), lambda obj: dig(obj, "status.jobStatus") == "PENDING")

    job.wait_running()
    assert job.on(fleet.manager)["status"]["jobStatus"] == "RUNNING"


def test_success_is_mirrored(fleet, kind):
    job = fleet.submit(kind.job())
    worker = job.wait_running()

    job.succeed("accuracy 0.93")
    job.wait_finished()

    assert kind.has_succeeded(job.on(fleet.manager))
    assert reason(job.workload, "Finished") == "Succeeded"
    assert_message_is_the_workers(fleet, job, worker, "accuracy 0.93")
    fleet.eventually(lambda: not dig(job.workload, "metadata.finalizers"))


def test_failure_is_mirrored_and_the_job_is_not_tried_elsewhere(fleet, kind):
    job = fleet.submit(kind.job())
    worker = job.wait_running()

    job.fail("CUDA out of memory")
    job.wait_finished()
    job.wait_withdrawn()

    assert kind.has_failed(job.on(fleet.manager))
    assert reason(job.workload, "Finished") == "Failed"
    assert_message_is_the_workers(fleet, job, worker, "CUDA out of memory")
    assert len([change for change in fleet.history.changes(kind.kind) if change.type == "ADDED"]) == 2


def test_each_job_gets_its_own_status(fleet, kind):
    good, bad, ongoing = (fleet.submit(kind.job(name)) for name in ("good", "bad", "ongoing"))
    ongoing.wait_running()

    good.succeed()
    bad.fail()

    assert kind.has_succeeded(good.wait_finished())
    assert kind.has_failed(bad.wait_finished())
    assert ongoing.is_running_on(fleet.manager)


def shows_two_pods(job):
    status = job["status"]
    is_under_way = "startTime" in status and "completionTime" not in status
    return is_under_way and (status.get("active"), status.get("ready")) == (2, 2)


def shows_two_jobs(job):
    return [(each["active"], each["ready"]) for each in dig(job, "status.replicatedJobsStatus", [])] == [(2, 2)]


BATCH = {
    "job": (lambda: jobs.job("batch", pods=2), shows_two_pods, "Complete"),
    "handed-over-job": (lambda: jobs.job("batch", pods=2, spec={"managedBy": MULTIKUEUE}), shows_two_pods, "Complete"),
    "jobset": (lambda: jobs.jobset("batch", jobs={"workers": 2}, pods=2), shows_two_jobs, "Completed"),
}


@pytest.mark.fleet(kinds=["Job", "JobSet"])
@pytest.mark.parametrize("case", BATCH)
def test_jobs_and_jobsets_are_mirrored_too(fleet, case):
    build, shows_its_work, type = BATCH[case]
    worker = fleet.workers[0]
    job = sent_to(fleet, worker, build())
    assert job.wait_running() is worker
    wait_until_mirrored(fleet, job, worker, shows_its_work)

    job.succeed()

    finished = wait_until_succeeded(job, type)
    assert (finished["spec"]["managedBy"], finished["spec"]["suspend"]) == (MULTIKUEUE, False)
    last = fleet.history.changes(job.kind, cluster=worker)[-1].object
    assert without_zeroes(finished["status"]) == without_zeroes(last["status"])


@pytest.mark.fleet(kinds=["Job", "JobSet"])
def test_a_jobsets_restarts_are_mirrored(fleet):
    job = fleet.submit(jobs.jobset("batch", spec={"failurePolicy": {"maxRestarts": 1}}))
    worker = job.wait_running()

    job.fail()

    wait_until_mirrored(fleet, job, worker, lambda obj: dig(obj, "status.restarts") == 1)


@pytest.mark.fleet(kinds=["RayCluster"])
def test_a_rayclusters_ready_workers_are_mirrored(fleet):
    def shows_two_workers(obj):
        return {dig(obj, f"status.{each}WorkerReplicas") for each in ("desired", "ready", "available")} == {2}

    worker = fleet.workers[1]
    job = sent_to(fleet, worker, jobs.raycluster("serve", workers={"small": 2}))

    wait_until_mirrored(fleet, job, worker, shows_two_workers)


def test_the_end_is_learnt_from_the_workers_workload_alone(fleet):
    job = fleet.submit(jobs.rayjob("train"))
    worker = job.wait_running()

    # Kueue must also hear of its own write to the manager's job.
    clusters = worker.name if fleet.kueue_version else "*"
    with fleet.inject("hold-events", client="kueue@manager", cluster=clusters, resource="RayJob"):
        job.succeed("accuracy 0.93")
        finished = job.wait_finished()

    assert finished["status"]["jobStatus"] == "SUCCEEDED"
    assert ever_shown(fleet, "Finished") == ever_shown(fleet, "Finished", worker) == ["True Succeeded: accuracy 0.93"]
