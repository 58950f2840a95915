"""One test keeps what it was given, and later ones use it. They must run in order, in one process."""

from contextlib import suppress

import pytest
from gallery.common import Stamper
from kubernetes import config
from kubernetes.client import CustomObjectsApi

from harness import jobs

pytestmark = pytest.mark.fleet("bare")
INTRUDER = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": "ResourceFlavor", "metadata": {"name": "intruder"}}
kept = {}


@pytest.fixture(scope="module")
def out_of_sight():
    return []


def test_keeps(fleet, out_of_sight):
    (reconciler,) = fleet.manager.start(Stamper).reconcilers
    kept.update(cluster=fleet.workers[0], client=reconciler.client, kubeconfig=fleet.manager.kubeconfig)
    kept["official"] = config.new_client_from_config(str(fleet.manager.kubeconfig))
    out_of_sight.append(reconciler)


@pytest.mark.fleet("default")
def test_keeps_handles(fleet):
    job = fleet.submit(jobs.rayjob("train"))
    kept.update(fleet=fleet, job=job, controller=fleet.manager.controller(), history=fleet.history)


@pytest.mark.parametrize("what", ["cluster", "client", "kubeconfig"])
def test_uses(fleet, what, record_property):
    with suppress(Exception):
        if what == "kubeconfig":
            api = CustomObjectsApi(config.new_client_from_config(str(kept[what])))
            api.create_cluster_custom_object("kueue.x-k8s.io", "v1beta2", "resourceflavors", INTRUDER)
        else:
            kept[what].create(INTRUDER)
    record_property("arrived", any(cluster.list("ResourceFlavor") for cluster in fleet.clusters))


def test_uses_with_no_fleet():
    kept["cluster"].list("Secret")


def test_reuses_a_reconciler(fleet, out_of_sight):
    fleet.manager.start(lambda client: out_of_sight[0], name="again")


def test_innocent(fleet):
    assert fleet.manager.list("ResourceFlavor") == []
