"""Elastic jobs, which are resized on the manager while they run. Growth takes a new slice of the Workload."""

import pytest

from harness import dig, is_true, jobs, set_condition

from ..kinds.journeys import assert_admitted_on, give_room_on, submit_with_no_room, wait_until_succeeded_and_cleared
from ..support import edit_status, is_waiting, pod_sets, reason, uid

pytestmark = [
    pytest.mark.needs_kueue("elastic jobs"),
    pytest.mark.fleet(kinds=["Job", "RayCluster"], feature_gates={"ElasticJobsViaWorkloadSlices": True}),
]


def slices_on(cluster):
    return sorted((reason(each, "Finished") or "", sum(pod_sets(each).values())) for each in cluster.list("Workload"))


def test_a_job_grows_by_a_new_slice_and_shrinks_within_it_on_the_same_worker(fleet):
    worker, other = fleet.workers
    job = submit_with_no_room(fleet, jobs.job("train", elastic=True))
    give_room_on(fleet, job, worker)
    other.set_quota(cpu=100)
    first, copy = job.workload, job.on(worker)

    for pods in (3, 2):
        job.patch({"spec": {"parallelism": pods}})

        assert job.wait_running() is worker
        assert (uid(job.on(worker)), job.on(worker)["spec"]["parallelism"]) == (uid(copy), pods)
        expected = [("", pods), ("WorkloadSliceReplaced", 1)]
        fleet.eventually(lambda both=expected: slices_on(fleet.manager) == slices_on(worker) == both)
        assert uid(job.workload) != uid(first)
        assert_admitted_on(fleet, job, worker)
        assert not other.list("Workload") + other.list("Job")
    job.succeed()
    assert is_true(wait_until_succeeded_and_cleared(job)[0], "Complete")


def test_a_job_keeps_its_size_until_its_worker_has_room_for_the_new_slice(fleet):
    job = fleet.submit(jobs.job("train", elastic=True))
    worker = job.wait_running()
    worker.set_quota(cpu=1)
    first = job.workload["metadata"]["name"]

    job.patch({"spec": {"parallelism": 2}})

    fleet.eventually(lambda: job.workload["metadata"]["name"] != first and is_waiting(job.workload_on(worker)))
    assert job.workload_on(worker)["spec"] == job.workload["spec"]
    fleet.consistently(lambda: job.on(worker)["spec"]["parallelism"] == 1 and job.is_running_on(worker))
    assert slices_on(worker) == [("", 1), ("", 2)]
    worker.set_quota(cpu=2)
    assert job.wait_running() is worker


def test_a_slice_that_the_job_controller_retires_is_left_running_on_its_worker(fleet):
    job = fleet.submit(jobs.job("train", elastic=True))
    worker = job.wait_running()
    copy, old = job.on(worker), job.workload
    for cluster in (fleet.manager, worker):
        cluster.set_quota(cpu=1)
    job.patch({"spec": {"parallelism": 2}})
    [new] = fleet.eventually(lambda: list(filter(is_waiting, job.workloads)), what="the new slice to wait")

    def reserve(workload):
        """In the scheduler's place, which would also have finished the old slice."""
        [pods] = old["status"]["admission"]["podSetAssignments"]
        pods = [pods | {"count": 2, "resourceUsage": {"cpu": "2"}}]
        workload["status"].update(admission=old["status"]["admission"] | {"podSetAssignments": pods})
        workload["status"]["clusterName"] = worker.name
        set_condition(workload, "QuotaReserved", True, "QuotaReserved")

    edit_status(fleet, fleet.manager, new["metadata"]["name"], reserve)

    retired = fleet.manager.wait("Workload", old["metadata"]["name"], lambda each: is_true(each, "Finished"))
    assert reason(retired, "Finished") == "WorkloadSliceReplaced"
    fleet.consistently(lambda: worker.find("Workload", old["metadata"]["name"]) and uid(job.on(worker)) == uid(copy))


def test_a_rayclusters_replicas_follow_up_and_down_and_only_growth_adds_a_slice(fleet):
    worker, other = fleet.workers
    job = submit_with_no_room(fleet, jobs.raycluster("pool", elastic=True))
    give_room_on(fleet, job, worker)
    other.set_quota(cpu=100)

    for replicas in (3, 1):
        [group] = job.on(fleet.manager)["spec"]["workerGroupSpecs"]
        job.patch({"spec": {"workerGroupSpecs": [group | {"replicas": replicas}]}})

        fleet.manager.wait("RayCluster", "pool", lambda obj, n=replicas: dig(obj, "status.desiredWorkerReplicas") == n)
        assert dig(job.on(worker), "spec.workerGroupSpecs.0.replicas") == replicas
        expected = [("", 1 + replicas), ("WorkloadSliceReplaced", 2)]
        fleet.eventually(lambda both=expected: slices_on(fleet.manager) == both)
    assert not other.list("Workload")
