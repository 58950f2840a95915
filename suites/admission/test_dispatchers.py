"""Which workers are offered a job."""

import pytest

from harness import ConflictError, dig, is_true

from ..support import KUEUE, nominated, wait_until_refused_by, workload_history


def offered_to(fleet):
    return {change.cluster for change in fleet.history.changes("Workload")} - {fleet.manager.name}


def nominate(fleet, job, *names):
    """By server-side apply as Kueue's own field manager, or Kueue could not clear the list again."""

    def applied():
        workload = job.workload
        del workload["metadata"]["managedFields"]
        workload["status"]["nominatedClusterNames"] = list(names)
        path = f"/apis/{KUEUE}/v1beta2/namespaces/{job.namespace}/workloads/{workload['metadata']['name']}/status"
        query = {"fieldManager": "kueue-admission", "force": "true"}
        try:
            return fleet.manager.call("PATCH", path, workload, query=query, content_type="application/apply-patch+yaml")
        except ConflictError:
            return None

    fleet.eventually(applied, what=f"{', '.join(names)} to be nominated")


@pytest.mark.fleet(dispatcher="incremental", incremental_step=1)
def test_the_incremental_dispatcher_starts_with_the_first_worker_of_the_config(fleet, kind):
    first = fleet.workers[0]
    first.set_quota(cpu=0)
    job = fleet.submit(kind.job())

    wait_until_refused_by(fleet, job, [first])
    fleet.consistently(lambda: offered_to(fleet) == {first.name})
    assert nominated(job) == [first.name]

    first.set_quota(cpu=4)
    assert job.wait_running() is first


@pytest.mark.fleet(dispatcher="example.com/by-hand")
def test_an_external_dispatcher_alone_chooses_the_workers(fleet, kind):
    full, free = fleet.workers
    for worker in fleet.workers:
        worker.set_quota(cpu=0)
    job = fleet.submit(kind.job())
    fleet.eventually(lambda: is_true(job.workload, "QuotaReserved"))
    fleet.consistently(lambda: offered_to(fleet) == set())

    nominate(fleet, job, full.name)
    wait_until_refused_by(fleet, job, [full])
    assert offered_to(fleet) == {full.name}

    nominate(fleet, job, free.name)
    fleet.eventually(lambda: job.workload_on(full) is None)
    free.set_quota(cpu=4)
    assert job.wait_running() is free
    assert not dig(workload_history(fleet, job)[-1], "status.nominatedClusterNames")
