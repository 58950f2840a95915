"""Other admission checks beside MultiKueue's. The test plays their controller."""

import pytest

from harness import is_true, jobs

from ..journey import wait_until_admitted_only_on
from ..support import (
    CLUSTER_QUEUE,
    bare_workload,
    check,
    ever_had,
    ever_shown,
    evicting_from_the_manager,
    evictions,
    is_waiting,
    reason,
    shown,
    wait_for_the_next_second,
    wait_until_refused_by,
)


@pytest.fixture
def budget(fleet):
    return fleet.manager.add_check("budget")


@pytest.fixture
def job(fleet, kind, budget):
    submitted = fleet.submit(kind.job())
    fleet.eventually(lambda: is_true(submitted.workload, "QuotaReserved"))
    return submitted


def test_nothing_is_dispatched_until_the_other_check_is_ready(fleet, job, budget):
    fleet.consistently(lambda: not any(job.workload_on(worker) for worker in fleet.workers))

    budget.decide(job, "Ready")

    job.wait_running()
    assert shown(job.workload, "Admitted") == "True Admitted: The workload is admitted"


def test_a_retry_from_the_other_check_takes_the_job_off_its_worker(fleet, job, budget):
    budget.decide(job, "Ready")
    worker = job.wait_running()

    with evicting_from_the_manager(fleet, job, worker):
        budget.decide(job, "Retry")

    job.wait_withdrawn()
    assert evictions(job.workload) == {"AdmissionCheck": 1}
    reset = check(job.workload, "budget")
    assert (reset["state"], reset["retryCount"]) == ("Pending", 1)
    assert reset["message"] == "Reset to Pending after eviction. Previously: Retry"
    assert "retryCount" not in check(job.workload)
    assert "decided by the test" in ever_shown(fleet, "Evicted")[0]

    budget.decide(job, "Retry")

    fleet.eventually(lambda: evictions(job.workload) == {"AdmissionCheck": 2})
    assert check(job.workload, "budget")["retryCount"] == 2
    requeued = [each.partition(":")[0] for each in ever_shown(fleet, "Requeued")]
    assert requeued[:2] == ["False AdmissionCheck", "True BackoffFinished"]


def test_a_rejection_by_the_other_check_deactivates_the_job(fleet, job, budget):
    budget.decide(job, "Rejected")

    fleet.eventually(lambda: reason(job.workload, "Evicted") == "DeactivatedDueToAdmissionCheck")
    assert job.workload["spec"]["active"] is False
    assert "The workload is deactivated due to " in shown(job.workload, "Evicted")
    assert "decided by the test" in shown(job.workload, "Evicted")
    assert not is_true(job.workload, "DeactivationTarget")
    assert ever_had(fleet, job) == set()


def test_a_worker_that_has_only_reserved_quota_does_not_win(fleet, kind):
    checks = [worker.add_check("budget") for worker in fleet.workers]
    job = fleet.submit(kind.job())
    fleet.eventually(lambda: all(is_true(job.workload_on(worker), "QuotaReserved") for worker in fleet.workers))
    fleet.consistently(lambda: ever_had(fleet, job) == set())
    assert fleet.history.changes("Workload", type="DELETED") == []

    checks[1].decide(job, "Ready")

    wait_until_admitted_only_on(fleet, job, fleet.workers[1])
    assert job.wait_running() is fleet.workers[1]


def test_a_new_check_holds_up_a_waiting_job_and_not_a_running_one(fleet):
    running = fleet.submit(jobs.job("running"))
    running.wait_running()
    waiting = fleet.submit(jobs.job("waiting", requests={"cpu": 2000}))
    wait_until_refused_by(fleet, waiting, fleet.workers)

    fleet.manager.add_check("budget")

    added = fleet.eventually(lambda: check(waiting.workload, "budget"))
    assert (added["state"], added["message"]) == ("Pending", "")
    assert added["lastTransitionTime"]
    if fleet.kueue_version:
        pytest.skip("Kueue adds the check to admitted Workloads too, and leaves its offers standing")
    waiting.wait_withdrawn()
    assert not check(running.workload, "budget")


def test_a_check_that_is_taken_off_the_queue_holds_nothing_up(fleet):
    worker = fleet.workers[0]
    worker.add_check("budget")
    worker.create(bare_workload("held", queueName="user-queue"))
    worker.wait("Workload", "held", lambda workload: is_true(workload, "QuotaReserved") and check(workload, "budget"))

    worker.patch("ClusterQueue", CLUSTER_QUEUE, {"spec": {"admissionChecksStrategy": None}})

    admitted = worker.wait("Workload", "held", lambda workload: is_true(workload, "Admitted"))
    assert "admissionChecks" not in admitted["status"]


def test_a_retry_sends_a_job_to_the_back_of_the_queue(fleet, budget):
    fleet.manager.set_quota(cpu=1)
    first = fleet.submit(jobs.job("first"))
    fleet.eventually(lambda: is_true(first.workload, "QuotaReserved"))
    second = fleet.submit(jobs.job("second"))
    fleet.manager.set_quota(cpu=0)
    wait_for_the_next_second(fleet, second.workload)

    budget.decide(first, "Retry")
    fleet.eventually(lambda: is_waiting(first.workload) and is_true(first.workload, "Requeued"))
    fleet.manager.set_quota(cpu=1)

    fleet.eventually(lambda: is_true(second.workload, "QuotaReserved"))
