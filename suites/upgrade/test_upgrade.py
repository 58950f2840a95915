"""From the release of --kueue-previous to the run's Kueue, one cluster at a time, with jobs running."""

import pytest

from harness import dig, jobs

from ..support import ever_had, evictions, running_on, uid

PREVIOUS = {"kueue": "previous"}
pytestmark = [pytest.mark.starts_first, pytest.mark.fleet(manager=PREVIOUS, workers=[PREVIOUS, PREVIOUS])]


@pytest.mark.parametrize("first", ["workers", "manager"])
def test_no_job_is_evicted_doubled_or_lost(fleet, first):
    east, west = fleet.workers
    running = [running_on(fleet, east, jobs.rayjob("ray")), running_on(fleet, east, jobs.jobset("set"))]
    west.set_quota(cpu=100)
    running.append(running_on(fleet, west, jobs.trainjob("train")))
    east.set_quota(cpu=100)
    waiting = fleet.submit(jobs.rayjob("large", requests={"cpu": 200}))
    copies = {job: (worker := job.wait_running(), uid(job.on(worker))) for job in running}
    before = fleet.system

    for cluster in [*fleet.workers, fleet.manager] if first == "workers" else fleet.clusters:
        cluster.controller().upgrade()
        between = fleet.submit(jobs.rayjob(f"after-{cluster.name}"))
        between.succeed()
        assert dig(between.wait_finished(), "status.jobStatus") == "SUCCEEDED"

    assert fleet.system == f"Kueue {fleet.kueue_version}" != before
    for job, (worker, copy) in copies.items():
        assert (job.wait_running(), uid(job.on(worker))) == (worker, copy)
    east.set_quota(cpu=1000)
    for job in [*running, waiting]:
        job.succeed()
        job.wait_finished()
        assert (len(ever_had(fleet, job)), evictions(job.workload)) == (1, {})
