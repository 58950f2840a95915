"""Manifests that were written for another version of an API."""

from pathlib import Path

import pytest

from harness import InputError, dig, jobs

from ..support import KUEUE, bare_workload, kueue_object

pytestmark = pytest.mark.fleet(kinds=["Job"], workers=1)

KUBECONFIG = {"location": "spare", "locationType": "Secret"}
PRIORITY = {"priority": 7, "priorityClassName": "seven", "priorityClassSource": f"{KUEUE}/workloadpriorityclass"}
# Each object as v1beta1 has it, and some fields of its spec in v1beta2.
OLD_AND_NEW = [
    (
        kueue_object(
            "ClusterQueue", "old", spec={"admissionChecks": ["a"], "flavorFungibility": {"whenCanBorrow": "Borrow"}}
        ),
        {
            "admissionChecksStrategy.admissionChecks": [{"name": "a"}],
            "flavorFungibility.whenCanBorrow": "MayStopSearch",
        },
    ),
    (
        kueue_object("MultiKueueCluster", "old", spec={"kubeConfig": KUBECONFIG}),
        {"clusterSource.kubeConfig": KUBECONFIG},
    ),
    (kueue_object("MultiKueueConfig", "old", spec={"clusters": ["old"]}), {"clusters": ["old"]}),
    (kueue_object("ResourceFlavor", "old", spec={"nodeLabels": {"zone": "a"}}), {"nodeLabels": {"zone": "a"}}),
    (
        kueue_object("AdmissionCheck", "old", spec={"controllerName": "example.com/a", "retryDelayMinutes": 3}),
        {"controllerName": "example.com/a", "retryDelayMinutes": None},
    ),
    (
        bare_workload("old", **PRIORITY),
        {"priority": 7, "priorityClassRef": {"group": KUEUE, "kind": "WorkloadPriorityClass", "name": "seven"}},
    ),
]


def test_a_job_runs_through_a_queue_of_v1beta1(fleet):
    job = fleet.submit(Path(__file__).with_name("older_queues.yaml"))

    worker = job.wait_running()

    assert job.workload["spec"]["priority"] == 70
    fleet.eventually(lambda: worker.reserved() == {"cpu": "1500m"})


def test_what_is_written_as_v1beta1_is_read_as_v1beta2(fleet):
    [worker] = fleet.workers
    for old, new in OLD_AND_NEW:
        worker.create(old | {"apiVersion": f"{KUEUE}/v1beta1"})

        spec = worker.get(worker.resource(old["kind"], f"{KUEUE}/v1beta2"), "old")["spec"]
        assert {path: dig(spec, path) for path in new} == new


def test_a_version_that_is_not_served_is_refused_with_the_one_to_use(fleet):
    queue = kueue_object("LocalQueue", "ancient") | {"apiVersion": f"{KUEUE}/v1alpha2"}

    with pytest.raises(InputError, match=f"the manifest: LocalQueue ancient: apiVersion: .* use {KUEUE}/v1beta2"):
        fleet.submit([queue, jobs.job("train")])
    with pytest.raises(InputError, match=r"the manifest: Job train: apiVersion: .* use batch/v1\b"):
        fleet.submit(jobs.job("train") | {"apiVersion": "batch/v2alpha1"})
