"""Bugs in how Kueue dispatches particular kinds. Numbers are kubernetes-sigs/kueue's."""

import pytest

from harness import condition, dig, jobs

from ..releases import BEFORE_V0_19, UP_TO_V0_19_2
from ..support import wait_until_refused_by


@pytest.mark.needs_kueue("queueing by pods")
@pytest.mark.fleet(kinds=["Pod"], workers=1, pods=True)
def test_a_gated_pod_does_not_take_on_its_copys_unschedulable(fleet, known_bug):
    """The manager's autoscaler would add a node for it."""
    job = fleet.submit(jobs.pod("solo", spec={"nodeSelector": {"example.com/pool": "none"}}))
    worker = job.wait_dispatched()
    worker.wait("Pod", "solo", lambda copy: dig(condition(copy, "PodScheduled"), "reason") == "Unschedulable")

    worker.patch("Pod", "solo", {"status": {"message": "mirrored"}}, subresource="status")

    local = fleet.manager.wait("Pod", "solo", lambda pod: dig(pod, "status.message") == "mirrored")
    known_bug("the copy's PodScheduled is mirrored with the rest (#12262)", releases=BEFORE_V0_19)
    assert condition(local, "PodScheduled")["reason"] == "SchedulingGated"


@pytest.mark.fleet(kinds=["ExternalJob"], workers=1)
def test_the_copy_of_an_external_job_has_no_owner_finalizer_or_status_of_the_managers(fleet, known_bug):
    manager, [worker] = fleet.manager, fleet.workers
    worker.set_quota(cpu=0)
    owner = manager.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "pipeline"}})
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "pipeline", "uid": owner["metadata"]["uid"]}
    manifest = jobs.externaljob("step")
    manifest["metadata"] |= {"ownerReferences": [reference], "finalizers": ["example.com/archive"]}
    job = fleet.submit(manifest)
    wait_until_refused_by(fleet, job, [worker])
    manager.patch("ExternalJob", "step", {"status": {"message": "the manager's own"}}, subresource="status")

    worker.set_quota(cpu=1)

    made, *_ = fleet.eventually(lambda: fleet.history.changes("ExternalJob", cluster=worker, type="ADDED"))
    known_bug("the copy keeps an owner that only the manager has (#12540)", releases=BEFORE_V0_19)
    assert [dig(made.object, each) for each in ("metadata.ownerReferences", "metadata.finalizers", "status")] == [
        None
    ] * 3
    assert job.wait_running() is worker


@pytest.mark.needs_kueue("elastic jobs")
@pytest.mark.fleet(kinds=["RayCluster"], workers=1, feature_gates={"ElasticJobsViaWorkloadSlices": True})
def test_an_elastic_raycluster_that_grows_on_the_manager_grows_on_its_worker(fleet, known_bug):
    job = fleet.submit(jobs.raycluster("pool", elastic=True))
    worker = job.wait_running()
    [group] = job.on(fleet.manager)["spec"]["workerGroupSpecs"]

    job.patch({"spec": {"workerGroupSpecs": [group | {"replicas": 3}]}})

    fleet.eventually(lambda: len(job.workloads) == 2, what="a new slice")
    known_bug("the new size is never passed on to the copy (#12885)", releases=BEFORE_V0_19)
    worker.wait("RayCluster", "pool", lambda copy: dig(copy, "spec.workerGroupSpecs.0.replicas") == 3, timeout=15)
    assert job.wait_running() is worker
    fleet.eventually(lambda: worker.reserved() == {"cpu": "4"})


@pytest.mark.fleet(kinds=["JAXJob"], workers=1)
def test_a_worker_accepts_the_copy_of_a_jaxjob(fleet, known_bug):
    job = fleet.submit(jobs.jaxjob("sum", workers=2))

    first, *_ = fleet.eventually(lambda: fleet.history.requests(cluster="worker1", verb="create", resource="jaxjobs"))

    known_bug("its webhook allows no prebuilt Workload for a JAXJob", releases=UP_TO_V0_19_2)
    assert first.code == 201, first.message
    worker = job.wait_running()
    fleet.eventually(lambda: worker.reserved() == {"cpu": "2"})
