"""ray.io RayJob."""

from collections.abc import Mapping
from dataclasses import replace

from harness.jobs.kind import Component, Example, JobKind, Outcome, Reader
from harness.jobs.kinds.batch_job import JOB
from harness.jobs.kinds.raycluster import (
    KUBERAY,
    RAYCLUSTER,
    cluster_components,
    cluster_problems,
    cluster_spec,
    cluster_templates,
    worker_counts,
)
from harness.jobs.kinds.rayjob_states import State, state_of
from harness.jobs.pods import EXAMPLE_WORKER, Placement, Requests, is_elastic, manifest
from harness.kube.objects import Obj, clone, dig, namespace_of, uid_of
from harness.kube.resources import Resource

RAYJOB = Resource("ray.io/v1", "RayJob", "rayjobs")
SUBMITTER_CONTAINER = "ray-job-submitter"


def rayjob(
    name: str, *, workers: Mapping[str, int] | None = None, requests: Requests | None = None, spec: Obj | None = None
) -> Obj:
    """Return a RayJob. `workers` maps each group of Ray pods to its replicas, by default `{"workers": 1}`.

    ```python
    manifest = jobs.rayjob("train", workers={"small": 2}, requests={"cpu": 2, "gpu": 1}, spec={"backoffLimit": 1})
    fleet.submit(manifest).wait_running()
    ```

    Each of those pods asks for `requests`, by default one cpu. The head asks for one cpu, and the submitter for 500m
    and 200Mi. `spec` is merged over the job's spec.

    Its components are `head`, which includes any autoscaler and sidecar submitter; each group, times its `numOfHosts`;
    and `submitter` in `K8sJobMode`, the default mode.
    """
    own = {
        "entrypoint": "python train.py",
        "shutdownAfterJobFinishes": True,
        "rayClusterSpec": cluster_spec(workers, requests),
    }
    return manifest(RAYJOB, name, own, spec)


def submission_mode(job: Obj) -> str:
    return str(dig(job, "spec.submissionMode", "K8sJobMode"))


def submitter_template(job: Obj, cluster: Obj | None = None) -> Obj:
    """`cluster` is the spec of its RayCluster, if that may not be the job's own."""
    container = default_submitter(cluster or dig(job, "spec.rayClusterSpec", {}))
    default = {"spec": {"containers": [container], "restartPolicy": "Never"}}
    return clone(job["spec"].get("submitterPodTemplate") or default)


def default_submitter(cluster: Obj) -> Obj:
    image = dig(cluster, "headGroupSpec.template.spec.containers.0.image")
    resources = {"requests": {"cpu": "500m", "memory": "200Mi"}, "limits": {"cpu": "1", "memory": "1Gi"}}
    return {"name": SUBMITTER_CONTAINER, **({"image": image} if image else {}), "resources": resources}


class RayJob(JobKind):
    resource = RAYJOB
    operator = KUBERAY
    kueue_framework = "ray.io/rayjob"
    needs = (RAYCLUSTER, JOB)

    def example(self, name: str) -> Example:
        built = rayjob(name, workers={"gpu": 2, "spare": 0}, requests=EXAMPLE_WORKER)
        pods = {"head": 1, "gpu": 2, "spare": 0, "submitter": 1}
        return Example(built, pods, {"cpu": 4, "memory": "6344Mi", "gpu": 2})

    def components(self, job: Obj, cluster: Reader) -> list[Component]:
        spec = job["spec"]["rayClusterSpec"]
        components = cluster_components(job, spec)
        if submission_mode(job) == "K8sJobMode":
            components.append(Component("submitter", 1, submitter_template(job)))
        elif submission_mode(job) == "SidecarMode":
            components[0].template["spec"]["containers"].append(default_submitter(spec))
        name = dig(job, "status.rayClusterName")
        autoscaled = name and is_elastic(job) and spec.get("enableInTreeAutoscaling")
        if autoscaled and (live := cluster.find(RAYCLUSTER, name, namespace_of(job))):
            counts = worker_counts(live["spec"])
            return [replace(each, count=counts.get(each.name, each.count)) for each in components]
        return components

    def templates(self, job: Obj) -> Mapping[str, Obj]:
        templates = cluster_templates(job["spec"]["rayClusterSpec"])
        if submission_mode(job) == "K8sJobMode" and "submitterPodTemplate" in job["spec"]:
            templates["submitter"] = job["spec"]["submitterPodTemplate"]
        return templates

    def start(self, job: Obj, placements: Mapping[str, Placement]) -> None:
        if submission_mode(job) == "K8sJobMode":
            job["spec"]["submitterPodTemplate"] = submitter_template(job)
        super().start(job, placements)

    def is_queueable(self, job: Obj) -> bool:
        return not dig(job, "spec.clusterSelector") or "rayClusterSpec" in job["spec"]

    def problems(self, job: Obj) -> list[str]:
        spec = job["spec"]
        if ("rayClusterSpec" in spec) == bool(spec.get("clusterSelector")):
            return ["spec: a queued RayJob needs rayClusterSpec, and no clusterSelector"]
        problems = cluster_problems(job, spec["rayClusterSpec"], "spec.rayClusterSpec")
        if not spec.get("shutdownAfterJobFinishes"):
            problems.append("spec.shutdownAfterJobFinishes: must be true in a queued RayJob")
        return problems

    def is_on_hold(self, job: Obj) -> bool:
        return state_of(job) == State.VALIDATION_FAILED

    def is_active(self, job: Obj) -> bool:
        return state_of(job) not in (State.NEW, State.SUSPENDED)

    def is_running(self, job: Obj) -> bool:
        return state_of(job) == State.RUNNING and dig(job, "status.jobStatus") == "RUNNING"

    def pods_ready(self, job: Obj) -> bool:
        return bool(dig(job, "status.rayClusterStatus.state") == "ready")

    def outcome(self, job: Obj) -> Outcome | None:
        if state_of(job) not in (State.COMPLETE, State.FAILED):
            return None
        return Outcome(dig(job, "status.jobStatus") == "SUCCEEDED", dig(job, "status.message", ""))

    def run_id(self, job: Obj) -> str:
        return f"{uid_of(job)}/{dig(job, 'status.rayClusterName', '')}"
