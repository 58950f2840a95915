"""The manager works out its own quota from those of its workers."""

import pytest

from harness import parse_quantity

from ..support import CLUSTER_QUEUE, reason, shown

GATE = "MultiKueueManagerQuotaAutomation"
pytestmark = [
    pytest.mark.needs_kueue("quota automation"),
    pytest.mark.fleet(kinds=["Job"], feature_gates={GATE: True}),
]


def automate(fleet):
    fleet.manager.patch("MultiKueueConfig", "workers", {"spec": {"quotaManagement": "Automated"}})


def quota(fleet):
    [group] = fleet.manager.get("ClusterQueue", CLUSTER_QUEUE)["spec"]["resourceGroups"]
    [flavor] = group["flavors"]
    return {each["name"]: parse_quantity(each["nominalQuota"]) for each in flavor["resources"]}


def wait_until_at_rest(fleet, *, cpu):
    """So that a look which the manager had planned anyway cannot pass for its answer to the next change."""
    fleet.eventually(lambda: quota(fleet)["cpu"] == cpu)
    fleet.consistently(lambda: quota(fleet)["cpu"] == cpu)


def test_the_managers_quota_becomes_the_sum_of_its_workers(fleet):
    names = ["cpu", "memory", "ephemeral-storage", "nvidia.com/gpu", "example.com/fpga"]
    fleet.manager.set_quota(**{"example.com/fpga": 100})
    for worker, amounts in zip(fleet.workers, (["1500m", "1G", "4G", 1, 5], [2, "3G", "8G", 2, 0]), strict=True):
        worker.set_quota(**dict(zip(names, amounts, strict=True)))
    fleet.manager.wait("ClusterQueue", CLUSTER_QUEUE, lambda queue: reason(queue, GATE) == "NotRequested")

    automate(fleet)

    fleet.manager.wait("ClusterQueue", CLUSTER_QUEUE, lambda obj: shown(obj, GATE).startswith("True QuotaAutomated"))
    assert quota(fleet) == dict(zip(names, map(parse_quantity, ["3500m", "4G", "12G", "3", "5"]), strict=True))


@pytest.mark.fleet(workers=[{"quota": {"cpu": 10}}, {"quota": {"cpu": 7}}])
def test_the_managers_quota_shrinks_with_a_workers(fleet):
    automate(fleet)
    wait_until_at_rest(fleet, cpu=17)

    fleet.workers[0].set_quota(cpu=4)

    fleet.eventually(lambda: quota(fleet)["cpu"] == 11)


@pytest.mark.fleet(workers=[{"quota": {"cpu": 10}}, {"quota": {"cpu": 7}}])
def test_a_worker_without_the_local_queue_no_longer_counts(fleet):
    automate(fleet)
    wait_until_at_rest(fleet, cpu=17)

    fleet.workers[0].delete("LocalQueue", "user-queue")

    fleet.eventually(lambda: quota(fleet)["cpu"] == 7)


@pytest.mark.parametrize(
    "is_on",
    [pytest.param(each, marks=pytest.mark.fleet(feature_gates={GATE: each})) for each in (False, True)],
    ids=["off", "on"],
)
def test_multikueue_follows_cluster_queues_only_with_quota_automation(fleet, is_on):
    def signs():
        controllers = {each.labels.get("controller") for each in fleet.manager.controller().metrics()}
        watches = fleet.history.requests(client="kueue@manager", verb="watch", resource="clusterqueues")
        return {
            "its own controller for them": "multikueue_clusterqueue" in controllers,
            "its condition": bool(shown(fleet.manager.get("ClusterQueue", CLUSTER_QUEUE), GATE)),
            **{f"a watch on {each.name}": each.name in {one.cluster for one in watches} for each in fleet.workers},
        }

    def are_as_the_gate():
        seen = signs()
        assert seen == dict.fromkeys(seen, is_on)

    fleet.eventually(are_as_the_gate)
    fleet.consistently(are_as_the_gate)
