"""What arrives on the worker."""

from harness import dig, jobs

from ..support import (
    KUEUE,
    ORIGIN_LABEL,
    PREBUILT,
    QUEUE_LABEL,
    kueue_object,
    only_room_on,
    pod_sets,
    uid,
    workload_history,
)


def test_the_remote_job_is_a_marked_copy_that_arrives_suspended(fleet, kind):
    manifest = kind.job()
    manifest["metadata"].update(labels={"team": "vision"}, annotations={"note": "<keep> & 'this'"})
    job = fleet.submit(manifest)

    worker = job.wait_running()

    arrived = fleet.history.changes(kind.kind, job.name, cluster=worker.name)[0]
    copy = arrived.object
    assert arrived.writer == "kueue@manager"
    assert copy["metadata"]["labels"] == {"team": "vision", QUEUE_LABEL: "user-queue", ORIGIN_LABEL: "multikueue"}
    assert copy["metadata"]["annotations"] == {"note": "<keep> & 'this'", PREBUILT: job.workload["metadata"]["name"]}
    assert "ownerReferences" not in copy["metadata"]
    assert copy["spec"]["suspend"] is True
    assert dig(copy, "spec.managedBy", kind.operator) == kind.operator
    local = job.on(fleet.manager)
    for field in ("entrypoint", "submissionMode", "runtimeRef", "trainer"):
        assert copy["spec"].get(field) == local["spec"].get(field)


def test_the_remote_workload_matches_and_belongs_to_the_remote_job(fleet, kind):
    job = fleet.submit(kind.job())

    worker = job.wait_running()

    local, remote = job.workload, job.workload_on(worker)
    assert pod_sets(local) == kind.pod_sets
    assert remote["spec"] == local["spec"]
    assert remote["metadata"]["labels"][ORIGIN_LABEL] == "multikueue"
    assert workload_history(fleet, job, worker)[0]["metadata"]["labels"] == {ORIGIN_LABEL: "multikueue"}
    for workload, cluster in ((local, fleet.manager), (remote, worker)):
        assert [owner["uid"] for owner in workload["metadata"]["ownerReferences"]] == [uid(job.on(cluster))]
        assert workload["metadata"]["labels"][f"{KUEUE}/job-uid"] == uid(job.on(cluster))


def test_pods_get_the_workers_flavor_and_not_the_managers(fleet, kind):
    worker = only_room_on(fleet, fleet.workers[0])
    for cluster in (fleet.manager, worker):
        cluster.apply(kueue_object("ResourceFlavor", "default-flavor", spec={"nodeLabels": {cluster.name: "yes"}}))
    for node in worker.list("Node"):
        worker.patch("Node", node["metadata"]["name"], {"metadata": {"labels": {worker.name: "yes"}}})
    job = fleet.submit(kind.job())
    job.wait_running()

    [child] = worker.list(kind.children[0])

    template = dig(child, "spec.headGroupSpec.template") or dig(child, "spec.replicatedJobs.0.template.spec.template")
    assert template["spec"]["nodeSelector"] == {"worker1": "yes"}
    assert template["metadata"]["labels"][f"{KUEUE}/multikueue-worker-workload-pod"] == "true"


def test_a_rayjobs_pod_sets_count_every_host_and_the_submitter(fleet):
    manifest = jobs.rayjob("train", workers={"small": 2, "big": 3})
    manifest["spec"]["rayClusterSpec"]["workerGroupSpecs"][1]["numOfHosts"] = 2
    job = fleet.submit(manifest)

    worker = job.wait_running()

    assert pod_sets(job.workload_on(worker)) == {"head": 1, "small": 2, "big": 6, "submitter": 1}
    fleet.eventually(lambda: worker.reserved() == {"cpu": "9500m", "memory": "200Mi"})


def test_the_copies_are_in_the_jobs_own_namespace(fleet):
    queue, manifest = (
        kueue_object("LocalQueue", "user-queue", spec={"clusterQueue": "cluster-queue"}),
        jobs.job("train"),
    )
    queue["metadata"]["namespace"] = manifest["metadata"]["namespace"] = "team"
    fleet.apply([{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team"}}, queue])

    job = fleet.submit(manifest)

    assert job.on(job.wait_running())["metadata"]["namespace"] == "team"
