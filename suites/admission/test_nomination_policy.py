"""The admission policy that Kueue's release has, for a dispatcher that writes under a field manager of its own."""

import pytest

from harness import dig, is_true, jobs

from ..support import nominated, wait_until_refused_by

pytestmark = [
    pytest.mark.needs_kueue("admission policy that clears nominations"),
    pytest.mark.fleet(dispatcher="example.com/by-hand", kinds=["Job"]),
]
BOTH = ["worker1", "worker2"]
EVICTED = {
    "type": "Evicted",
    "status": "True",
    "reason": "AdmissionCheck",
    "message": "by the test",
    "lastTransitionTime": "2025-01-01T00:00:00Z",
}
CHOOSING = {"op": "add", "path": "/status/clusterName", "value": "worker1"}
EVICTING = {"op": "add", "path": "/status/conditions/-", "value": EVICTED}
COUNTING = {"op": "add", "path": "/status/requeueState", "value": {"count": 1}}


@pytest.fixture
def fleet_with_policy(request):
    """Marked only now, so that a download that fails stops these tests, and not the collection of all."""
    request.applymarker(pytest.mark.fleet(nomination_policy=True))
    return request.getfixturevalue("fleet")


@pytest.fixture
def job(fleet_with_policy):
    """It waits on both workers, which another field manager than Kueue's has nominated."""
    fleet = fleet_with_policy
    for worker in fleet.workers:
        worker.set_quota(cpu=0)
    job = fleet.submit(jobs.job("train"))
    fleet.eventually(lambda: is_true(job.workload, "QuotaReserved"))
    workloads, name = fleet.manager.resource("Workload"), job.workload["metadata"]["name"]
    fleet.manager.call(
        "PATCH",
        workloads.path(job.namespace, name, "status"),
        {"apiVersion": workloads.api_version, "kind": "Workload", "status": {"nominatedClusterNames": BOTH}},
        query={"fieldManager": "by-hand", "force": "true"},
        content_type="application/apply-patch+yaml",
    )
    wait_until_refused_by(fleet, job, fleet.workers)
    assert nominated(job) == BOTH
    return job


@pytest.mark.parametrize(
    ("patch", "left"),
    [([CHOOSING], []), ([EVICTING], []), ([CHOOSING, EVICTING], []), ([COUNTING], BOTH)],
    ids=["choice", "eviction", "both", "neither"],
)
def test_only_a_choice_or_an_eviction_clears_foreign_nominations(fleet_with_policy, job, patch, left):
    stored = fleet_with_policy.manager.patch("Workload", job.workload["metadata"]["name"], patch, subresource="status")

    assert dig(stored, "status.nominatedClusterNames", []) == left
    job.delete()  # Kueue never withdraws the other offers for a choice that it did not make.


def test_a_job_with_foreign_nominations_is_admitted(fleet_with_policy, job):
    (worker := fleet_with_policy.workers[1]).set_quota(cpu=1)

    assert job.wait_running() is worker
    assert nominated(job) == []
