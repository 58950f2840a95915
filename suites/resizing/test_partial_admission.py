"""A Job that would rather run with fewer pods than wait."""

import pytest

from harness import dig, is_true, jobs

from ..releases import UP_TO_V0_19_2
from ..support import wait_until_refused_by

pytestmark = [pytest.mark.needs_kueue("partial admission"), pytest.mark.fleet(kinds=["Job"], workers=1)]


def test_a_job_runs_with_as_many_pods_as_its_worker_has_room_for(fleet):
    fleet.workers[0].set_quota(cpu=2)

    job = fleet.submit(jobs.job("train", pods=4, min_pods=1))

    worker = job.wait_running()
    assert job.is_running_on(fleet.manager)
    assert [dig(job.on(each), "status.active") for each in fleet.clusters] == [2, 2]
    fleet.eventually(lambda: worker.reserved() == {"cpu": "2"})
    job.succeed()
    assert is_true(job.wait_finished(), "Complete")


def test_a_job_that_the_manager_admits_in_part_runs_no_more_pods_than_that(fleet, known_bug):
    fleet.manager.set_quota(cpu=2)

    job = fleet.submit(jobs.job("train", pods=4, min_pods=1))

    worker = job.wait_running()
    fleet.eventually(lambda: fleet.manager.reserved() == {"cpu": "2"})
    known_bug("the worker is offered the whole job, and runs it", releases=UP_TO_V0_19_2)
    assert job.on(worker)["status"]["active"] == 2


def test_a_job_waits_while_there_is_no_room_for_its_fewest_pods(fleet):
    fleet.workers[0].set_quota(cpu=2)

    job = fleet.submit(jobs.job("train", pods=4, min_pods=3))

    wait_until_refused_by(fleet, job, fleet.workers)
    assert not is_true(job.workload, "Admitted")
