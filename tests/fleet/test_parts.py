"""Jobs of several objects or several Workloads, with the test in the place of Kueue."""

import pytest

from harness import InputError, WaitTimeoutError, jobs
from harness.errors import UnavailableError
from tests.history.invariants.scene import admit, mark, workload


def choose(fleet, name, worker):
    admit(fleet.manager, name)
    fleet.manager.patch("Workload", name, {"status": {"clusterName": worker.name}}, subresource="status")


def test_an_elastic_jobs_workload_is_the_slice_in_force(fleets):
    with fleets(topology="bare") as fleet:
        job = fleet.submit(jobs.job("train", elastic=True))
        for name in ("old", "new"):
            fleet.manager.create(workload(name, owner=job.on(fleet.manager)))
        assert job.workload["metadata"]["name"] == "old"

        mark(fleet.manager, "Workload", "old", "Finished", "WorkloadSliceReplaced")

        assert job.workload["metadata"]["name"] == "new"
        assert [each["metadata"]["name"] for each in job.workloads] == ["old", "new"]


@pytest.mark.parametrize(("kind", "runs"), [({"min_pods": 1}, True), ({"elastic": True}, False), ({}, False)])
def test_a_smaller_copy_counts_as_running_only_for_a_job_that_may_be_admitted_in_part(fleets, kind, runs):
    with fleets(topology="bare") as fleet:
        worker = fleet.workers[0]
        job = fleet.submit(jobs.job("train", pods=4, **kind))
        fleet.manager.create(workload("w", owner=job.on(fleet.manager)))
        choose(fleet, "w", worker)
        worker.create(jobs.job("train", pods=4, spec={"parallelism": 2}))
        status = {"active": 2, "ready": 2, "startTime": "2026-01-01T00:00:00Z"}
        for cluster in (worker, fleet.manager):
            cluster.patch("Job", "train", {"status": status}, subresource="status")

        assert job.is_running_on(fleet.manager) == runs
        if runs:
            assert job.wait_running() is worker
        else:
            with pytest.raises(WaitTimeoutError):
                job.wait_running(timeout=0.1)


def test_a_pod_group_is_one_job_that_runs_and_ends_only_as_a_whole(fleets):
    with fleets(topology="bare", pods=True) as fleet:
        worker, members = fleet.workers[0], jobs.pod_group("team", pods=2)
        job = fleet.submit(members)
        fleet.manager.create(workload("team"))
        choose(fleet, "team", worker)
        worker.create(members[0])
        with pytest.raises(WaitTimeoutError, match="its Pod team-1"):
            job.wait_running(timeout=1)
        worker.create(members[1])
        assert job.wait_running() is worker

        job.fail("out of memory")

        fleet.eventually(lambda: [each["status"]["phase"] for each in job.pods(worker)] == ["Failed"] * 2)
        job.delete()
        fleet.eventually(lambda: not job.pods(fleet.manager))


def test_a_pod_that_would_only_restart_cannot_be_ended(fleets):
    with fleets(topology="bare", pods=True) as fleet:
        worker, manifest = fleet.workers[0], jobs.pod("solo", spec={"restartPolicy": "Always"})
        job = fleet.submit(manifest)
        worker.create(manifest)

        with pytest.raises(InputError, match="restartPolicy is Always; set it to Never"):
            job.succeed(on=worker)


def test_the_stand_in_gives_each_group_of_a_leaderworkerset_its_pods(fleets):
    with fleets(topology="bare", pods=True, operators=True) as fleet:
        job = fleet.submit(jobs.leaderworkerset("model", groups=2, workers=2))

        fleet.eventually(lambda: job.is_running_on(fleet.manager))

        labels = [each["metadata"]["labels"] for each in job.pods()]
        indexes = [
            tuple(each[f"leaderworkerset.sigs.k8s.io/{name}-index"] for name in ("group", "worker")) for each in labels
        ]
        assert sorted(indexes) == [(group, worker) for group in "01" for worker in "012"]


def test_a_deployment_beside_a_job_is_applied_everywhere_and_is_no_job(fleets):
    with fleets() as fleet:
        job = fleet.submit([jobs.deployment("redis"), jobs.job("train")])

        assert job.kind == "Job"
        assert all(each.find("Deployment", "redis") for each in fleet.clusters)


@pytest.mark.parametrize(
    ("topology", "reason"), [("default", "Pod is not tested on reference .* do not gate pods"), ("bare", "needs pods")]
)
def test_a_pod_is_refused_by_name_where_it_could_not_run(fleets, topology, reason):
    with fleets(topology=topology) as fleet, pytest.raises(UnavailableError, match=reason):
        fleet.submit(jobs.pod("solo"))
