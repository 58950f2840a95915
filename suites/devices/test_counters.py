"""A device's counter, such as its memory, is shown in bytes by the Kueue that is configured with it."""

import pytest

from ..support import CLUSTER_QUEUE, bare_workload

EAST, WEST = "example.com/east-memory", "example.com/west-memory"
QUOTA = {EAST: "8Gi", WEST: "8Gi"}


@pytest.mark.needs_kueue("dynamic resource allocation")
@pytest.mark.usefixtures("_serves_claims")
@pytest.mark.fleet(
    kinds=["Job"],
    feature_gates={"KueueDRAIntegrationPartitionableDevices": True},
    workers=[{"name": name, "apply": f"{name}.yaml", "quota": QUOTA} for name in ("east", "west")],
)
def test_each_worker_prints_counters_in_the_units_of_its_own_configuration(fleet):
    workload = bare_workload("both", queueName="user-queue")
    [container] = workload["spec"]["podSets"][0]["template"]["spec"]["containers"]
    container["resources"]["requests"] = {EAST: "3Gi", WEST: "3Gi"}

    for worker, own, other in zip(fleet.workers, (EAST, WEST), (WEST, EAST), strict=True):
        worker.create(workload)

        queue = worker.wait("ClusterQueue", CLUSTER_QUEUE, lambda obj: obj["status"].get("reservingWorkloads"))
        totals = {each["name"]: each["total"] for each in queue["status"]["flavorsReservation"][0]["resources"]}
        assert (totals[own], totals[other]) == ("3Gi", str(3 * 2**30))
