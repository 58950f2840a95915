"""ray.io RayService."""

from collections.abc import Mapping

from harness.jobs.kind import Component, Example, JobKind, Outcome, Phase, Reader
from harness.jobs.kinds.raycluster import (
    KUBERAY,
    cluster_components,
    cluster_problems,
    cluster_spec,
    cluster_templates,
)
from harness.jobs.pods import EXAMPLE_WORKER, Requests, manifest
from harness.kube.conditions import is_true, set_condition
from harness.kube.objects import Obj, ensure
from harness.kube.resources import Resource

RAYSERVICE = Resource("ray.io/v1", "RayService", "rayservices")
_CLUSTER, _SERVE = "rayClusterConfig", "serveConfigV2"


def rayservice(
    name: str, *, workers: Mapping[str, int] | None = None, requests: Requests | None = None, spec: Obj | None = None
) -> Obj:
    """Return a RayService, which runs until it is deleted. Its components and arguments are those of `raycluster`.

    `spec` is merged over the service's spec, whose `serveConfigV2` has one application.
    """
    serve = "applications:\n- name: main\n  import_path: main:app\n"
    return manifest(RAYSERVICE, name, {_SERVE: serve, _CLUSTER: cluster_spec(workers, requests)}, spec)


class RayService(JobKind):
    resource = RAYSERVICE
    operator = KUBERAY
    kueue_framework = "ray.io/rayservice"
    finishes = False
    forwarded = (_SERVE,)

    def example(self, name: str) -> Example:
        built = rayservice(name, workers={"gpu": 2}, requests=EXAMPLE_WORKER)
        return Example(built, {"head": 1, "gpu": 2}, {"cpu": "3500m", "memory": "6Gi", "gpu": 2})

    def components(self, job: Obj, cluster: Reader) -> list[Component]:
        return cluster_components(job, job["spec"][_CLUSTER])

    def templates(self, job: Obj) -> Mapping[str, Obj]:
        return cluster_templates(job["spec"][_CLUSTER])

    def problems(self, job: Obj) -> list[str]:
        return cluster_problems(job, job["spec"][_CLUSTER], f"spec.{_CLUSTER}")

    def is_active(self, job: Obj) -> bool:
        return is_true(job, "Ready")

    def is_running(self, job: Obj) -> bool:
        return is_true(job, "Ready")

    def outcome(self, job: Obj) -> Outcome | None:
        return None

    def simulate(self, job: Obj, phase: Phase, message: str) -> None:
        is_ready, status = phase is Phase.RUNNING, ensure(job, "status")
        for field, value in {"serviceStatus": "Running", "numServeEndpoints": 1}.items():
            status.pop(field, None)
            status.update({field: value} if is_ready else {})
        set_condition(job, "Ready", is_ready, "NonZeroServeEndpoints" if is_ready else "ZeroServeEndpoints")

    def _policy_path(self, field: str) -> str:
        return f"spec.{_CLUSTER}" if field == "suspend" else "spec"
