"""The manager gives up on a worker that has been lost for too long.

No operator runs, since Kueue holds the quota for as long as the last status that it has mirrored shows pods.
"""

import time

import pytest

from harness import is_true, jobs

from ..journey import sent_to, wait_until_admitted_only_on, wait_until_given_up
from ..support import check, wait_until_reconnected

pytestmark = pytest.mark.fleet(kinds=["Job", "JobSet"], operators=False, gc_interval=0)


@pytest.mark.fleet(worker_lost_timeout=1)
def test_a_lost_workers_job_gives_its_quota_back_and_is_removed_when_the_worker_returns(fleet):
    lost = fleet.workers[1]
    job = sent_to(fleet, lost, jobs.jobset("train", jobs={"leader": 1, "workers": 3}))
    fleet.manager.set_quota(cpu=0)  # Or it would be reserved again at once.

    with fleet.link(lost).cut():
        wait_until_given_up(fleet, job)
        fleet.eventually(lambda: fleet.manager.reserved() == {})
        assert is_true(job.workload_on(lost), "Admitted")

    wait_until_reconnected(fleet, lost)
    job.wait_withdrawn()


GRACE = 3


@pytest.mark.slow
@pytest.mark.starts_first
@pytest.mark.fleet(worker_lost_timeout=GRACE)
def test_a_manager_that_starts_during_an_outage_waits_the_whole_grace_period_and_then_retries(fleet, known_bug):
    lost = fleet.workers[1]
    running = [sent_to(fleet, lost, jobs.job("first")), fleet.submit(jobs.job("second"))]
    wait_until_admitted_only_on(fleet, running[1], lost)
    fleet.manager.set_quota(cpu=0)
    fleet.manager.controller().kill()

    with fleet.link(lost).cut():
        # Now both the admissions and the outage are older than the grace period.
        fleet.consistently(lambda: all(job.on(lost) for job in running), seconds=GRACE)
        restarted = time.monotonic()
        fleet.manager.controller().start()
        for job in running:
            wait_until_given_up(fleet, job)

    wait_until_reconnected(fleet, lost)
    for job in running:
        job.wait_withdrawn()
    # From when it first looked for its workers, so that a slow start cannot stand in for the wait.
    looks = fleet.history.requests(client="kueue@manager", resource="MultiKueueCluster")
    first_look = min(each.time for each in looks if each.time > restarted)
    changes = fleet.history.changes("Workload", cluster="manager")
    first_retry = min(each.time for each in changes if check(each.object).get("state") == "Retry")
    known_bug("the timeout runs from admission, not from the outage (#12999)", releases=["v0.18.1"])
    assert first_retry - first_look >= GRACE
