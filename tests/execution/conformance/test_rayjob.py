"""A RayJob's validation, children and clean-up, on the stand-in and on KubeRay."""

import pytest

from harness import dig, jobs
from harness.execution.outcomes import Result

from ..invalid_ray import by_result, invalid_rayjobs, rayjob_with, rules, valid_rayjobs

STATE = "status.jobDeploymentStatus"
KEEPS = {"shutdownAfterJobFinishes": False}


@pytest.fixture
def both(against):
    return against("kuberay")


def test_the_same_rayjobs_are_invalid(both):
    for manifests, state in ((invalid_rayjobs(), "ValidationFailed"), (valid_rayjobs(), "Suspended")):
        for manifest in manifests:
            both.create(manifest)
            both.wait_for(STATE, state)

    both.agree()


def test_some_valid_rayjobs_never_start(both):
    no_dashboard = jobs.rayjob("no-dashboard")
    dig(no_dashboard, "spec.rayClusterSpec.headGroupSpec.template.spec.containers.0")["ports"] = [{"containerPort": 80}]
    for manifest in (
        jobs.rayjob("no-restart-policy", spec={"submitterPodTemplate": jobs.pod_template("mine")}),
        jobs.rayjob("metadata-but-no-version", spec={"metadata": {"team": "a"}}),
        no_dashboard,
    ):
        both.create(manifest)
        wait_for_its_cluster(both)
    both.create(jobs.rayjob("selects-what-is-absent", spec={"clusterSelector": {"ray.io/cluster": "absent"}}))
    both.wait_states("New", "Initializing")

    both.stay()
    both.agree()


def wait_for_its_cluster(both):
    for worker, job in zip(both.workers, both.wait_for(STATE, "Initializing"), strict=True):
        worker.wait("RayCluster", job["status"]["rayClusterName"], lambda each: dig(each, "status.state") == "ready")


def test_the_children_take_after_a_customised_rayjob(both):
    submitter = jobs.pod_template("mine", restartPolicy="OnFailure")
    submitter["spec"]["containers"][0].update(command=["submit"], env=[{"name": "MINE", "value": "1"}])
    spec = {"submitterPodTemplate": submitter, "submitterConfig": {"backoffLimit": 5}}
    job = rayjob_with(
        "train", spec, head={"headService": {"metadata": {"name": "door"}, "spec": {"clusterIP": "None"}}}
    )
    job["metadata"].update(labels={"team": "a"}, annotations={"note": "b"})
    port = {"name": "dashboard", "containerPort": 9000, "protocol": "TCP"}
    dig(job, "spec.rayClusterSpec.headGroupSpec.template.spec.containers.0")["ports"] = [port]

    both.create(job)

    both.wait_running()
    both.agree()


def test_a_sidecar_submits_from_a_head_that_never_restarts(both):
    both.create(jobs.rayjob("train", spec={"submissionMode": "SidecarMode"}))

    both.wait_running()
    both.agree()


def test_a_rayjob_runs_on_a_cluster_that_it_selects_and_leaves_it(both):
    both.create(jobs.raycluster("shared"))
    job = jobs.rayjob("train", spec={"clusterSelector": {"ray.io/cluster": "shared"}})
    del job["spec"]["rayClusterSpec"]
    both.create(job)
    both.wait_running()

    both.end()

    both.wait_finished()
    both.agree()


@pytest.mark.parametrize(
    ("spec", "result", "left"),
    [
        pytest.param({"ttlSecondsAfterFinished": 1}, Result.SUCCEEDED, "job", id="ttl"),
        pytest.param(rules(("DeleteWorkers", 0), ("DeleteSelf", 600)) | KEEPS, Result.SUCCEEDED, "head", id="workers"),
        pytest.param(by_result("DeleteNone", "DeleteSelf") | KEEPS, Result.FAILED, "nothing", id="itself"),
    ],
)
def test_a_finished_rayjob_is_cleaned_up(both, spec, result, left):
    both.create(jobs.rayjob("train", spec=spec | {"submissionMode": "HTTPMode"}))
    running = both.wait_running()

    both.end(result)

    for worker, job in zip(both.workers, running, strict=True):
        cluster = "RayCluster", job["status"]["rayClusterName"]
        if left == "head":
            worker.wait(*cluster, lambda each: dig(each, "spec.workerGroupSpecs.0.suspend"))
        else:
            worker.wait_gone(*cluster)
        assert bool(worker.find("RayJob", "train")) == (left != "nothing")
    both.agree()


def test_a_running_rayjob_is_deleted_with_its_children(both):
    both.create(jobs.rayjob("train"))
    both.wait_running()

    for worker in both.workers:
        worker.delete("RayJob", "train")

    both.wait_gone()
    both.wait_gone("Job", "train")
    both.agree()


def test_an_application_may_outlast_its_submitter_only_so_long(both):
    both.create(jobs.rayjob("train"))
    both.wait_running()
    both.end(child="train")
    both.wait(lambda job: dig(job, "status.completionTime"), of=("Job", "train"))

    # The half minute need not pass.
    for worker in both.workers:
        submitter = worker.get("Job", "train")
        for each in submitter["status"]["conditions"]:
            each["lastTransitionTime"] = "2020-01-01T00:00:00Z"
        worker.update_status(submitter)

    both.wait_for("status.reason", "JobDeploymentStatusTransitionGracePeriodExceeded")
    both.agree()
