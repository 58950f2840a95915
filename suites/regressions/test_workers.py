"""Reported bugs in which a job stays with a worker that cannot run it."""

import pytest

from harness import dig, is_true, jobs

from ..flavours import ray_state
from ..kinds.journeys import submit_with_no_room
from ..releases import BEFORE_V0_19
from ..support import dead_address, evictions, reason, retries, uid, wait_until_refused_by


@pytest.mark.fleet(kinds=["RayJob"], workers=1, worker_lost_timeout=2)
def test_a_job_is_taken_from_a_worker_whose_kubeconfig_now_leads_nowhere(fleet, known_bug):
    manager, [worker] = fleet.manager, fleet.workers
    job = fleet.submit(jobs.rayjob("train"))
    job.wait_running()
    working = manager.worker_kubeconfig(worker)

    def shown():
        return {reason(each.object, "Active") for each in fleet.history.changes("MultiKueueCluster", worker.name)}

    with dead_address() as nowhere:
        manager.set_worker_kubeconfig(worker, server=nowhere)
        fleet.eventually(lambda: "ClientConnectionFailed" in shown())

        known_bug("it still counts the worker as connected (#13188)", releases=BEFORE_V0_19)
        fleet.eventually(lambda: evictions(job.workload), what="the worker to be given up", timeout=12)
        assert "lost" in retries(fleet, job)[0]
        manager.set_worker_kubeconfig(worker, working)


@pytest.mark.fleet(kinds=["RayJob"])
@pytest.mark.slow
def test_a_job_runs_elsewhere_if_the_first_worker_to_admit_it_has_a_namesake(fleet, known_bug, bug_that_breaks):
    occupied, vacant = fleet.workers
    job = submit_with_no_room(fleet, jobs.rayjob("train"))
    wait_until_refused_by(fleet, job, fleet.workers)
    namesake = occupied.create(jobs.rayjob("train", spec={"suspend": True}))
    occupied.wait("RayJob", "train", lambda own: ray_state(own) == "Suspended")
    occupied.set_quota(cpu=4)
    fleet.eventually(lambda: job.workload_on(vacant) or is_true(job.workload_on(occupied), "Admitted"))
    fleet.consistently(lambda: job.on(vacant) is None, seconds=3 if fleet.kueue_version else None)

    vacant.set_quota(cpu=4)

    known_bug("it keeps to a worker that cannot take the copy (#12404)", releases=["v0.19.2"])
    mistaken = "it takes the namesake for the copy (#11849)"
    with bug_that_breaks("mirrors_only_real_statuses", "no worker had", mistaken, releases=BEFORE_V0_19):
        fleet.eventually(lambda: job.is_running_on(vacant), what="the other worker to run the job", timeout=10)
    assert job.wait_running() is vacant
    assert uid(job.on(occupied)) == uid(namesake)


@pytest.mark.fleet(kinds=["Job"], workers=1)
@pytest.mark.slow
def test_a_spoilt_copy_is_replaced_though_the_first_attempts_to_remove_it_fail(fleet, known_bug):
    [worker] = fleet.workers
    # With no operator the job never shows as active, so its eviction need not wait for the worker.
    operators = worker.controller("operators")
    operators.kill()
    job = fleet.submit(jobs.job("train", pods=3))
    fleet.eventually(lambda: is_true(job.workload, "Admitted") and dig(job.on(worker), "spec.suspend") is False)
    spoilt = uid(job.workload_on(worker))

    with fleet.link(worker).inject("answer", code=500, verb="delete") as refusing:
        job.patch({"spec": {"parallelism": 2}}, on=worker)
        fleet.eventually(lambda: reason(job.workload_on(worker), "Finished") == "OutOfSync")
        known_bug("it finishes the manager's Workload instead (#13046)", releases=BEFORE_V0_19)
        refusing.wait_hit()
        fleet.eventually(lambda: evictions(job.workload) and not is_true(job.workload, "Evicted"), timeout=10)
    operators.start()

    known_bug("the finished Workload stays on the worker, and blocks the next (#14736)", releases=["v0.19.2"])
    fleet.eventually(lambda: uid(job.workload_on(worker)) != spoilt, what="the old Workload to go", timeout=10)
    assert job.wait_running() is worker
