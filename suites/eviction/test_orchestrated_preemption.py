"""The manager lets one worker at a time preempt for a job."""

import pytest

from harness import dig, is_true, jobs

from ..support import ever_shown, evictions, is_waiting, running_on, wait_until_refused_by
from .priorities import batch_job

pytestmark = [
    pytest.mark.needs_kueue("orchestrated preemption"),
    pytest.mark.fleet(kinds=["Job"], feature_gates={"MultiKueueOrchestratedPreemption": True}),
]


def test_a_preemption_gate_on_the_manager_stays_there_and_holds_up_no_worker(fleet):
    fleet.manager.set_quota(cpu=0)
    job = fleet.submit(jobs.job("train"))
    fleet.eventually(lambda: is_waiting(job.workload))
    job.patch_workload({"spec": {"preemptionGates": [{"name": "ours"}]}})

    fleet.manager.set_quota(cpu=1)

    assert is_true(job.workload_on(job.wait_running()), "Admitted")
    assert job.workload["spec"]["preemptionGates"] == [{"name": "ours"}]
    offers = fleet.history.changes("Workload", cluster="worker*")
    assert "ours" not in {gate["name"] for each in offers for gate in dig(each.object, "spec.preemptionGates", [])}


@pytest.mark.usefixtures("priorities")
def test_of_two_workers_that_could_make_room_only_one_preempts(fleet):
    lows = {}
    for worker in fleet.workers:
        worker.set_quota(cpu=1)
        lows[worker.name] = running_on(fleet, worker, batch_job(f"on-{worker.name}", "low"))
    for worker in fleet.workers:
        worker.set_quota(cpu=1)

    high = fleet.submit(batch_job("high", "high"))

    chosen = high.wait_running()
    [other] = [worker for worker in fleet.workers if worker is not chosen]
    victim, spared = lows[chosen.name], lows[other.name]
    fleet.eventually(lambda: high.workload_on(other) is None)
    fleet.consistently(lambda: all(is_true(spared.workload_on(each), "Admitted") for each in (fleet.manager, other)))
    assert ever_shown(fleet, "Evicted", other) == []
    assert evictions(spared.workload) == {}
    wait_until_refused_by(fleet, victim, fleet.workers)
    assert is_true(victim.workload, "QuotaReserved")
    assert not is_true(victim.workload, "Admitted")
