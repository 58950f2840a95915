"""The manager preempts a job that runs on a worker, and where the more urgent one then goes."""

import pytest

from harness import dig, is_true

from ..journey import wait_until_admitted_only_on
from ..support import evicting_from_the_manager, is_waiting, only_room_on, running_on, uid, workload_history
from .priorities import batch_job, set_priority

pytestmark = [pytest.mark.fleet(kinds=["Job"]), pytest.mark.usefixtures("priorities")]


def wait_until_preempted(fleet, job):
    fleet.eventually(lambda: is_waiting(job.workload))
    assert is_true(job.workload, "Evicted")
    assert is_true(job.workload, "Preempted")
    status = job.on(fleet.manager)["status"]
    assert (status.get("active", 0), status.get("ready", 0)) == (0, 0)
    job.wait_withdrawn()


@pytest.mark.parametrize("index", [0, 1], ids=["same-worker", "other-worker"])
def test_an_urgent_job_starts_where_it_fits_once_the_preempted_one_has_stopped(fleet, index):
    first, fitting = fleet.workers[0], fleet.workers[index]
    fleet.manager.set_quota(cpu=1)
    low = running_on(fleet, first, batch_job("low", "low"))
    wait_until_admitted_only_on(fleet, low, first)
    only_room_on(fleet, fitting).set_quota(cpu=1)

    with fleet.stall("teardown"):
        with evicting_from_the_manager(fleet, low, first):
            high = fleet.submit(batch_job("high", "high"))
        fleet.eventually(lambda: all(low.on(cluster)["spec"]["suspend"] for cluster in (fleet.manager, first)))
        assert low.on(fleet.manager)["status"]["active"] == 1
        assert not is_true(high.workload, "QuotaReserved")

    wait_until_preempted(fleet, low)
    wait_until_admitted_only_on(fleet, high, fitting)
    assert high.wait_running() is fitting


def test_demoting_a_running_job_lets_a_waiting_one_preempt_it(fleet):
    first, second = fleet.workers
    fleet.manager.set_quota(cpu=1)
    demoted = running_on(fleet, first, batch_job("demoted", "high"))
    only_room_on(fleet, second).set_quota(cpu=1)
    waiting = fleet.submit(batch_job("waiting", "high"))
    fleet.eventually(lambda: is_waiting(waiting.workload))
    assert not any(waiting.workload_on(worker) for worker in fleet.workers)
    assert not is_true(demoted.workload, "Evicted")

    with evicting_from_the_manager(fleet, demoted, first):
        set_priority(demoted, "low")

    wait_until_preempted(fleet, demoted)
    wait_until_admitted_only_on(fleet, waiting, second)


@pytest.mark.fleet(pods=True, workers=1)
def test_a_demoted_job_stays_demoted_on_its_worker_when_a_pod_fails(fleet):
    job = fleet.submit(batch_job("train", "high", backoffLimit=2))
    worker = job.wait_running()
    remote = uid(job.workload_on(worker))
    set_priority(job, "low")
    fleet.eventually(lambda: job.workload["spec"]["priority"] == job.workload_on(worker)["spec"]["priority"] == 1)

    # The worker looks at its copy again, which still has the old label.
    worker.end_pod(job.pods()[0], exit_code=1)

    fleet.manager.wait("Job", job.name, lambda shown: dig(shown, "status.failed") == 1)
    fleet.consistently(lambda: job.workload_on(worker)["spec"]["priority"] == 1)
    # The manager would put it right again, so every version counts.
    priorities = [each["spec"]["priority"] for each in workload_history(fleet, job, worker)]
    assert priorities == sorted(priorities, reverse=True)
    assert uid(job.workload_on(worker)) == remote
    wait_until_admitted_only_on(fleet, job, worker)
