"""Topology-aware scheduling, which the manager leaves to the workers."""

import pytest

from harness import dig

from ..support import KUEUE, ever_shown, evictions, kueue_object
from .shapes import JOB, POD_SET_LABEL, leaves_a_failed_node, node_labels, node_of, use_flavors

RACK = "example.com/rack"
POOL = {"example.com/pool": "racked"}
IN_ONE_RACK = {f"{KUEUE}/podset-required-topology": RACK}

pytestmark = pytest.mark.needs_kueue("topology-aware scheduling")


def racks(**sizes):
    """A worker. No node has room for both pods of a shape's pair."""
    alike = {"capacity": {"cpu": "2400m"}}
    return {"nodes": [{"count": count, "labels": {RACK: name, **POOL}, **alike} for name, count in sizes.items()]}


def use_racks(fleet):
    levels = [{"nodeLabel": RACK}, {"nodeLabel": "kubernetes.io/hostname"}]
    fleet.apply(kueue_object("Topology", "racks", spec={"levels": levels}))
    for cluster in fleet.clusters:
        use_flavors(cluster, racked=(100, {"nodeLabels": POOL, "topologyName": "racks"}))


@pytest.mark.fleet(workers=[racks(a=1, b=1, c=1, d=1), racks(a=1, b=1, wide=2, c=1)])
def test_a_job_goes_to_the_worker_where_one_rack_has_room(fleet, shape):
    use_racks(fleet)

    job = shape.submit(fleet, annotations=IN_ONE_RACK)

    worker = job.wait_running()
    assert worker is fleet.workers[1]
    pods = shape.wait_for_pods(fleet, job, worker)
    pair = [each for each in pods if each["metadata"]["labels"].get(POD_SET_LABEL) == shape.pair]
    assert node_labels(worker, pair, RACK) == {"wide"}
    on_manager = job.workload["status"]["admission"]["podSetAssignments"]
    assert {(each["delayedTopologyRequest"], "topologyAssignment" in each) for each in on_manager} == {("Ready", False)}


@pytest.mark.fleet(workers=[racks(a=1, wide=3, b=1)])
@pytest.mark.slow
def test_a_failed_node_is_replaced_within_its_rack(fleet):
    use_racks(fleet)
    job = JOB.submit(fleet, annotations=IN_ONE_RACK, tolerations=leaves_a_failed_node())
    worker = job.wait_running()
    failed, spared = map(node_of, JOB.wait_for_pods(fleet, job, worker))

    with worker.node(failed).fail():
        pods = JOB.wait_for_pods(fleet, job, worker)

        assert {failed, spared} & {*map(node_of, pods)} == {spared}
        assert node_labels(worker, pods, RACK) == {"wide"}
        assert not dig(job.workload_on(worker), "status.unhealthyNodes")
    assert evictions(job.workload) == {}


@pytest.mark.fleet(workers=[racks(wide=2, a=1), racks(wide=2)])
@pytest.mark.slow
def test_a_job_moves_to_another_worker_when_its_rack_has_no_spare_node(fleet):
    first, second = fleet.workers
    use_racks(fleet)
    second.set_quota(cpu=0)
    job = JOB.submit(fleet, annotations=IN_ONE_RACK, tolerations=leaves_a_failed_node())
    assert job.wait_running() is first
    second.set_quota(cpu=4)

    with first.node(node_of(job.pods()[0])).fail():
        JOB.wait_for_pods(fleet, job, second)

        assert job.wait_dispatched() is second
        assert any(each.startswith("True NodeFailures") for each in ever_shown(fleet, "Evicted", first))
    fleet.eventually(lambda: not job.pods(first))
