"""Tests that ask the reference for what it does not do."""

from contextlib import suppress
from pathlib import Path

import pytest

from harness import HarnessError, Violation, jobs
from suites.support import KUEUE, kueue_object

SHARED_QUEUE = str(Path(__file__).with_name("shared_queue.yaml"))
IN_A_COHORT = {"spec": {"cohortName": "everyone"}}
pytestmark = pytest.mark.fleet(workers=1)


def annotated(name, value):
    manifest = jobs.job("train")
    manifest["metadata"]["annotations"] = {f"{KUEUE}/{name}": value}
    return manifest


def test_with_nothing_missing(fleet):
    fleet.submit(annotated("elastic-job", "false")).wait_running()


def test_submitted(fleet):
    fleet.submit(annotated("elastic-job", "true")).wait_running()


def test_patched_and_never_waited_for(fleet):
    fleet.workers[0].patch("ClusterQueue", "cluster-queue", IN_A_COHORT)


def test_sent_by_another_client_and_then_failing(fleet):
    fleet.manager.call("POST", fleet.manager.resource("Topology").path(), kueue_object("Topology", "racks"))
    pytest.fail("this is no evidence")


def test_caught(fleet):
    with suppress(HarnessError):
        fleet.submit(annotated("job-min-parallelism", "1")).wait_running()


@pytest.fixture
def in_a_cohort(fleet):
    fleet.manager.patch("ClusterQueue", "cluster-queue", IN_A_COHORT)
    fleet.manager.set_quota(cpu=1)


def test_in_a_fixture(in_a_cohort):
    pass


@pytest.mark.fleet(objects=[SHARED_QUEUE])
def test_in_the_topologys_objects(fleet):
    pass


@pytest.mark.fleet(workers=[{"name": "worker1", "apply": [SHARED_QUEUE]}])
def test_in_a_clusters_apply(fleet):
    pass


def test_in_a_kubeconfig(fleet):
    kubeconfig = fleet.manager.worker_kubeconfig("worker1")
    kubeconfig["users"][0]["user"]["as"] = "someone"
    fleet.manager.set_worker_kubeconfig("worker1", kubeconfig)
    fleet.manager.wait("ConfigMap", "never")


def nothing_is_allowed(timeline):
    yield Violation("planted", [])


@pytest.mark.fleet(invariants=[nothing_is_allowed])
def test_beside_a_finding(fleet):
    fleet.manager.patch("ClusterQueue", "cluster-queue", IN_A_COHORT)
