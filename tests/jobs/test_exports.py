"""What `kubectl get -o yaml` prints can be submitted again, whichever cluster it is from, and whenever."""

import json

import pytest

from harness import dig, jobs
from harness.jobs.kubectl_exports import as_new
from harness.jobs.registry import built_in_kinds
from suites.support import KUEUE, pod_sets

EXPORTED = {"uid": "0b9d1c1e-7a52-4a53-9d0e-5f0f3a6c2b11", "resourceVersion": "7"}


def renamed(obj, name):
    return obj | {"metadata": obj["metadata"] | {"name": name}}


@pytest.mark.fleet(workers=1)
def test_a_job_of_any_kind_runs_again_from_its_last_state_on_each_cluster(fleet, job_kind):
    example = job_kind.example("first")
    first = fleet.submit(example.manifest)
    worker = first.wait_running()
    if job_kind.finishes:
        first.succeed()
        first.wait_finished()

    again = []
    for cluster in fleet.clusters:
        exported = fleet.history.changes(first.kind, "first", cluster=cluster)[-1].object
        again.append(fleet.submit(renamed(exported, f"from-{cluster.name}")))

    for job in again:
        assert job.wait_running() is worker
        assert [*pod_sets(job.workload).values()] == [*pod_sets(first.workload).values()]


@pytest.mark.fleet(workers=1)
def test_an_export_of_a_workers_whole_namespace_is_one_job_and_what_it_needs(fleet):
    runtime = jobs.training_runtime("torch", namespaced=True)
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "board"}, "spec": {"ports": [{"port": 80}]}}
    first = fleet.submit([runtime, service, jobs.trainjob("train", runtime=runtime, nodes=2)])
    worker = first.wait_running()
    kinds = ("Workload", "jobs.batch", "JobSet", "TrainJob", "TrainingRuntime", "LocalQueue")
    items = [*(each for kind in kinds for each in worker.list(kind, "default")), worker.get("Service", "board")]
    assert {"Workload", "JobSet"} <= {each["kind"] for each in items}
    for each in items:
        each["metadata"]["namespace"] = "restored"
    items.append(renamed(worker.get("Namespace", "default"), "restored"))

    again = fleet.submit({"apiVersion": "v1", "kind": "List", "items": items})

    assert again.wait_running() is worker
    assert [pod_sets(each) for each in worker.list("Workload", "restored")] == [{"node": 2}]
    assert fleet.manager.get("Service", "board", "restored")


def test_what_an_admission_and_the_apiserver_added_to_a_job_is_dropped():
    written = jobs.job("train", spec={"template": {"spec": {"schedulingGates": [{"name": "example.com/mine"}]}}})
    written["spec"]["template"]["metadata"] = {"labels": {"app": "train"}, "annotations": {}}
    exported = json.loads(json.dumps(written)) | {"status": {"active": 1}}
    exported["metadata"] |= EXPORTED | {"finalizers": ["foregroundDeletion"]}
    template = exported["spec"]["template"]
    template["metadata"]["labels"] |= {"controller-uid": EXPORTED["uid"], f"{KUEUE}/podset": "main"}
    template["metadata"]["annotations"] |= {f"{KUEUE}/podset-unconstrained-topology": "true"}
    template["spec"]["schedulingGates"] += [{"name": f"{KUEUE}/topology"}, {"name": f"{KUEUE}/elastic-job"}]

    assert as_new(exported, built_in_kinds()) == written


def test_what_was_written_by_hand_or_asked_for_is_kept():
    by_hand = jobs.job("train")
    by_hand["metadata"] |= {"finalizers": ["example.com/keep"], "labels": {f"{KUEUE}/podset": "mine"}}
    headless = {"apiVersion": "v1", "kind": "Service", "metadata": EXPORTED, "spec": {"clusterIP": "None"}}

    assert as_new(by_hand, built_in_kinds()) == by_hand
    assert dig(as_new(headless, built_in_kinds()), "spec.clusterIP") == "None"
