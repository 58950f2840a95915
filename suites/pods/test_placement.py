"""A job's pods are on one worker, and on the nodes of its flavor."""

import pytest

from harness import dig

from .shapes import node_labels, use_flavors

POOL = "example.com/pool"
TAINT = {"key": "example.com/reserved", "value": "true", "effect": "NoSchedule"}
POOLS = [
    {"count": 3, "labels": {POOL: "spot"}},
    {"count": 1, "labels": {POOL: "reserved"}, "taints": [TAINT], "capacity": {"cpu": 4}},
]


@pytest.mark.fleet(pods=True)
def test_the_pods_are_on_one_worker_and_never_on_the_manager(fleet, shape):
    job = shape.submit(fleet)
    worker = job.wait_dispatched()
    shape.wait_for_pods(fleet, job, worker)

    job.succeed()
    job.wait_finished()

    hosts = {each.cluster for each in fleet.history.changes("Pod")}
    assert fleet.manager.name not in hosts, f"{job} runs on the manager too"
    assert hosts == {worker.name}
    fleet.eventually(lambda: not job.pods(), what="the finished job's pods to be removed")


@pytest.mark.fleet(workers=[{"nodes": POOLS}])
def test_the_pods_land_on_the_nodes_of_the_workers_flavor(fleet, shape, bug_that_breaks):
    [worker] = fleet.workers
    use_flavors(fleet.manager, hub=(8, {"nodeLabels": {"example.com/only-on": "manager"}}))
    reserved = {"nodeLabels": {POOL: "reserved"}, "tolerations": [TAINT]}
    use_flavors(worker, reserved=(4, reserved), spot=(4, {"nodeLabels": {POOL: "spot"}}))

    first = shape.wait_for_pods(fleet, shape.submit(fleet, "first"), worker)
    second = shape.wait_for_pods(fleet, shape.submit(fleet, "second"), worker)

    bug, releases = "a RayJob's default submitter gets no flavor", ["v0.18.1"] if shape.kind == "RayJob" else []
    with bug_that_breaks("pods_on_assigned_flavor", "RayJob default/first", bug, releases=releases):
        assert node_labels(worker, first, POOL) == {"reserved"}
    assert node_labels(worker, second, POOL) == {"spot"}
    assert all(TAINT not in dig(each, "spec.tolerations", []) for each in second)
