"""External frameworks: Kueue's generic adapter dispatches a kind that it has no code for."""

import pytest

from harness import dig, jobs

from ..support import MULTIKUEUE, wait_until_inactive, wait_until_reconnected, wait_until_refused_by
from .journeys import give_room_on, submit_with_no_room, wait_until_succeeded_and_cleared

pytestmark = pytest.mark.fleet(kinds=["ExternalJob"])


@pytest.mark.parametrize("spec", [{}, {"managedBy": MULTIKUEUE}], ids=["defaulted", "written"])
def test_an_external_job_is_copied_to_a_worker_and_its_status_mirrored(fleet, spec):
    job = submit_with_no_room(fleet, jobs.externaljob("render", pods=2, spec=spec))

    give_room_on(fleet, job, worker := fleet.workers[1])

    assert (dig(job.on(fleet.manager), "spec.managedBy"), dig(job.on(worker), "spec.managedBy")) == (MULTIKUEUE, None)
    job.succeed()
    assert wait_until_succeeded_and_cleared(job)[0]["status"]["phase"] == "Succeeded"


@pytest.mark.slow
@pytest.mark.fleet(gc_interval=0.2)
def test_an_external_job_deleted_during_an_outage_is_swept_from_each_worker_as_it_returns(fleet):
    runner, bystander = fleet.workers
    job = submit_with_no_room(fleet, jobs.externaljob("render"))
    wait_until_refused_by(fleet, job, fleet.workers)
    name = job.workload["metadata"]["name"]

    with fleet.link(bystander).cut():
        wait_until_inactive(fleet, bystander)
        runner.set_quota(cpu=1)
        assert job.wait_running() is runner
        with fleet.link(runner).cut():
            wait_until_inactive(fleet, runner)
            job.delete()
            fleet.manager.wait_gone("Workload", name)
            assert job.on(runner)
            assert [bool(job.workload_on(each)) for each in fleet.workers] == [True, True]
        wait_until_reconnected(fleet, runner)
        fleet.eventually(lambda: not job.on(runner) and not job.workload_on(runner))
        assert job.workload_on(bystander)

    wait_until_reconnected(fleet, bystander)
    job.wait_withdrawn()
