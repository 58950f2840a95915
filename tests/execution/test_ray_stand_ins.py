"""What the RayJob and RayCluster stand-ins do as KubeRay does, with no KubeRay."""

import pytest

from harness import Watch, dig, is_true, jobs
from harness.execution.standins.rayjob_validation import validation_error
from harness.kube.objects import labels_of, name_of

from .invalid_ray import by_result, invalid_rayjobs, rayjob_with, rules, valid_rayjobs

alone = pytest.mark.fleet(system="none", workers=1)


def wait_for(cluster, state):
    return cluster.wait("RayJob", "train", lambda job: dig(job, "status.jobDeploymentStatus") == state)


@pytest.mark.parametrize("job", invalid_rayjobs(), ids=name_of)
def test_what_kuberay_finds_invalid_is(job):
    assert validation_error(job)


@pytest.mark.parametrize("job", valid_rayjobs(), ids=name_of)
def test_a_near_miss_is_valid(job):
    assert validation_error(job) is None


@pytest.mark.parametrize(
    ("strategy", "reason"),
    [
        ({}, "needs a policy for both"),
        ({"onSuccess": {"policy": "DeleteSelf"}}, "needs a policy for both"),
        ({"deletionRules": [{"policy": "DeleteSelf", "condition": {}}]}, "either jobStatus or jobDeploymentStatus"),
        (rules(("DeleteSelf", -1))["deletionStrategy"], "cannot be negative"),
        (rules(("DeleteSelf", 0))["deletionStrategy"] | {"onFailure": {}}, "excludes onSuccess and onFailure"),
    ],
)
def test_a_deletion_strategy_that_only_the_compact_crd_takes_is_invalid(strategy, reason):
    job = jobs.rayjob("train", spec={"deletionStrategy": strategy, "shutdownAfterJobFinishes": False})

    assert reason in validation_error(job)


@alone
def test_a_submitter_with_no_restart_policy_is_refused_so_the_job_never_runs(fleet):
    worker = fleet.workers[0]

    worker.create(jobs.rayjob("train", spec={"submitterPodTemplate": jobs.pod_template("mine")}))

    fleet.eventually(lambda: fleet.history.requests(verb="create", resource="jobs", code=422))
    assert worker.get("RayJob", "train")["status"]["jobDeploymentStatus"] == "Initializing"


@alone
def test_an_invalid_cluster_spec_fails_validation_before_anything_is_made(fleet):
    worker = fleet.workers[0]

    worker.create(rayjob_with("train", group={"minReplicas": 2}))

    job = wait_for(worker, "ValidationFailed")
    assert "minReplicas 2 above maxReplicas 1" in job["status"]["message"]
    assert ("finalizers" in job["metadata"], worker.list("RayCluster")) == (False, [])


def worker_with_a_failed_job(fleet):
    worker = fleet.workers[0]
    with fleet.stall("startup"):
        worker.create(jobs.rayjob("train", spec={"activeDeadlineSeconds": 1}))
        wait_for(worker, "Failed")
    return worker


@alone
def test_an_invalid_edit_takes_even_a_finished_job_to_validation_failed_which_is_legal(fleet):
    worker = worker_with_a_failed_job(fleet)

    worker.patch("RayJob", "train", {"spec": {"backoffLimit": -1}})

    assert wait_for(worker, "ValidationFailed")["status"]["failed"] == 1


@alone
def test_with_no_edit_that_step_changes_a_final_result(fleet):
    worker = worker_with_a_failed_job(fleet)

    class Invalidator:
        def __init__(self, client):
            self.client = client

        def watches(self):
            return [Watch("RayJob")]

        def reconcile(self, key):
            status = {"status": {"jobDeploymentStatus": "ValidationFailed"}}
            self.client.patch("RayJob", key.name, status, subresource="status")

    with fleet.expect_problem(match="the final result of RayJob default/train on worker1 changed"):
        worker.start(Invalidator)


def test_a_running_job_has_kuberays_labels_services_and_status(fleet):
    job = fleet.submit(jobs.rayjob("train"))
    worker = job.wait_running()

    status, origin = job.on(worker)["status"], "ray.io/originated-from-cr-name=train"
    cluster = status["rayClusterName"]
    found = [name_of(each) for kind in ("RayCluster", "Job", "Service") for each in worker.list(kind, labels=origin)]
    assert found == [cluster, "train", "train-head-svc"]
    assert worker.get("Service", f"{cluster}-head-svc")["spec"]["selector"]["ray.io/cluster"] == cluster
    assert status["dashboardURL"] == f"{cluster}-head-svc.default.svc.cluster.local:8265"
    assert (status["failed"], status["succeeded"], list(status["rayJobInfo"])) == (0, 0, ["startTime"])


def test_in_sidecar_mode_the_head_has_the_submitter(fleet):
    worker = fleet.submit(jobs.rayjob("train", spec={"submissionMode": "SidecarMode"})).wait_running()

    [cluster] = worker.list("RayCluster")

    head = dig(cluster, "spec.headGroupSpec.template.spec")
    assert [each["name"] for each in head["containers"]] == ["ray-head", "ray-job-submitter"]
    assert (head["restartPolicy"], labels_of(cluster)["ray.io/job-submission-mode"]) == ("Never", "SidecarMode")


@alone
def test_a_deletion_strategy_takes_the_workers_after_a_failure(fleet):
    worker = fleet.workers[0]
    strategy = {"deletionRules": [{"policy": "DeleteWorkers", "condition": {"jobDeploymentStatus": "Failed"}}]}
    worker.create(jobs.rayjob("train", spec={"deletionStrategy": strategy, "shutdownAfterJobFinishes": False}))
    cluster = wait_for(worker, "Running")["status"]["rayClusterName"]

    worker.patch("RayJob", "train", {"spec": {"activeDeadlineSeconds": 1}})

    emptied = worker.wait("RayCluster", cluster, lambda each: "desiredWorkerReplicas" not in each["status"])
    assert dig(emptied, "spec.workerGroupSpecs.0.suspend")


def test_a_deletion_strategy_for_the_other_result_does_nothing(fleet):
    job = fleet.submit(jobs.rayjob("train", spec=by_result("DeleteCluster", "DeleteSelf")))

    job.succeed()

    assert job.wait_finished()["status"]["succeeded"] == 1
    assert not fleet.history.requests(client="operators@*", verb="delete", resource="rayjobs")


@alone
def test_a_clusters_workers_are_counted_within_their_groups_limits(fleet):
    cluster = jobs.raycluster("serve", workers={"few": 2, "many": 10, "paused": 100})
    few, many, paused = cluster["spec"]["workerGroupSpecs"]
    few["replicas"], many["replicas"], paused["suspend"] = 0, 50, True

    fleet.workers[0].create(cluster)

    status = fleet.workers[0].wait("RayCluster", "serve", lambda each: is_true(each, "HeadPodReady"))["status"]
    assert (status["desiredWorkerReplicas"], status["readyWorkerReplicas"], status["state"]) == (12, 12, "ready")
