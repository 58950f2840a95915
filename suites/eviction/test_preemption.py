"""Priority decides who waits, and who makes way."""

import pytest

from harness import condition, dig, is_true, set_condition

from ..journey import wait_until_admitted_only_on
from ..support import (
    CLUSTER_QUEUE,
    KUEUE,
    QUEUE_LABEL,
    assert_every_write_changed_something,
    bare_workload,
    edit_status,
    ever_shown,
    evicting_from_the_manager,
    evictions,
    is_waiting,
    only_room_on,
    retries,
    running_on,
    uid,
    wait_for_the_next_second,
    wait_until_observed,
    wait_until_refused_by,
)
from .priorities import batch_job, set_priority

pytestmark = pytest.mark.usefixtures("priorities")


def test_a_job_preempted_on_its_worker_runs_again_afterwards(fleet, kind):
    worker = fleet.workers[0]
    worker.set_quota(cpu=4)
    low = running_on(fleet, worker, kind.job("low", priority="low"))

    high = fleet.submit(kind.job("high", priority="high"))

    assert high.wait_running() is worker
    # The evicted copy shows as waiting for room before the manager has heard of it, so that is no sign.
    assert 'evicted on worker cluster: "worker1"' in fleet.eventually(lambda: retries(fleet, low))[0]
    fleet.manager.wait(kind.kind, low.name, lambda job: job["spec"].get("suspend") is True)
    wait_until_refused_by(fleet, low, fleet.workers)
    assert is_true(low.workload, "QuotaReserved")
    assert not is_true(low.workload, "Admitted")
    assert kind.is_idle(low.on(fleet.manager))
    wait_until_admitted_only_on(fleet, high, worker)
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
    wait_until_admitted_only_on(fleet, low, second)
    first.wait_gone(kind.kind, "low")
    first.wait(kind.kind, "local", lambda job: not job["spec"].get("suspend"))


def test_a_job_preempted_on_the_manager_is_stopped_on_its_worker(fleet, kind):
    fleet.manager.set_quota(cpu=4)
    low = fleet.submit(kind.job("low", priority="low"))
    worker = low.wait_running()

    with evicting_from_the_manager(fleet, low, worker):
        high = fleet.submit(kind.job("high", priority="high"))

    high.wait_running()
    low.wait_withdrawn()
    assert evictions(low.workload) == {"Preempted": 1}
    assert ever_shown(fleet, "Preempted")[0].startswith("True InClusterQueue: Preempted to accommodate")
    assert ever_shown(fleet, "Requeued")[0].startswith("True Preempted: ")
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
    offer = uid(job.workload_on(worker))

    set_priority(job, "high")

    fleet.eventually(lambda: dig(job.workload_on(worker), "spec.priority") == 9)
    worker.set_quota(cpu=4)
    job.wait_running()

    set_priority(job, "low")

    fleet.eventually(lambda: dig(job.workload_on(worker), "spec.priority") == 1)
    assert dig(job.workload_on(worker), "spec.priorityClassRef.name") == "low"
    assert uid(job.workload_on(worker)) == offer
    assert_every_write_changed_something(fleet)


def test_a_priority_class_that_is_taken_off_an_offer_is_put_back(fleet):
    job = fleet.submit(batch_job("train", "low", cpu=2000))
    wait_until_refused_by(fleet, job, fleet.workers)
    worker = fleet.workers[0]

    edited = job.patch_workload({"spec": {"priority": 5, "priorityClassRef": None}}, on=worker)

    assert "priorityClassRef" not in edited["spec"]
    fleet.eventually(lambda: dig(job.workload_on(worker), "spec.priorityClassRef.name") == "low")


def test_a_job_that_is_already_leaving_makes_way_before_any_other(fleet):
    fleet.manager.set_quota(cpu=2)
    leaving, staying = (fleet.submit(batch_job(name, "low")) for name in ("leaving", "staying"))
    worker = leaving.wait_running()
    staying.wait_running()

    with fleet.stall("teardown"):
        name = leaving.workload["metadata"]["name"]
        with evicting_from_the_manager(fleet, leaving, worker):
            edit_status(fleet, fleet.manager, name, lambda it: set_condition(it, "Evicted", True, "Preempted"))
        high = fleet.submit(batch_job("high", "high"))
        fleet.eventually(lambda: condition(high.workload, "QuotaReserved"))
        assert is_true(leaving.workload, "QuotaReserved")

    high.wait_running()
    assert evictions(staying.workload) == {}


def queue_up(worker, name, *, cpu, priority, until):
    reference = {"group": KUEUE, "kind": "WorkloadPriorityClass", "name": "low"}
    worker.create(bare_workload(name, cpu, queueName="user-queue", priority=priority, priorityClassRef=reference))
    return worker.wait("Workload", name, until)


def is_admitted(workload):
    return is_true(workload, "Admitted")


def preempted(worker):
    return {each["metadata"]["name"] for each in worker.list("Workload") if evictions(each)}


def test_only_as_many_make_way_as_must_and_the_latest_first(fleet):
    worker = fleet.workers[0]
    worker.set_quota(cpu=5)
    for name, cpu, priority in (("too-small", 1, 1), ("early", 2, 2), ("late", 2, 2)):
        queue_up(worker, name, cpu=cpu, priority=priority, until=is_admitted)
    long_ago = {"lastTransitionTime": "2020-01-01T00:00:00Z"}
    edit_status(fleet, worker, "early", lambda workload: condition(workload, "QuotaReserved").update(long_ago))

    queue_up(worker, "urgent", cpu=2, priority=3, until=lambda workload: condition(workload, "QuotaReserved"))

    assert preempted(worker) == {"late"}


def test_the_queues_policy_says_who_may_be_preempted(fleet):
    def allow(policy):
        preemption = policy and {"withinClusterQueue": policy}
        wait_until_observed(worker, worker.patch("ClusterQueue", CLUSTER_QUEUE, {"spec": {"preemption": preemption}}))

    worker = fleet.workers[0]
    worker.set_quota(cpu=1)
    wait_for_the_next_second(fleet, queue_up(worker, "older", cpu=2, priority=1, until=is_waiting))
    queue_up(worker, "newer", cpu=1, priority=1, until=is_admitted)
    worker.set_quota(cpu=2)
    fleet.consistently(lambda: not preempted(worker))

    allow("LowerOrNewerEqualPriority")
    fleet.eventually(lambda: preempted(worker) == {"newer"})
    worker.delete("Workload", "newer")
    worker.wait("Workload", "older", is_admitted)

    allow(None)
    queue_up(worker, "higher", cpu=1, priority=2, until=is_waiting)
    assert not preempted(worker)
