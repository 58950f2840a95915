"""Someone edits or deletes a job, its Workload or a copy while it is being dispatched."""

import pytest

from harness import dig, is_true, jobs, set_condition

from ..support import (
    drain,
    edit_status,
    ever_had,
    ever_shown,
    evictions,
    is_waiting,
    kueue_object,
    only_room_on,
    pod_sets,
    reason,
    retries,
    running_on,
    shown,
    uid,
    wait_until_refused_by,
)

KEPT = {"metadata": {"finalizers": ["example.com/kept"]}}
LET_GO = {"metadata": {"finalizers": None}}


def wait_until_run_anew(fleet, job, worker, old_copy):
    fleet.eventually(lambda: uid(job.on(worker)) not in (None, old_copy) and job.is_running_on(worker))
    assert job.wait_running() is worker


def test_a_job_whose_remote_workload_is_deleted_is_dispatched_again(fleet, known_bug):
    worker = fleet.workers[0]
    job = running_on(fleet, worker, jobs.job("train"))
    copy = uid(job.on(worker))

    worker.delete("Workload", job.workload["metadata"]["name"])

    known_bug("a deleted copy counts as a lost worker, and waits out that timeout", releases=["v0.18.1"])
    assert "no longer exists" in fleet.eventually(lambda: retries(fleet, job))[0]
    wait_until_run_anew(fleet, job, worker, copy)


@pytest.mark.slow
def test_a_running_copy_that_is_edited_is_replaced(fleet, known_bug):
    worker = fleet.workers[0]
    job = running_on(fleet, worker, jobs.job("train", pods=2))
    copy = uid(job.on(worker))

    job.patch({"spec": {"parallelism": 1}}, on=worker)

    known_bug("a Workload that is out of sync is not retried (#13046)", releases=["v0.18.1"])
    assert "out of sync" in fleet.eventually(lambda: retries(fleet, job))[0]
    assert ever_shown(fleet, "Finished", worker) == [
        "True OutOfSync: The prebuilt workload is out of sync with its user job"
    ]
    known_bug("it mirrors no more of that copy, so the eviction never ends", releases=["v0.19.2"])
    wait_until_run_anew(fleet, job, worker, copy)


def test_quota_is_held_until_a_copy_that_is_being_deleted_has_gone(fleet):
    if fleet.kueue_version:
        pytest.skip("has the bug of test_a_copy_whose_workload_outlives_it_is_run_again")
    worker = fleet.workers[0]
    job = running_on(fleet, worker, jobs.job("train"))
    copy = uid(job.patch(KEPT, on=worker))

    worker.delete("Job", job.name)

    fleet.eventually(lambda: job.workload_on(worker) is None)
    fleet.consistently(lambda: is_true(job.workload, "Evicted") and is_true(job.workload, "QuotaReserved"))
    job.patch(LET_GO, on=worker)
    wait_until_run_anew(fleet, job, worker, copy)


@pytest.mark.parametrize("change", ["edited", "deleted", "finished", "evicted"])
def test_an_offer_that_is_spoilt_as_it_is_admitted_is_not_taken(fleet, change):
    if fleet.kueue_version:
        pytest.skip("Kueue takes no second look at an admitted offer, so there is no such request to hold")
    worker = only_room_on(fleet, fleet.workers[0])

    with fleet.link(worker).inject("hold", verb="get", resource="Workload") as held:
        job = fleet.submit(jobs.job("train"))
        held.wait_hit()
        name = job.workload["metadata"]["name"]
        worker.set_quota(cpu=0)
        if change == "edited":
            job.patch_workload({"spec": {"queueName": "other"}}, on=worker)
        elif change == "finished":
            edit_status(fleet, worker, name, lambda offer: set_condition(offer, "Finished", True, "OutOfSync"))
        elif change == "evicted":
            # With no controller there, the offer stays admitted.
            worker.controller().kill()
            edit_status(fleet, worker, name, lambda offer: set_condition(offer, "Evicted", True, "Preempted"))
        else:
            job.patch_workload(KEPT, on=worker)
            worker.delete("Workload", name)
    fleet.consistently(lambda: not is_true(job.workload, "Admitted"))
    if change == "deleted":
        job.patch_workload(LET_GO, on=worker)
    elif change == "evicted":
        worker.controller().start()

    wait_until_refused_by(fleet, job, [worker])
    assert (ever_had(fleet, job), evictions(job.workload)) == (set(), {})


def test_an_eviction_ends_though_the_copy_has_gone_and_left_its_workload(fleet):
    if fleet.kueue_version:
        pytest.skip("Kueue's webhook lets no Workload be orphaned while Kueue is down")
    fleet.require("controller-manager")
    worker = fleet.workers[0]
    job = running_on(fleet, worker, jobs.job("train"))
    for cluster in (fleet.manager, worker):
        cluster.controller().kill()
    worker.call("DELETE", worker.resource("Job").path(job.namespace, job.name), {"propagationPolicy": "Orphan"})
    worker.wait_gone("Job", job.name)
    name = job.workload["metadata"]["name"]
    edit_status(fleet, fleet.manager, name, lambda workload: set_condition(workload, "Evicted", True, "Preempted"))
    worker.controller().start()
    drain(fleet.manager)

    fleet.manager.controller().start()

    fleet.eventually(lambda: not is_true(job.workload, "QuotaReserved"))
    job.wait_withdrawn()


def test_a_job_that_is_being_deleted_is_withdrawn_at_once(fleet):
    running, done = (fleet.submit(jobs.job(name)) for name in ("running", "done"))
    done.succeed()
    done.wait_finished()
    running.wait_running()

    for job in (done, running):
        job.patch(KEPT)
        job.delete()

    running.wait_withdrawn()
    assert shown(running.workload, "Finished") == "True OwnerNotFound: The workload's owner no longer exists"
    assert reason(done.workload, "Finished") == "Succeeded"


def test_a_job_whose_workload_is_deleted_is_stopped_and_loses_its_placement(fleet):
    fleet.manager.apply(kueue_object("ResourceFlavor", "default-flavor", spec={"nodeLabels": {"pool": "a"}}))
    job = fleet.submit(jobs.job("train"))
    job.wait_running()
    name, old = job.workload["metadata"]["name"], uid(job.workload)
    assert dig(job.on(fleet.manager), "spec.template.spec.nodeSelector") == {"pool": "a"}

    fleet.manager.delete("Workload", name)

    fleet.eventually(lambda: uid(job.workload_on(fleet.manager)) != old)
    stopped = job.on(fleet.manager)["spec"]
    assert (stopped["suspend"], dig(stopped, "template.spec.nodeSelector")) == (True, None)
    job.wait_withdrawn()


def test_an_edited_job_keeps_its_workload_only_while_that_has_no_quota(fleet):
    fleet.manager.set_quota(cpu=0)
    job = fleet.submit(jobs.job("train", pods=3, requests={"cpu": 2000}))
    name = job.workload["metadata"]["name"]
    first = uid(fleet.manager.wait("Workload", name, is_waiting))

    job.patch({"spec": {"parallelism": 2}})
    fleet.eventually(lambda: pod_sets(job.workload) == {"main": 2})
    assert uid(job.workload) == first

    fleet.manager.set_quota(cpu=4000)
    wait_until_refused_by(fleet, job, fleet.workers)
    job.patch({"spec": {"parallelism": 1}})
    for worker in fleet.workers:
        worker.wait("Workload", name, lambda offer: pod_sets(offer) == {"main": 1})
    assert uid(job.workload) != first
