"""A worker lets go of a job that it had admitted, and the manager starts over."""

import pytest

from harness import is_true, jobs

from ..journey import (
    evict_on_its_worker,
    give_up_as_out_of_sync,
    sent_to,
    wait_until_admitted_only_on,
    wait_until_offered_everywhere,
)
from ..support import check, ever_shown, retries

pytestmark = pytest.mark.fleet(kinds=["Job"])


def test_a_job_evicted_on_its_worker_is_offered_to_every_worker_anew(fleet):
    worker = fleet.workers[0]
    job = sent_to(fleet, worker, jobs.job("train"))
    job.wait_running()

    evict_on_its_worker(fleet, job, worker)

    fleet.eventually(lambda: is_true(job.workload, "Requeued"))
    reset = check(job.workload)
    assert (reset["state"], reset["message"]) == ("Pending", "Reset to Pending after eviction. Previously: Retry")
    assert "clusterName" not in job.workload["status"]
    job.wait_withdrawn()

    fleet.manager.set_quota(cpu=1)
    wait_until_offered_everywhere(fleet, job)
    worker.set_quota(cpu=1)
    wait_until_admitted_only_on(fleet, job, worker)


# A copy that has started is test_a_running_copy_that_is_edited_is_replaced.
@pytest.mark.fleet(operators=False)
def test_a_job_that_its_worker_finds_out_of_sync_is_dispatched_again_and_not_finished(fleet, known_bug):
    first, second = fleet.workers
    job = sent_to(fleet, first, jobs.job("train"))

    give_up_as_out_of_sync(fleet, job, first)

    fleet.eventually(lambda: retries(fleet, job) or is_true(job.workload, "Finished"))
    known_bug("a Workload that is out of sync is not retried (#13046)", releases=["v0.18.1"])
    assert not is_true(job.workload, "Finished")
    assert 'on worker cluster "worker1" is out of sync with its user job' in retries(fleet, job)[0]
    job.wait_withdrawn()
    for cluster in (fleet.manager, second):
        cluster.set_quota(cpu=1)
    wait_until_admitted_only_on(fleet, job, second)
    assert ever_shown(fleet, "Finished") == []
