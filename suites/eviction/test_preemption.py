"""Priority decides who waits, and who makes way."""

import pytest

from harness import dig, is_true

from ..support import (
    KUEUE,
    QUEUE_LABEL,
    evictions,
    is_waiting,
    kueue_object,
    only_room_on,
    retries,
    running_on,
    wait_until_refused_by,
)


@pytest.fixture(autouse=True)
def priorities(fleet):
    fleet.apply(kueue_object("WorkloadPriorityClass", name, value=value) for name, value in (("low", 1), ("high", 9)))


def test_a_job_preempted_on_its_worker_runs_again_afterwards(fleet, kind):
    worker = fleet.workers[0]
    worker.set_quota(cpu=4)
    low = running_on(fleet, worker, kind.job("low", priority="low"))

    high = fleet.submit(kind.job("high", priority="high"))

    assert high.wait_running() is worker
    # The evicted copy shows as waiting for room before the manager has heard of it, so that is no sign.
    assert 'evicted on worker cluster: "worker1"' in fleet.eventually(lambda: retries(fleet, low))[0]
    fleet.manager.wait(kind.kind, low.name, lambda job: job["spec"].get("suspend") is True)
    wait_until_refused_by(fleet, low, [worker])
    high.succeed()
    assert low.wait_running() is worker
    assert evictions(low.workload) == {"AdmissionCheck": 1}


def test_a_job_preempted_by_a_workers_own_job_moves_to_another_worker(fleet, kind):
    first, second = fleet.workers
    first.set_quota(cpu=4)
    low = running_on(fleet, first, kind.job("low", priority="low"))
    second.set_quota(cpu=4)
    local = kind.job("local", priority="high")
    local["metadata"]["labels"][QUEUE_LABEL] = "user-queue"

    first.create(local)

    fleet.eventually(lambda: low.is_running_on(second))
    assert low.wait_running() is second
    first.wait_gone(kind.kind, "low")
    first.wait(kind.kind, "local", lambda job: not job["spec"].get("suspend"))


def test_a_job_preempted_on_the_manager_is_stopped_on_its_worker(fleet, kind):
    fleet.manager.set_quota(cpu=4)
    low = fleet.submit(kind.job("low", priority="low"))
    low.wait_running()

    high = fleet.submit(kind.job("high", priority="high"))

    high.wait_running()
    low.wait_withdrawn()
    assert evictions(low.workload) == {"Preempted": 1}
    assert kind.is_idle(low.on(fleet.manager))
    high.succeed()
    low.succeed()
    assert kind.has_succeeded(low.wait_finished())


def test_equal_priority_does_not_preempt(fleet, kind):
    fleet.manager.set_quota(cpu=4)
    first = fleet.submit(kind.job("first", priority="high"))
    first.wait_running()

    second = fleet.submit(kind.job("second", priority="high"))

    fleet.eventually(lambda: is_waiting(second.workload))
    fleet.consistently(lambda: not is_true(first.workload, "Evicted"))
    assert evictions(first.workload) == {}


def test_the_higher_priority_gets_the_room_though_it_came_later(fleet, kind):
    fleet.manager.set_quota(cpu=0)
    low, high = (fleet.submit(kind.job(name, priority=name)) for name in ("low", "high"))
    fleet.eventually(lambda: is_waiting(low.workload) and is_waiting(high.workload))

    fleet.manager.set_quota(cpu=4)

    high.wait_running()
    assert is_waiting(low.workload)
    assert evictions(low.workload) == {}


def test_a_changed_priority_reaches_the_worker(fleet, kind):
    worker = only_room_on(fleet, fleet.workers[0])
    worker.set_quota(cpu=0)
    job = fleet.submit(kind.job(priority="low"))
    wait_until_refused_by(fleet, job, [worker])

    job.patch({"metadata": {"labels": {f"{KUEUE}/priority-class": "high"}}})

    fleet.eventually(lambda: dig(job.workload_on(worker), "spec.priority") == 9)
