"""What a worker still has when it comes back is removed."""

from contextlib import ExitStack

import pytest

from harness import is_true, jobs

from ..journey import offered_everywhere
from ..support import shown, wait_until_inactive, wait_until_reconnected

pytestmark = pytest.mark.fleet(kinds=["Job"])


@pytest.mark.fleet(gc_interval=0)
def test_an_offer_on_a_lost_worker_goes_when_it_returns_after_the_job_has_finished_elsewhere(fleet):
    lost, other = fleet.workers
    job = offered_everywhere(fleet, jobs.job("train"))

    with fleet.link(lost).cut():
        assert wait_until_inactive(fleet, lost) == "ClientConnectionFailed"
        other.set_quota(cpu=1)
        job.succeed()
        assert is_true(job.wait_finished(), "Complete")
        fleet.eventually(lambda: job.workload_on(other) is None)
        assert job.workload_on(lost)

    wait_until_reconnected(fleet, lost)
    assert shown(fleet.manager.get("MultiKueueCluster", lost.name), "Active") == "True Active: Connected"
    job.wait_withdrawn()


@pytest.mark.slow
@pytest.mark.fleet(gc_interval=0.5)
def test_the_offer_and_the_copy_of_a_deleted_job_go_as_each_worker_returns(fleet):
    chosen, passed_over = fleet.workers
    job = offered_everywhere(fleet, jobs.job("train"))
    name = job.workload["metadata"]["name"]

    with ExitStack() as first_outage:
        first_outage.enter_context(fleet.link(passed_over).cut())
        wait_until_inactive(fleet, passed_over)
        chosen.set_quota(cpu=1)
        assert job.wait_running() is chosen
        with fleet.link(chosen).cut():
            wait_until_inactive(fleet, chosen)
            job.delete()
            fleet.manager.wait_gone("Workload", name)
            assert job.workload_on(passed_over)

            first_outage.close()
            wait_until_reconnected(fleet, passed_over)
            passed_over.wait_gone("Workload", name)
            assert job.is_running_on(chosen)
            assert job.workload_on(chosen)

    wait_until_reconnected(fleet, chosen)
    job.wait_withdrawn()
