"""Reported bugs in how MultiKueue gets on with a second admission check."""

import pytest

from harness import is_true, jobs

from ..flavours import RAYJOB
from ..releases import UP_TO_V0_19_2
from ..support import ever_had, evictions

pytestmark = pytest.mark.fleet(kinds=["RayJob"], workers=1)


def test_a_job_reaches_no_worker_before_the_managers_other_check_has_passed(fleet, known_bug):
    budget = fleet.manager.add_check("budget")
    job = fleet.submit(jobs.rayjob("train"))
    budget.decide(job, "Pending", "still counting")

    known_bug("it dispatches a job for which another check is pending (#9622)", releases=["v0.17.0"])
    fleet.consistently(lambda: not ever_had(fleet, job), seconds=4 if fleet.kueue_version else None)

    budget.decide(job, "Ready")
    job.wait_running()


@pytest.mark.parametrize("then", ["left-active", "deactivated"])
@pytest.mark.slow
def test_a_rayjob_that_a_check_evicts_during_its_start_gives_its_quota_back(fleet, known_bug, then):
    [worker] = fleet.workers
    budget = fleet.manager.add_check("budget")

    with fleet.stall("startup"):
        job = fleet.submit(jobs.rayjob("train"))
        budget.decide(job, "Ready")
        fleet.eventually(lambda: is_true(job.workload, "Admitted") and RAYJOB.is_starting(job.on(fleet.manager)))
        # The worker is slow: to evict its Workload, or even to deactivate it.
        slow = {"subresource": "status"} if then == "left-active" else {}
        writing = {"client": f"kueue@{worker.name}", "verb": "write", "resource": "Workload", **slow}
        with fleet.stall("teardown"), fleet.inject("hold", **writing) as held:
            budget.decide(job, "Retry")
            fleet.eventually(lambda: evictions(job.workload))
            held.wait_hit()
            if then == "deactivated":
                job.patch_workload({"spec": {"active": False}})
            fleet.consistently(lambda: is_true(job.workload, "Evicted"), seconds=4 if fleet.kueue_version else None)

        # v0.17.0 offers an active Workload again at once, and its next copy shows as stopped.
        releases = UP_TO_V0_19_2 if then == "deactivated" else ["v0.18.1", "v0.19.2"]
        known_bug("the copy goes before it shows as stopped, so the eviction never ends (#15380)", releases=releases)
        fleet.eventually(lambda: not is_true(job.workload, "Admitted"), what="the eviction to end", timeout=10)
