"""Each controller sizes a job from what its own cluster holds.

Every cluster has an object of the same name, with a pod count that no other has. A controller that reads it through
another cluster's client then writes a Workload with that cluster's count. This needs no view into the process.
"""

import pytest

from harness import ApiError, dig, jobs

from ..support import KUEUE, QUEUE_LABEL, pod_sets, uid

# No operator may add to, or replace, what is planted here.
pytestmark = pytest.mark.fleet(operators=False)

NAME = "canary"
AS_SUBMITTED = 1


@pytest.mark.parametrize("namespaced", [False, True], ids=["cluster", "namespaced"])
def test_a_trainjob_is_sized_from_its_own_clusters_runtime(fleet, namespaced):
    fleet.require("TrainJob")
    planted = distinct_counts(fleet)
    for cluster, count in planted.items():
        runtime = cluster.create(jobs.training_runtime(NAME, namespaced=namespaced, nodes=count))

    trainjob = parked(jobs.trainjob(NAME, runtime=runtime))
    created = {cluster: create_once_runtime_is_seen(fleet, cluster, trainjob) for cluster in fleet.clusters}

    assert_each_read_its_own(fleet, created, "node", planted, runtime["kind"])


def test_an_autoscaling_rayjob_is_sized_from_its_own_clusters_raycluster(fleet):
    fleet.require("RayJob")
    planted = distinct_counts(fleet)
    for cluster, count in planted.items():
        cluster.create(jobs.raycluster(NAME, workers={"scaled": count}))

    rayjob = parked(jobs.rayjob(NAME, workers={"scaled": AS_SUBMITTED}))
    rayjob["metadata"]["annotations"] = {f"{KUEUE}/elastic-job": "true"}
    rayjob["spec"]["rayClusterSpec"]["enableInTreeAutoscaling"] = True
    created = {cluster: cluster.create(rayjob) for cluster in fleet.clusters}
    for cluster in fleet.clusters:
        cluster.patch("RayJob", NAME, {"status": {"rayClusterName": NAME}}, subresource="status")

    assert_each_read_its_own(fleet, created, "scaled", planted, "RayCluster")


def distinct_counts(fleet):
    return {cluster: 11 + number for number, cluster in enumerate(fleet.clusters)}


def parked(job):
    """In a queue that does not exist, so that it gets a Workload and is never admitted or dispatched."""
    job["metadata"]["labels"] = {QUEUE_LABEL: "nowhere"}
    job["spec"]["suspend"] = True
    return job


def create_once_runtime_is_seen(fleet, cluster, trainjob):
    """Kueue's webhook looks the runtime up in a cache, and refuses the job until the runtime has arrived there."""

    def created():
        try:
            return cluster.create(trainjob)
        except ApiError as error:
            if "not found" not in str(error):
                raise
            raise AssertionError(str(error)) from None

    return fleet.eventually(created, what=f"{cluster.name} to accept a TrainJob that uses its runtime")


def assert_each_read_its_own(fleet, created, pod_set, planted, source):
    __tracebackhide__ = True
    whose = {count: f"{cluster.name}'s {source} {NAME}" for cluster, count in planted.items()}
    wrong = []
    for cluster, job in created.items():
        found = sized(fleet, cluster, job, pod_set)
        if found != planted[cluster]:
            wrong.append(
                f"the Workload of {job['kind']} {NAME} on {cluster.name} has {found} {pod_set!r} pods, "
                f"as in {whose.get(found, f'no {source} at all')}; its own cluster's has {planted[cluster]}"
            )
    if wrong:
        pytest.fail("\n  ".join(["a controller has read from the wrong cluster:", *wrong]), pytrace=False)


def sized(fleet, cluster, job, pod_set):
    def counts():
        owned = [each for each in cluster.list("Workload") if dig(each, "metadata.ownerReferences.0.uid") == uid(job)]
        return [count for each in owned if (count := pod_sets(each)[pod_set]) != AS_SUBMITTED]

    return fleet.eventually(counts, what=f"{cluster.name} to size the Workload of {job['kind']} {NAME}")[0]
