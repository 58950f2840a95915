"""The manager cannot reach a worker."""

import time

import pytest

from harness import is_true

from ..support import (
    ever_had,
    evictions,
    only_room_on,
    reason,
    retries,
    running_on,
    uid,
    wait_until_inactive,
    wait_until_reconnected,
)


def wait_for_check(fleet, expected):
    fleet.manager.wait("AdmissionCheck", "multikueue", lambda check: reason(check, "Active") == expected)


def test_new_jobs_go_to_the_worker_that_can_be_reached(fleet, kind):
    lost, reachable = fleet.workers

    with fleet.link(lost).cut():
        assert wait_until_inactive(fleet, lost) == "ClientConnectionFailed"
        wait_for_check(fleet, "SomeActiveClusters")
        job = fleet.submit(kind.job())

        assert job.wait_running() is reachable
        assert fleet.history.changes("Workload", cluster=lost.name) == []


def test_with_no_worker_in_reach_a_job_waits_and_then_goes(fleet, kind):
    with fleet.inject("cut", client="kueue@manager", cluster="worker*"):
        wait_for_check(fleet, "NoUsableClusters")
        fleet.manager.wait("ClusterQueue", "cluster-queue", lambda queue: not is_true(queue, "Active"))
        job = fleet.submit(kind.job())
        fleet.eventually(lambda: reason(job.workload, "QuotaReserved") == "Inadmissible")

    wait_until_reconnected(fleet, fleet.workers[0])
    assert job.wait_running() in fleet.workers


def test_what_happened_during_a_short_outage_is_mirrored_after_it(fleet, kind):
    worker = only_room_on(fleet, fleet.workers[0])
    worker.set_quota(cpu=8)
    good, bad = fleet.submit(kind.job("good")), fleet.submit(kind.job("bad"))
    assert good.wait_running() is bad.wait_running() is worker

    with fleet.link(worker).cut():
        wait_until_inactive(fleet, worker)
        good.succeed()
        bad.fail()
        worker.wait(kind.kind, good.name, kind.has_succeeded)
        for job in (good, bad):
            fleet.eventually(lambda job=job: is_true(job.workload_on(worker), "Finished"))
            assert job.is_running_on(fleet.manager)

    wait_until_reconnected(fleet, worker)
    assert kind.has_succeeded(good.wait_finished())
    assert kind.has_failed(bad.wait_finished())
    assert [reason(job.workload, "Finished") for job in (good, bad)] == ["Succeeded", "Failed"]
    assert evictions(good.workload) == evictions(bad.workload) == {}
    assert ever_had(fleet, good) == ever_had(fleet, bad) == {worker.name}


@pytest.mark.fleet(gc_interval=0.5)
def test_a_job_deleted_during_an_outage_is_removed_after_it(fleet, kind):
    job = fleet.submit(kind.job())
    worker = job.wait_running()
    name = job.workload["metadata"]["name"]

    with fleet.link(worker).cut():
        wait_until_inactive(fleet, worker)
        job.delete()
        fleet.manager.wait_gone("Workload", name)
        assert job.is_running_on(worker)

    wait_until_reconnected(fleet, worker)
    job.wait_withdrawn()


@pytest.mark.fleet(worker_lost_timeout=1)
@pytest.mark.slow
def test_a_running_job_moves_once_its_worker_has_been_lost_for_long_enough(fleet, kind):
    lost, other = fleet.workers
    job = running_on(fleet, lost, kind.job())
    other.set_quota(cpu=4)

    before_the_cut = time.monotonic()
    with fleet.link(lost).cut():
        fleet.eventually(lambda: retries(fleet, job))
        # That release counts from the admission.
        assert time.monotonic() - before_the_cut >= 1 or fleet.kueue_version == "v0.18.1"
        why = "Reserving remote lost" if fleet.kueue_version == "v0.18.1" else "Admitting remote lost"
        assert why in retries(fleet, job)[0]
        fleet.eventually(lambda: job.is_running_on(other))
        job.succeed()

        assert kind.has_succeeded(job.wait_finished())
        assert job.workload["status"]["clusterName"] == other.name


@pytest.mark.parametrize("action", ["end-watch", "expire-watch", "reset"])
def test_mirroring_survives_a_broken_watch(fleet, kind, action):
    job = fleet.submit(kind.job())
    worker = job.wait_running()
    copy = uid(job.on(worker))

    with fleet.link(worker).inject(action, verb="watch") as fault:
        fault.wait_hit()
    job.succeed()

    assert kind.has_succeeded(job.wait_finished())
    assert evictions(job.workload) == {}
    assert {uid(each.object) for each in fleet.history.changes(kind.kind, cluster=worker.name)} == {copy}
