"""What is left when a job is over."""

import pytest

from harness import is_true, jobs

from ..journey import offered_everywhere
from ..support import (
    assert_every_write_changed_something,
    check,
    edit_status,
    is_waiting,
    only_room_on,
    wait_until_refused_by,
)


def test_remote_objects_are_removed_after_the_finish(fleet, kind):
    fleet.require("controller-manager")
    job = fleet.submit(kind.job())
    worker = job.wait_running()

    job.succeed()
    job.wait_withdrawn()

    fleet.eventually(lambda: not any(worker.list(child) for child in kind.children))
    assert kind.has_succeeded(job.on(fleet.manager))
    assert job.workload["status"]["clusterName"] == worker.name
    assert_every_write_changed_something(fleet, kind.kind)


@pytest.mark.fleet(gc_interval=0)
def test_deleting_a_running_job_on_the_manager_removes_it_everywhere(fleet, kind):
    job = fleet.submit(kind.job())
    worker = job.wait_running()
    name = job.workload["metadata"]["name"]

    job.delete()

    job.wait_withdrawn()
    fleet.manager.wait_gone("Workload", name)
    fleet.eventually(lambda: not any(worker.list(child) for child in kind.children))
    fleet.eventually(lambda: all(cluster.reserved() == {} for cluster in fleet.clusters))


def test_deleting_a_waiting_job_withdraws_its_offers(fleet, kind):
    for worker in fleet.workers:
        worker.set_quota(cpu=0)
    job = fleet.submit(kind.job())
    wait_until_refused_by(fleet, job, fleet.workers)

    job.delete()

    fleet.eventually(lambda: not any(cluster.list("Workload") for cluster in fleet.clusters))


@pytest.mark.fleet(kinds=["Job"], gc_interval=0)
def test_rejecting_multikueues_pending_check_withdraws_every_offer(fleet):
    job = offered_everywhere(fleet, jobs.job("train"))
    assert check(job.workload)["state"] == "Pending"

    name = job.workload["metadata"]["name"]
    edit_status(fleet, fleet.manager, name, lambda workload: check(workload).update(state="Rejected"))

    fleet.eventually(lambda: not is_true(job.workload, "QuotaReserved"))
    job.wait_withdrawn()


def test_quota_comes_back_and_the_next_job_gets_it(fleet, kind):
    worker = only_room_on(fleet, fleet.workers[0])
    for cluster in (fleet.manager, worker):
        cluster.set_quota(cpu=4)
    first = fleet.submit(kind.job("first"))
    first.wait_running()
    second = fleet.submit(kind.job("second"))
    fleet.eventually(lambda: is_waiting(second.workload))
    fleet.eventually(lambda: [cluster.reserved().get("cpu") for cluster in fleet.clusters] == ["4", "4", None])

    first.fail()

    assert second.wait_running() is worker
    second.succeed()
    fleet.eventually(lambda: all(cluster.reserved() == {} for cluster in fleet.clusters))


def test_a_name_can_be_used_again(fleet):
    first = fleet.submit(jobs.rayjob("train"))
    first.wait_running()
    old_workload = first.workload["metadata"]["name"]
    first.delete()
    first.wait_withdrawn()

    second = fleet.submit(jobs.rayjob("train"))

    second.succeed()
    assert second.wait_finished()["status"]["jobStatus"] == "SUCCEEDED"
    assert second.workload["metadata"]["name"] != old_workload
