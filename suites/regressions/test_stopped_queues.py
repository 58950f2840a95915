"""A job that is submitted while its queue is stopped."""

import pytest

from harness import is_true, jobs


@pytest.mark.fleet(kinds=["Job"], workers=1)
def test_a_job_that_is_submitted_to_a_held_local_queue_runs_once_that_is_resumed(fleet, known_bug):
    manager, [queue] = fleet.manager, [each["metadata"]["name"] for each in fleet.manager.list("LocalQueue")]
    manager.patch("LocalQueue", queue, {"spec": {"stopPolicy": "Hold"}})
    manager.wait("LocalQueue", queue, lambda each: not is_true(each, "Active"))
    job = fleet.submit(jobs.job("train"))
    fleet.eventually(lambda: job.workload)

    manager.patch("LocalQueue", queue, {"spec": {"stopPolicy": "None"}})

    known_bug("its webhook does not know a stopped queue, and sets no managedBy", releases=["v0.18.1", "v0.19.2"])
    fleet.eventually(lambda: job.is_running_on(fleet.workers[0]), timeout=8)
