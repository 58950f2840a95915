"""A running job is taken off its worker, from either side."""

from harness import is_true

from ..support import drain, evictions, reason, retries, running_on, uid


def test_deactivation_stops_the_job_and_reactivation_runs_it_anew(fleet, kind):
    job = fleet.submit(kind.job())
    first_copy = uid(job.on(job.wait_running()))

    job.patch_workload({"spec": {"active": False}})

    job.wait_withdrawn()
    fleet.eventually(lambda: not is_true(job.workload, "QuotaReserved"))
    assert reason(job.workload, "Evicted") == "Deactivated"
    assert job.on(fleet.manager)["spec"]["suspend"] is True
    assert kind.is_idle(job.on(fleet.manager))

    job.patch_workload({"spec": {"active": True}})
    assert uid(job.on(job.wait_running())) != first_copy


def test_quota_is_held_until_the_evicted_job_has_stopped(fleet, kind):
    job = fleet.submit(kind.job())
    worker = job.wait_running()

    with fleet.stall("teardown"):
        drain(fleet.manager)
        worker.wait(kind.kind, job.name, lambda copy: copy["spec"].get("suspend"))
        fleet.consistently(
            lambda: is_true(job.workload, "QuotaReserved") and is_true(job.workload_on(worker), "QuotaReserved")
        )

    job.wait_withdrawn()
    fleet.eventually(lambda: all(cluster.reserved() == {} for cluster in fleet.clusters))
    assert evictions(job.workload) == {"ClusterQueueStopped": 1}
    assert "clusterName" not in job.workload["status"]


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
