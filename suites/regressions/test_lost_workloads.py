"""A job that loses its Workload or its copy while it runs. In one cluster Kueue stops it, and queues it again."""

import pytest

from harness import is_true, jobs

from ..support import retries, uid, wait_until_inactive, wait_until_reconnected


def delete_the_workload(fleet, job):
    fleet.manager.delete("Workload", job.workload["metadata"]["name"])


def resize_the_job(_, job):
    job.patch({"spec": {"parallelism": 1}})


@pytest.mark.fleet(kinds=["Job"], workers=1)
@pytest.mark.parametrize("deed", [delete_the_workload, resize_the_job])
def test_it_is_queued_and_dispatched_again(fleet, known_bug, deed):
    job = fleet.submit(jobs.job("train", pods=2))
    job.wait_running()
    first = uid(job.workload)

    deed(fleet, job)

    known_bug("the job shows as active for ever, so it gets no Workload", releases=["v0.18.1", "v0.19.2"])
    fleet.eventually(lambda: job.workload and uid(job.workload) != first, what="another Workload", timeout=8)
    fleet.assert_progress()


@pytest.mark.fleet(kinds=["JobSet"], workers=1)
def test_its_quota_comes_back_if_its_copy_has_gone_and_no_worker_has_room(fleet, known_bug):
    fleet.require("controller-manager")
    job = fleet.submit(jobs.jobset("train"))
    worker = job.wait_running()
    worker.set_quota(cpu=0)

    # The garbage collector gets to the Workload first, as in suites/eviction.
    with fleet.inject("hold-events", client=worker.controller(), resource="JobSet") as held:
        worker.delete("JobSet", job.name)
        held.wait_hit()
        known_bug("a deleted copy counts as a lost worker, and waits out that timeout", releases=["v0.18.1"])
        fleet.eventually(lambda: retries(fleet, job), timeout=8)

    known_bug("the job shows as active for ever, so its eviction never ends (#15380)", releases=["v0.19.2"])
    fleet.eventually(lambda: not is_true(job.workload, "Admitted"), what="the eviction to end", timeout=8)


@pytest.mark.slow
@pytest.mark.fleet(kinds=["JobSet"], workers=1)
def test_its_result_counts_if_only_its_finished_workload_has_gone(fleet, known_bug):
    job = fleet.submit(jobs.jobset("train"))
    worker = job.wait_running()
    name = job.workload["metadata"]["name"]

    with fleet.link(worker).cut():
        wait_until_inactive(fleet, worker)
        job.succeed()
        worker.wait("Workload", name, lambda workload: is_true(workload, "Finished"))
        worker.delete("Workload", name)  # As the worker's `objectRetentionPolicies.workloads.afterFinished` does.
        worker.wait_gone("Workload", name)
    wait_until_reconnected(fleet, worker)

    known_bug("a deleted copy counts as a lost worker, and waits out that timeout", releases=["v0.18.1"])
    fleet.manager.wait("JobSet", job.name, lambda ours: is_true(ours, "Completed"), timeout=8)
