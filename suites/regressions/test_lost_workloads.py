"""A job that loses its Workload while it runs. In one cluster Kueue stops it, and queues it again."""

import pytest

from harness import jobs

from ..support import uid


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
