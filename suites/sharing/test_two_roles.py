"""A manager or a worker also runs jobs of its own, from a queue that MultiKueue has no part in."""

import pytest

from harness import dig, is_true, jobs

from ..journey import sent_to, wait_until_succeeded
from ..support import (
    CLUSTER_QUEUE,
    MULTIKUEUE,
    QUEUE_LABEL,
    ever_had,
    is_waiting,
    kueue_object,
    only_room_on,
    reason,
    uid,
)

pytestmark = pytest.mark.fleet(kinds=["Job"])


def add_ordinary_queue(cluster):
    groups = cluster.get("ClusterQueue", CLUSTER_QUEUE)["spec"]["resourceGroups"]
    cluster.create(kueue_object("ClusterQueue", "ordinary", spec={"namespaceSelector": {}, "resourceGroups": groups}))
    cluster.create(kueue_object("LocalQueue", "ordinary", spec={"clusterQueue": "ordinary"}))
    cluster.wait("LocalQueue", "ordinary", lambda queue: is_true(queue, "Active"))


@pytest.mark.fleet(pods=True)
def test_a_worker_runs_its_own_job_beside_a_dispatched_one(fleet):
    worker = fleet.workers[0]
    add_ordinary_queue(worker)
    manifest = jobs.job("own")
    manifest["metadata"]["labels"] = {QUEUE_LABEL: "ordinary"}
    worker.create(manifest)
    worker.wait("Job", "own", lambda own: dig(own, "status.ready") == 1)
    [own_workload] = [each["metadata"]["name"] for each in worker.list("Workload")]
    [own_pod] = worker.list("Pod")

    sent = sent_to(fleet, worker, jobs.job("sent"))
    assert sent.wait_running() is worker
    sent.succeed()
    wait_until_succeeded(sent, "Complete")

    assert is_true(worker.get("Workload", own_workload), "Admitted")
    assert worker.get("Job", "own")["status"]["ready"] == 1
    worker.end_pod(own_pod)
    worker.wait("Workload", own_workload, lambda workload: reason(workload, "Finished") == "Succeeded")
    assert is_true(worker.get("Job", "own"), "Complete")
    assert {change.cluster for change in fleet.history.changes("Workload", own_workload)} == {worker.name}


def test_the_manager_runs_a_job_from_an_ordinary_queue_and_dispatches_another(fleet):
    manager, worker = fleet.manager, fleet.workers[0]
    add_ordinary_queue(manager)
    own = fleet.submit(jobs.job("own"), queue="ordinary")
    sent = sent_to(fleet, worker, jobs.job("sent"))

    assert sent.wait_running() is worker
    fleet.eventually(lambda: own.is_running_on(manager))
    assert [dig(job.on(manager), "spec.managedBy") for job in (own, sent)] == [None, MULTIKUEUE]
    assert is_true(own.workload, "Admitted")

    sent.succeed()
    wait_until_succeeded(sent, "Complete")
    assert own.is_running_on(manager)

    own.succeed(on=manager)
    wait_until_succeeded(own, "Complete")
    assert ever_had(fleet, own) == set()
    offers = fleet.history.changes("Workload", own.workload["metadata"]["name"])
    assert {change.cluster for change in offers} == {manager.name}


def test_a_namesake_that_a_worker_had_first_is_there_after_the_dispatch(fleet, bug_that_breaks):
    occupied, chosen = fleet.workers[0], only_room_on(fleet, fleet.workers[1])
    own = occupied.create(jobs.job("train", spec={"suspend": True}))
    fleet.manager.set_quota(cpu=0)  # The manager clears the workers of a job that has no quota.
    job = fleet.submit(jobs.job("train"))
    fleet.eventually(lambda: is_waiting(job.workload))

    fleet.manager.set_quota(cpu=1)

    fleet.eventually(lambda: is_true(job.workload, "Admitted") and job.on(chosen) and not job.workload_on(occupied))
    bug = "the manager deletes a Job that it did not create (#11849)"
    with bug_that_breaks("foreign_objects_untouched", f"Job .*/train on {occupied.name}", bug, releases=["v0.18.1"]):
        assert uid(job.on(occupied)) == uid(own)
