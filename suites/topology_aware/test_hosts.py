"""The chosen worker picks the hosts for a Job, and the manager only learns that it has."""

import pytest

from harness import dig, is_true, jobs

from ..journey import announcement
from ..pods.shapes import node_of, use_flavors
from ..support import KUEUE, MULTIKUEUE, check, kueue_object, reason, workload_history

HOST = "kubernetes.io/hostname"
POOL = {"example.com/pool": "hosts"}
# Only the last has room for two pods.
NODES = [{"count": count, "labels": POOL, "capacity": {"cpu": cpu}} for count, cpu in ((2, 1), (1, 2))]
pytestmark = [
    pytest.mark.needs_kueue("topology-aware scheduling"),
    pytest.mark.fleet(kinds=["Job"], workers=[{"nodes": NODES}] * 2),
]


def submit(fleet, how, *, pods, quotas=(8, 8)):
    """`how` is the way in which it asks for one host, if it does. `quotas` are the workers' cpus."""
    fleet.apply(kueue_object("Topology", "hosts", spec={"levels": [{"nodeLabel": HOST}]}))
    for cluster, cpu in zip(fleet.clusters, (8, *quotas), strict=True):
        use_flavors(cluster, hosts=(cpu, {"nodeLabels": POOL, "topologyName": "hosts"}))
    annotations = {f"{KUEUE}/podset-{how}-topology": HOST} if how else {}
    return fleet.submit(jobs.job("train", pods=pods, spec={"template": {"metadata": {"annotations": annotations}}}))


def assignment(workload):
    return dig(workload, "status.admission.podSetAssignments.0", {})


def assert_only_the_worker_has_placed_it(fleet, job, worker):
    assert check(job.workload)["message"] == announcement(fleet, worker)
    assert assignment(job.workload_on(worker))["topologyAssignment"]["levels"] == [HOST]
    on_manager = [assignment(each) for each in workload_history(fleet, job) if assignment(each)]
    assert list(dict.fromkeys(each["delayedTopologyRequest"] for each in on_manager)) == ["Pending", "Ready"]
    assert not any("topologyAssignment" in each for each in on_manager)
    assert is_true(job.workload, "Admitted")


def run_to_the_end(job):
    job.succeed()
    finished = job.wait_finished()
    assert (is_true(finished, "Complete"), finished["spec"]["managedBy"]) == (True, MULTIKUEUE)
    assert (reason(job.workload, "Finished"), is_true(job.workload, "QuotaReserved")) == ("Succeeded", True)
    job.wait_withdrawn()


def test_the_worker_picks_the_host_that_has_room_for_the_whole_job(fleet):
    job = submit(fleet, "required", pods=2)

    worker = job.wait_running()

    host, remote = f"{worker.name}-node3", job.workload_on(worker)
    assert remote["spec"]["podSets"][0]["topologyRequest"]["required"] == HOST
    one_host = {"domainCount": 1, "podCounts": {"universal": 2}, "valuesPerLevel": [{"universal": host}]}
    assert assignment(remote)["topologyAssignment"]["slices"] == [one_host]
    assert [node_of(each) for each in job.pods()] == [host, host]
    assert_only_the_worker_has_placed_it(fleet, job, worker)
    status = job.on(fleet.manager)["status"]
    assert (status["active"], {"startTime", "completionTime"} & {*status}) == (2, {"startTime"})
    run_to_the_end(job)


def test_a_job_that_asks_for_no_topology_is_placed_all_the_same(fleet):
    job = submit(fleet, None, pods=2)

    assert_only_the_worker_has_placed_it(fleet, job, job.wait_running())
    run_to_the_end(job)


def test_a_job_that_only_prefers_one_host_is_spread_by_the_worker_with_enough_quota(fleet):
    job = submit(fleet, "preferred", pods=3, quotas=(3, 2))

    worker = job.wait_running()

    assert worker is fleet.workers[0]
    assert len({node_of(each) for each in job.pods()}) == 2
    assert_only_the_worker_has_placed_it(fleet, job, worker)
    run_to_the_end(job)


def test_a_job_that_requires_one_host_is_placed_by_the_worker_with_enough_quota(fleet):
    job = submit(fleet, "required", pods=2, quotas=(1, 2))

    worker = job.wait_running()

    assert worker is fleet.workers[1]
    assert {node_of(each) for each in job.pods()} == {"worker2-node3"}
    assert_only_the_worker_has_placed_it(fleet, job, worker)
    run_to_the_end(job)
