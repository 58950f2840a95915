"""Other admission checks beside MultiKueue's. The test plays their controller."""

import pytest

from harness import ConflictError, is_true, set_condition

from ..support import CLUSTER_QUEUE, check, ever_had, evictions, kueue_object, reason, wait_until_observed


def add_check(cluster):
    made = cluster.create(kueue_object("AdmissionCheck", "budget", spec={"controllerName": "example.com/budget"}))
    set_condition(made, "Active", True, "Active", "ready")
    cluster.patch("AdmissionCheck", "budget", {"status": made["status"]}, subresource="status")
    checks = cluster.get("ClusterQueue", CLUSTER_QUEUE)["spec"].get("admissionChecksStrategy", {})
    strategy = {"admissionChecks": [*checks.get("admissionChecks", []), {"name": "budget"}]}
    wait_until_observed(
        cluster, cluster.patch("ClusterQueue", CLUSTER_QUEUE, {"spec": {"admissionChecksStrategy": strategy}})
    )


def decide(fleet, job, cluster, state):
    def written():
        workload = job.workload_on(cluster)
        assert is_true(workload, "QuotaReserved")
        assert check(workload, "budget")
        check(workload, "budget").update(state=state, message="decided by the test")
        try:
            return cluster.update_status(workload)
        except ConflictError:
            return None

    fleet.eventually(written, what=f"the budget check on {cluster.name} to be set to {state}")


@pytest.fixture
def job(fleet, kind):
    add_check(fleet.manager)
    submitted = fleet.submit(kind.job())
    fleet.eventually(lambda: is_true(submitted.workload, "QuotaReserved"))
    return submitted


def test_nothing_is_dispatched_until_the_other_check_is_ready(fleet, job):
    fleet.consistently(lambda: not any(job.workload_on(worker) for worker in fleet.workers))

    decide(fleet, job, fleet.manager, "Ready")

    job.wait_running()
    assert is_true(job.workload, "Admitted")


def test_a_retry_from_the_other_check_takes_the_job_off_its_worker(fleet, job):
    decide(fleet, job, fleet.manager, "Ready")
    job.wait_running()

    decide(fleet, job, fleet.manager, "Retry")

    job.wait_withdrawn()
    assert evictions(job.workload) == {"AdmissionCheck": 1}
    assert check(job.workload, "budget")["state"] == "Pending"


def test_a_rejection_by_the_other_check_deactivates_the_job(fleet, job):
    decide(fleet, job, fleet.manager, "Rejected")

    fleet.eventually(lambda: reason(job.workload, "Evicted") == "DeactivatedDueToAdmissionCheck")
    assert job.workload["spec"]["active"] is False
    assert ever_had(fleet, job) == set()


def test_a_worker_that_has_only_reserved_quota_does_not_win(fleet, kind):
    for worker in fleet.workers:
        add_check(worker)
    job = fleet.submit(kind.job())
    fleet.eventually(lambda: all(is_true(job.workload_on(worker), "QuotaReserved") for worker in fleet.workers))
    fleet.consistently(lambda: ever_had(fleet, job) == set())

    decide(fleet, job, fleet.workers[1], "Ready")

    assert job.wait_running() is fleet.workers[1]
