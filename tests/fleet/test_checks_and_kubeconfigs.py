"""Playing an admission check, and changing how the manager reaches a worker."""

import pytest

from harness import InputError, WaitTimeoutError, is_true, jobs
from suites.support import bare_workload, check, dead_address, wait_until_inactive, wait_until_reconnected

pytestmark = pytest.mark.fleet(kinds=["Job"], workers=1)


def test_an_answer_is_written_again_after_a_conflict(fleet):
    [worker] = fleet.workers
    budget, approval = fleet.manager.add_check("budget"), worker.add_check("approval")
    job = fleet.submit(jobs.job("train"))

    with fleet.inject("answer", code=409, client="test", resource="Workload", subresource="status", times=2):
        stored = budget.decide(job, "Ready", "paid for")
    approval.decide(job, "Ready")

    assert (check(stored, "budget")["state"], check(stored, "budget")["message"]) == ("Ready", "paid for")
    assert job.wait_running() is worker


def test_an_answer_waits_for_quota(fleet):
    [worker] = fleet.workers
    budget = worker.add_check("budget", flavors=["default-flavor"])
    worker.set_quota(cpu=0)
    workload = worker.create(bare_workload("held", queueName="user-queue"))

    with pytest.raises(WaitTimeoutError, match="has no quota"):
        budget.decide(workload, "Ready", timeout=0)
    worker.set_quota(cpu=1)
    budget.decide(workload, "Ready")

    worker.wait("Workload", "held", lambda workload: is_true(workload, "Admitted"))


def test_a_worker_is_repointed_and_put_back(fleet):
    manager, [worker] = fleet.manager, fleet.workers
    before = manager.worker_kubeconfig(worker)

    with dead_address() as address:
        manager.set_worker_kubeconfig(worker, server=address)
        assert wait_until_inactive(fleet, worker) == "ClientConnectionFailed"
        after = manager.worker_kubeconfig(worker.name)
        manager.set_worker_kubeconfig(worker, before)
        wait_until_reconnected(fleet, worker)

    assert (after["clusters"][0]["cluster"]["server"], after["users"]) == (address, before["users"])


def test_mistakes_are_named(fleet):
    manager, [worker] = fleet.manager, fleet.workers
    budget = manager.add_check("budget")
    manager.set_worker_kubeconfig(worker, "{")
    mistakes = {
        "already; choose another name": lambda: manager.add_check("multikueue"),
        "did you mean 'default-flavor'": lambda: manager.add_check("other", flavors=["default-flavour"]),
        "is no list": lambda: manager.add_check("other", flavors="default-flavor"),
        "did you mean 'Rejected'": lambda: budget.decide(bare_workload("any"), "Reject"),
        "is no job": lambda: budget.decide(jobs.job("train"), "Ready"),
        "MultiKueueCluster manager on worker1: is not there": lambda: worker.worker_kubeconfig(manager),
        "holds no kubeconfig": lambda: manager.worker_kubeconfig(worker),
        "give either": lambda: manager.set_worker_kubeconfig(worker),
        "give a dict": lambda: manager.set_worker_kubeconfig(worker, worker.kubeconfig),
    }

    for message, mistake in mistakes.items():
        with pytest.raises(InputError, match=message):
            mistake()
