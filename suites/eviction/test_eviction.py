"""A running job is taken off its worker, from either side."""

from harness import is_true, jobs

from ..support import (
    assert_every_write_changed_something,
    check,
    drain,
    ever_shown,
    evict_by_draining,
    evicting_from_the_manager,
    evictions,
    nominated,
    reason,
    retries,
    running_on,
    shown,
    uid,
    wait_until_refused_by,
)


def test_deactivation_stops_the_job_and_reactivation_runs_it_anew(fleet, kind):
    job = fleet.submit(kind.job())
    first_copy = uid(job.on(job.wait_running()))

    job.patch_workload({"spec": {"active": False}})

    job.wait_withdrawn()
    fleet.eventually(lambda: not is_true(job.workload, "QuotaReserved"))
    assert shown(job.workload, "Evicted") == "True Deactivated: The workload is deactivated"
    assert shown(job.workload, "Admitted").startswith("False NoReservation")
    assert "no reservation" in shown(job.workload, "Admitted")
    assert reason(job.workload, "QuotaReserved") in ("Pending", "Inadmissible")
    assert "admission" not in job.workload["status"]
    assert job.on(fleet.manager)["spec"]["suspend"] is True
    assert kind.is_idle(job.on(fleet.manager))

    job.patch_workload({"spec": {"active": True}})
    assert uid(job.on(job.wait_running())) != first_copy
    assert shown(job.workload, "Requeued").startswith("True Reactivated: The workload")


def test_quota_is_held_until_the_evicted_job_has_stopped(fleet, kind):
    job = fleet.submit(kind.job())
    worker = job.wait_running()

    with fleet.stall("teardown"):
        evict_by_draining(fleet, job, worker)
        worker.wait(kind.kind, job.name, lambda copy: copy["spec"].get("suspend"))
        fleet.consistently(
            lambda: is_true(job.workload, "QuotaReserved") and is_true(job.workload_on(worker), "QuotaReserved")
        )

    job.wait_withdrawn()
    fleet.eventually(lambda: all(cluster.reserved() == {} for cluster in fleet.clusters))
    assert evictions(job.workload) == {"ClusterQueueStopped": 1}
    assert "clusterName" not in job.workload["status"]
    assert shown(job.workload, "Requeued") == "False ClusterQueueStopped: The ClusterQueue is stopped"
    assert ever_shown(fleet, "Evicted", worker) == [
        "True DeactivatedDueToEvictedOnManagerCluster: "
        "The workload is deactivated due to Evicted on manager: The ClusterQueue is stopped"
    ]
    assert_every_write_changed_something(fleet, kind.kind)

    drain(fleet.manager, "None")
    fleet.eventually(lambda: reason(job.workload, "Requeued") == "ClusterQueueRestarted")


def test_deactivating_a_waiting_job_withdraws_its_offers(fleet):
    job = fleet.submit(jobs.job("train", requests={"cpu": 2000}))
    wait_until_refused_by(fleet, job, fleet.workers)

    job.patch_workload({"spec": {"active": False}})

    # Until the eviction, the manager may take the offers away only to make them again, as edited.
    fleet.eventually(lambda: not is_true(job.workload, "QuotaReserved"))
    job.wait_withdrawn()
    assert (nominated(job), check(job.workload)["message"]) == ([], "")


def test_draining_a_local_queue_evicts_its_job_until_it_is_resumed(fleet):
    job = fleet.submit(jobs.job("train"))
    worker = job.wait_running()

    with evicting_from_the_manager(fleet, job, worker):
        fleet.manager.patch("LocalQueue", "user-queue", {"spec": {"stopPolicy": "HoldAndDrain"}})
    fleet.eventually(lambda: reason(job.workload, "Requeued") == "LocalQueueStopped")

    fleet.manager.patch("LocalQueue", "user-queue", {"spec": {"stopPolicy": "None"}})
    fleet.eventually(lambda: reason(job.workload, "Requeued") == "LocalQueueRestarted")


def test_a_job_that_ends_before_its_eviction_reaches_it_keeps_its_result(fleet):
    job = fleet.submit(jobs.job("train"))
    worker = job.wait_running()

    with fleet.link(worker).inject("hold", verb="write", resource="Workload", subresource="status") as held:
        drain(fleet.manager)
        held.wait_hit()
        job.succeed(on=worker)
        fleet.eventually(lambda: is_true(job.workload_on(worker), "Finished"))

    assert is_true(job.wait_finished(), "Complete")


def test_draining_a_worker_moves_its_job_to_another(fleet, kind):
    first, second = fleet.workers
    job = running_on(fleet, first, kind.job())
    second.set_quota(cpu=4)

    drain(first)

    fleet.eventually(lambda: job.is_running_on(second))
    assert job.wait_running() is second
    assert 'evicted on worker cluster: "worker1"' in retries(fleet, job)[0]
    job.succeed()
    assert kind.has_succeeded(job.wait_finished())
    job.wait_withdrawn()


def test_holding_a_workers_queue_leaves_its_running_job_alone(fleet, kind):
    first, second = fleet.workers
    job = running_on(fleet, first, kind.job("before"))
    second.set_quota(cpu=4)

    drain(first, "Hold")
    first.wait("ClusterQueue", "cluster-queue", lambda queue: reason(queue, "Active") == "Stopped")

    assert fleet.submit(kind.job("after")).wait_running() is second
    assert job.wait_running() is first
    assert evictions(job.workload) == {}


def test_a_copy_deleted_on_its_worker_is_dispatched_again(fleet, kind, known_bug):
    fleet.require("controller-manager")
    job = fleet.submit(kind.job())
    worker = job.wait_running()
    deleted = uid(job.on(worker))

    # The garbage collector gets to the Workload first. The other order is a test in suites/regressions.
    with fleet.inject("hold-events", client=f"kueue@{worker.name}", resource=kind.kind) as held:
        worker.delete(kind.kind, job.name)
        held.wait_hit()
        known_bug("a deleted copy counts as a lost worker, and waits out that timeout", releases=["v0.18.1"])
        fleet.eventually(lambda: retries(fleet, job))

    fleet.eventually(
        lambda: [each for each in fleet.workers if uid(job.on(each)) not in (None, deleted) and job.is_running_on(each)]
    )
    job.succeed()
    assert kind.has_succeeded(job.wait_finished())
