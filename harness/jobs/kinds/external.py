"""A kind that Kueue has no code for, with which to test its external frameworks."""

from collections.abc import Mapping

from harness.jobs.kind import Component, Example, Reader
from harness.jobs.pods import EXAMPLE_WORKER, Requests, manifest, pod_template
from harness.jobs.state_field import StateFieldKind, States
from harness.kube.objects import Obj, clone
from harness.kube.resources import Resource

EXTERNAL_JOB = Resource("mkharness.test/v1", "ExternalJob", "externaljobs")


def externaljob(name: str, *, pods: int = 1, requests: Requests | None = None, spec: Obj | None = None) -> Obj:
    """Return an ExternalJob, a made-up kind whose one component, `main`, has `pods` pods that ask for `requests`.

    Kueue dispatches it as an external framework if the topology's `kinds` names it. `spec` is merged over its spec.
    """
    return manifest(EXTERNAL_JOB, name, {"replicas": pods, "template": pod_template("main", requests)}, spec)


class ExternalJob(StateFieldKind):
    resource = EXTERNAL_JOB
    operator = "mkharness.test/operator"
    states = States("Suspended", "Starting", "Running", "Succeeded", "Failed")

    def example(self, name: str) -> Example:
        built = externaljob(name, pods=2, requests=EXAMPLE_WORKER)
        return Example(built, {"main": 2}, {"cpu": "2500m", "memory": "6Gi", "gpu": 2})

    def components(self, job: Obj, cluster: Reader) -> list[Component]:
        return [Component("main", job["spec"]["replicas"], clone(job["spec"]["template"]))]

    def templates(self, job: Obj) -> Mapping[str, Obj]:
        return {"main": job["spec"]["template"]}
