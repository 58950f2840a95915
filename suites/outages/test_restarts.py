"""A controller loses its memory, and carries on from what is stored."""

import pytest

from ..support import ever_had, evictions, uid


def test_a_running_job_is_not_disturbed_by_restarts(fleet, kind):
    job = fleet.submit(kind.job())
    worker = job.wait_running()
    copy = uid(job.on(worker))

    fleet.manager.controller().restart()
    worker.controller().restart()
    job.succeed()

    assert kind.has_succeeded(job.wait_finished())
    assert evictions(job.workload) == {}
    assert {uid(each.object) for each in fleet.history.changes(kind.kind, cluster=worker.name)} == {copy}


def test_a_finish_that_the_manager_missed_is_mirrored_when_it_is_back(fleet, kind):
    job = fleet.submit(kind.job())
    worker = job.wait_running()

    fleet.manager.controller().kill()
    job.fail()
    worker.wait(kind.kind, job.name, kind.has_failed)
    fleet.manager.controller().start()

    assert kind.has_failed(job.wait_finished())
    job.wait_withdrawn()


@pytest.mark.parametrize("copied", ["workload", "job"])
@pytest.mark.parametrize("action", ["crash", "drop-response"])
def test_a_job_runs_once_though_the_manager_never_hears_that_it_made_a_copy(fleet, kind, action, copied):
    if action == "crash" and fleet.kueue_version in ("v0.18.1", "v0.19.2"):
        pytest.skip("may hit by chance the bug of test_a_worker_that_admits_a_job_during_an_outage_gets_it")
    resource = kind.kind if copied == "job" else "Workload"
    fleet.inject(action, client="kueue@manager", cluster="worker*", verb="create", resource=resource, times=1)

    job = fleet.submit(kind.job())
    job.succeed()

    assert kind.has_succeeded(job.wait_finished())
    assert len(ever_had(fleet, job)) == 1
    assert evictions(job.workload) == {}
