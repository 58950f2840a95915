"""Which workers are offered a job."""

import pytest

from harness import ConflictError, dig, is_true, jobs

from ..journey import announcement
from ..support import (
    KUEUE,
    check,
    edit_status,
    evictions,
    nominated,
    nudge,
    reason,
    running_on,
    wait_until_refused_by,
    workload_history,
)


def offered_to(fleet):
    return {change.cluster for change in fleet.history.changes("Workload")} - {fleet.manager.name}


def nominate(fleet, job, *names):
    """By server-side apply as Kueue's own field manager, or Kueue could not clear the list again."""

    def applied():
        workload = job.workload
        del workload["metadata"]["managedFields"]
        workload["status"]["nominatedClusterNames"] = list(names)
        path = f"/apis/{KUEUE}/v1beta2/namespaces/{job.namespace}/workloads/{workload['metadata']['name']}/status"
        query = {"fieldManager": "kueue-admission", "force": "true"}
        try:
            return fleet.manager.call("PATCH", path, workload, query=query, content_type="application/apply-patch+yaml")
        except ConflictError:
            return None

    fleet.eventually(applied, what=f"{', '.join(names)} to be nominated")


@pytest.mark.fleet(dispatcher="incremental", incremental_step=1)
def test_the_incremental_dispatcher_starts_with_the_first_worker_of_the_config(fleet, kind):
    first = fleet.workers[0]
    first.set_quota(cpu=0)
    job = fleet.submit(kind.job())

    wait_until_refused_by(fleet, job, [first])
    fleet.consistently(lambda: offered_to(fleet) == {first.name})
    assert nominated(job) == [first.name]

    first.set_quota(cpu=4)
    assert job.wait_running() is first


@pytest.mark.fleet(dispatcher="example.com/by-hand")
def test_an_external_dispatcher_alone_chooses_the_workers(fleet, kind):
    full, free = fleet.workers
    for worker in fleet.workers:
        worker.set_quota(cpu=0)
    job = fleet.submit(kind.job())
    fleet.eventually(lambda: is_true(job.workload, "QuotaReserved"))
    fleet.consistently(lambda: offered_to(fleet) == set())

    nominate(fleet, job, full.name)
    wait_until_refused_by(fleet, job, [full])
    assert offered_to(fleet) == {full.name}

    nominate(fleet, job, free.name)
    fleet.eventually(lambda: job.workload_on(full) is None)
    free.set_quota(cpu=4)
    assert job.wait_running() is free
    assert not dig(workload_history(fleet, job)[-1], "status.nominatedClusterNames")


def waiting_job(fleet):
    for worker in fleet.workers:
        worker.set_quota(cpu=0)
    job = fleet.submit(jobs.job("train"))
    fleet.eventually(lambda: is_true(job.workload, "QuotaReserved"))
    return job


def assert_offered_to(fleet, job, *workers):
    wait_until_refused_by(fleet, job, workers)
    assert sorted(nominated(job)) == [each.name for each in workers]
    assert offered_to(fleet) == {each.name for each in workers}
    assert [job.workload_on(each)["spec"] for each in workers] == [job.workload["spec"]] * len(workers)
    assert not dig(job.workload, "status.clusterName")


@pytest.mark.parametrize(
    "dispatcher",
    [pytest.param(name, marks=pytest.mark.fleet(dispatcher=name)) for name in ("incremental", "example.com/by-hand")],
    ids=["incremental", "external"],
)
def test_admission_clears_the_nominations_and_a_rejection_the_cluster(fleet, dispatcher):
    loser, winner = fleet.workers
    job = waiting_job(fleet)
    if dispatcher != "incremental":
        fleet.consistently(lambda: offered_to(fleet) == set())
        nominate(fleet, job, winner.name)
        assert_offered_to(fleet, job, winner)
        nominate(fleet, job, loser.name, winner.name)
    assert_offered_to(fleet, job, loser, winner)

    winner.set_quota(cpu=1)
    assert job.wait_running() is winner
    assert (nominated(job), job.workload_on(loser)) == ([], None)

    name = job.workload["metadata"]["name"]
    edit_status(fleet, fleet.manager, name, lambda workload: check(workload).update(state="Rejected"))
    fleet.eventually(lambda: not dig(job.workload, "status.clusterName"))
    assert nominated(job) == []


@pytest.mark.fleet(dispatcher="incremental")
def test_the_incremental_dispatcher_finds_the_only_worker_with_room(fleet):
    job = running_on(fleet, fleet.workers[1], jobs.job("train"))
    shown = job.on(fleet.manager)
    assert check(job.workload)["message"] == announcement(fleet, fleet.workers[1])
    assert (shown["status"]["active"], {"startTime", "completionTime"} & {*shown["status"]}) == (1, {"startTime"})

    job.succeed()

    assert is_true(job.wait_finished(), "Complete")
    assert reason(job.workload, "Finished") == "Succeeded"
    job.wait_withdrawn()


def test_a_job_stays_admitted_without_a_cluster_name_as_older_releases_left_it(fleet):
    job = waiting_job(fleet)
    assert_offered_to(fleet, job, *fleet.workers)
    (worker := fleet.workers[0]).set_quota(cpu=1)
    assert job.wait_running() is worker

    name = job.workload["metadata"]["name"]
    blanked = fleet.manager.patch("Workload", name, {"status": {"clusterName": None}}, subresource="status")
    assert not {"clusterName", "nominatedClusterNames"} & {*blanked["status"]}
    nudge(job)

    def is_still_admitted():
        workload = job.workload
        assert (reason(workload, "QuotaReserved"), reason(workload, "Admitted")) == ("QuotaReserved", "Admitted")
        assert (check(workload)["state"], evictions(workload), nominated(job)) == ("Ready", {}, [])
        assert job.is_running_on(worker)

    fleet.consistently(is_still_admitted)


def test_a_waiting_job_is_offered_to_a_worker_that_joins_the_config(fleet):
    def configure(*names):
        fleet.manager.patch("MultiKueueConfig", "workers", {"spec": {"clusters": list(names)}})

    # Only a cluster that is missing makes the manager show that it has read the config.
    for names, shown in ((["worker1", "missing"], "SomeActiveClusters"), (["worker1"], "Active")):
        configure(*names)
        fleet.manager.wait("AdmissionCheck", "multikueue", lambda obj, shown=shown: reason(obj, "Active") == shown)
    job = waiting_job(fleet)
    assert_offered_to(fleet, job, fleet.workers[0])
    fleet.consistently(lambda: nominated(job) == ["worker1"])

    configure("worker1", "worker2")

    assert_offered_to(fleet, job, *fleet.workers)
