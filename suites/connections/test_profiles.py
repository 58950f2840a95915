"""A worker that is described by a ClusterProfile."""

import sys

import pytest
import yaml

from harness import jobs

from ..outages.test_kubeconfigs import kueues_namespace, stored
from ..support import reason, running_on
from . import credential_plugin
from .wiring import CHECK_IS_ACTIVE, CONNECTED, add_cluster, repoint, wait_until_shown

pytestmark = [
    pytest.mark.needs_kueue("ClusterProfiles"),
    pytest.mark.fleet(kinds=["Job"], crds=["../add_ons.yaml"], feature_gates={"MultiKueueClusterProfile": True}),
]
PLUGIN = {
    "apiVersion": "client.authentication.k8s.io/v1",
    "command": sys.executable,
    "args": ["-I", credential_plugin.__file__],
    "provideClusterInfo": True,
    "interactiveMode": "Never",
}


def source(profile):
    return {"clusterProfileRef": {"name": profile}}


def add_profile(fleet, name, namespace=None):
    metadata = {"name": name, "namespace": namespace or kueues_namespace(fleet, fleet.workers[0])}
    head = {"apiVersion": "multicluster.x-k8s.io/v1alpha1", "kind": "ClusterProfile", "metadata": metadata}
    return fleet.manager.create({**head, "spec": {"clusterManager": {"name": "by-hand"}}})


def wait_until_missed(fleet, cluster, profile):
    wait_until_shown(fleet, "MultiKueueCluster", cluster, "False BadClusterProfile", f'"{profile}" not found')


def wait_until_read(fleet, cluster):
    """With no provider in the Configuration, that is as far as it gets."""
    wait_until_shown(fleet, "MultiKueueCluster", cluster, "False BadClusterProfile", "provider configured")


def test_a_cluster_follows_its_profile_as_that_comes_and_goes(fleet):
    add_cluster(fleet, "east", source("own"))
    wait_until_missed(fleet, "east", "own")

    profile = add_profile(fleet, "own")
    wait_until_read(fleet, "east")

    fleet.manager.delete("ClusterProfile", "own", profile["metadata"]["namespace"])
    wait_until_missed(fleet, "east", "own")

    add_profile(fleet, "own")
    wait_until_read(fleet, "east")


def test_a_shared_profile_reaches_each_of_its_clusters(fleet):
    for name in ("east", "west"):
        add_cluster(fleet, name, source("shared"))
        wait_until_missed(fleet, name, "shared")
    # The clusters are at rest, so only the profile can make the manager look at them again.
    fleet.consistently(lambda: reason(fleet.manager.get("MultiKueueCluster", "west"), "Active") == "BadClusterProfile")

    add_profile(fleet, "shared")

    for name in ("east", "west"):
        wait_until_read(fleet, name)


def test_a_profile_outside_kueues_namespace_is_ignored(fleet):
    add_cluster(fleet, "east", source("own"))
    wait_until_missed(fleet, "east", "own")
    before = fleet.manager.get("MultiKueueCluster", "east")["status"]

    add_profile(fleet, "own", fleet.manager.namespace)
    fleet.consistently(lambda: fleet.manager.get("MultiKueueCluster", "east")["status"] == before)

    add_profile(fleet, "own")
    wait_until_read(fleet, "east")


def test_a_repointed_cluster_reports_on_its_new_profile(fleet):
    add_cluster(fleet, "east", source("first"))
    wait_until_missed(fleet, "east", "first")
    add_profile(fleet, "first")
    wait_until_read(fleet, "east")

    repoint(fleet, "east", source("second"))
    wait_until_missed(fleet, "east", "second")

    add_profile(fleet, "second")
    wait_until_read(fleet, "east")


def test_a_third_worker_finds_the_profile_that_it_is_repointed_at(fleet):
    add_cluster(fleet, "worker3", source("missing"))
    fleet.manager.patch("MultiKueueConfig", "workers", {"spec": {"clusters": ["worker1", "worker2", "worker3"]}})
    wait_until_missed(fleet, "worker3", "missing")
    add_profile(fleet, "present")

    repoint(fleet, "worker3", source("present"))

    wait_until_read(fleet, "worker3")
    wait_until_shown(fleet, "AdmissionCheck", "multikueue", "True SomeActiveClusters: Inactive clusters: [worker3]")


@pytest.mark.fleet(feature_gates={"MultiKueueClusterProfile": False})
def test_a_cluster_says_that_profiles_are_turned_off(fleet):
    off = "MultiKueueClusterProfileFeatureDisabled"
    add_cluster(fleet, "east", source("own"))
    wait_until_shown(fleet, "MultiKueueCluster", "east", f"False {off}", "feature gate is disabled")

    add_profile(fleet, "own")

    fleet.consistently(lambda: reason(fleet.manager.get("MultiKueueCluster", "east"), "Active") == off)


@pytest.mark.fleet(
    kueue_config={"multiKueue": {"clusterProfile": {"accessProviders": [{"name": "file", "execConfig": PLUGIN}]}}}
)
def test_workers_move_from_secrets_to_profiles_with_a_credential_plugin(fleet_that_knows, tmp_path):
    fleet = fleet_that_knows("accessProviders")
    for worker in fleet.workers:
        repoint(fleet, worker.name, source(worker.name))
        wait_until_missed(fleet, worker.name, worker.name)
    wait_until_shown(fleet, "AdmissionCheck", "multikueue", "False NoUsableClusters")

    for worker in fleet.workers:
        config = yaml.safe_load(stored(fleet, worker))
        (file := tmp_path / worker.name).write_text(config["users"][0]["user"]["token"])
        for_the_plugin = {"name": "client.authentication.k8s.io/exec", "extension": {"file": str(file)}}
        provider = {"name": "file", "cluster": {**config["clusters"][0]["cluster"], "extensions": [for_the_plugin]}}
        fleet.manager.update_status({**add_profile(fleet, worker.name), "status": {"accessProviders": [provider]}})
        wait_until_shown(fleet, "MultiKueueCluster", worker.name, CONNECTED)

    wait_until_shown(fleet, "AdmissionCheck", "multikueue", CHECK_IS_ACTIVE)
    fleet.manager.wait("ClusterQueue", "cluster-queue", lambda queue: reason(queue, "Active") == "Ready")
    running_on(fleet, fleet.workers[1], jobs.job("train"))
