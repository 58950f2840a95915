"""apps/v1 Deployment and StatefulSet."""

from collections.abc import Mapping

from harness.jobs.gated import PodOwner, replicas_of, replicated_spec
from harness.jobs.kind import Component, Example, Reader
from harness.jobs.pods import EXAMPLE_WORKER, Requests, manifest
from harness.kube.objects import Obj, clone, dig
from harness.kube.resources import Resource

DEPLOYMENT = Resource("apps/v1", "Deployment", "deployments")
STATEFULSET = Resource("apps/v1", "StatefulSet", "statefulsets")


def deployment(name: str, *, replicas: int = 1, requests: Requests | None = None, spec: Obj | None = None) -> Obj:
    """Return a Deployment of `replicas` pods, which each ask for `requests`, by default one cpu.

    It stays on the manager. Each pod has a Workload of its own, and may go to another worker. `spec` is merged over
    the Deployment's spec. It needs Kueue, and a fleet with pods.
    """
    return manifest(DEPLOYMENT, name, replicated_spec(name, replicas, requests), spec)


def statefulset(name: str, *, replicas: int = 1, requests: Requests | None = None, spec: Obj | None = None) -> Obj:
    """Return a StatefulSet of `replicas` pods, which each ask for `requests`, by default one cpu.

    Its one component is `main`. `spec` is merged over its spec. It needs Kueue, and a fleet with pods.
    """
    return manifest(STATEFULSET, name, {"serviceName": name, **replicated_spec(name, replicas, requests)}, spec)


class _OneTemplate(PodOwner):
    def components(self, job: Obj, cluster: Reader) -> list[Component]:
        return [Component("main", replicas_of(job), clone(job["spec"]["template"]))]

    def templates(self, job: Obj) -> Mapping[str, Obj]:
        return {"main": job["spec"]["template"]}

    def is_up_to_date(self, job: Obj) -> bool:
        is_observed = dig(job, "status.observedGeneration") == dig(job, "metadata.generation")
        return bool(is_observed and dig(job, "status.updatedReplicas") == replicas_of(job))


class Deployment(_OneTemplate):
    resource = DEPLOYMENT
    kueue_framework = "deployment"
    mirrors_status = True  # Its own controller counts the pods, whose statuses are mirrored.
    is_copied = False

    def example(self, name: str) -> Example:
        """One pod, since each is admitted by itself."""
        return Example(deployment(name, requests=EXAMPLE_WORKER), {"main": 1}, EXAMPLE_WORKER)


class StatefulSet(_OneTemplate):
    resource = STATEFULSET
    kueue_framework = "statefulset"

    def example(self, name: str) -> Example:
        built = statefulset(name, replicas=2, requests=EXAMPLE_WORKER)
        return Example(built, {"main": 2}, {"cpu": "2500m", "memory": "6Gi", "gpu": 2})
