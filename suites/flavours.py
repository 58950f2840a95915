"""What differs between RayJob and TrainJob, written out here so that the suites check the harness's idea of it."""

from collections.abc import Callable
from dataclasses import dataclass

from harness import dig, is_true, jobs


@dataclass(frozen=True)
class Flavour:
    kind: str
    operator: str
    build: Callable[[str], dict]
    """A job that takes exactly four cpus."""
    pod_sets: dict[str, int]
    children: tuple[str, ...]
    """What its operator creates in order to run it."""
    is_starting: Callable[[dict | None], bool]
    is_idle: Callable[[dict | None], bool]
    has_succeeded: Callable[[dict | None], bool]
    has_failed: Callable[[dict | None], bool]

    def job(self, name="train", *, priority=None, **spec):
        manifest = self.build(name)
        manifest["spec"].update(spec)
        if priority:
            manifest["metadata"]["labels"] = {"kueue.x-k8s.io/priority-class": priority}
        return manifest


def ray_state(job):
    return dig(job, "status.jobDeploymentStatus", "")


def has_ray_cluster(job):
    """A copy that arrives suspended passes through Initializing too, where KubeRay shows a cluster status of zeroes."""
    return bool(dig(job, "status.rayClusterStatus.desiredWorkerReplicas"))


def _node(job, count):
    return dig(job, f"status.jobsStatus.0.{count}", 0)


RAYJOB = Flavour(
    kind="RayJob",
    operator="ray.io/kuberay-operator",
    build=lambda name: jobs.rayjob(name, workers={"small": 2}, requests={"cpu": "1250m"}),
    pod_sets={"head": 1, "small": 2, "submitter": 1},
    children=("RayCluster", "Job"),
    is_starting=lambda job: ray_state(job) == "Initializing" and has_ray_cluster(job),
    is_idle=lambda job: ray_state(job) in ("", "Suspended"),
    has_succeeded=lambda job: (ray_state(job), dig(job, "status.jobStatus")) == ("Complete", "SUCCEEDED"),
    has_failed=lambda job: (ray_state(job), dig(job, "status.jobStatus")) == ("Failed", "FAILED"),
)
TRAINJOB = Flavour(
    kind="TrainJob",
    operator="trainer.kubeflow.org/trainjob-controller",
    build=lambda name: jobs.trainjob(name, nodes=2, requests={"cpu": 2}),
    pod_sets={"node": 2},
    children=("JobSet",),
    is_starting=lambda job: (_node(job, "active"), _node(job, "ready")) == (1, 0),
    is_idle=lambda job: _node(job, "active") == 0,
    has_succeeded=lambda job: is_true(job, "Complete") and _node(job, "succeeded") == 1,
    has_failed=lambda job: is_true(job, "Failed") and _node(job, "failed") == 1,
)
