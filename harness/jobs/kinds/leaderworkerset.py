"""leaderworkerset.x-k8s.io LeaderWorkerSet."""

from collections.abc import Mapping

from harness.jobs.gated import PodOwner, replicas_of
from harness.jobs.kind import Component, Example, Reader
from harness.jobs.pods import EXAMPLE_WORKER, Requests, manifest, pod_template
from harness.kube.objects import Obj, clone, dig
from harness.kube.resources import Resource

LEADERWORKERSET = Resource("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "leaderworkersets")


def leaderworkerset(
    name: str, *, groups: int = 1, workers: int = 1, requests: Requests | None = None, spec: Obj | None = None
) -> Obj:
    """Return a LeaderWorkerSet. Each of its `groups` has a Workload, with one `leader` and `workers` pods of `worker`.

    Each of those asks for `requests`, by default one cpu, and a leader for one cpu. `spec` is merged over the set's
    spec. It needs Kueue, and a fleet with pods.
    """
    group = {
        "size": workers + 1,
        "leaderTemplate": pod_template("leader"),
        "workerTemplate": pod_template("worker", requests),
    }
    return manifest(LEADERWORKERSET, name, {"replicas": groups, "leaderWorkerTemplate": group}, spec)


def group_size(lws: Obj) -> int:
    return int(dig(lws, "spec.leaderWorkerTemplate.size", 1))


class LeaderWorkerSet(PodOwner):
    resource = LEADERWORKERSET
    operator = "leaderworkerset.x-k8s.io/controller"
    kueue_framework = "leaderworkerset.x-k8s.io/leaderworkerset"

    def example(self, name: str) -> Example:
        """One group, since each is admitted by itself."""
        built = leaderworkerset(name, workers=2, requests=EXAMPLE_WORKER)
        return Example(built, {"leader": 1, "worker": 2}, {"cpu": "3500m", "memory": "6Gi", "gpu": 2})

    def components(self, job: Obj, cluster: Reader) -> list[Component]:
        """Of all groups together."""
        counts = {"leader": 1, "worker": group_size(job) - 1, "main": group_size(job)}
        templates = self.templates(job).items()
        return [Component(name, counts[name] * replicas_of(job), clone(each)) for name, each in templates]

    def templates(self, job: Obj) -> Mapping[str, Obj]:
        group = job["spec"]["leaderWorkerTemplate"]
        if leader := group.get("leaderTemplate"):
            return {"leader": leader, "worker": group["workerTemplate"]}
        return {"main": group["workerTemplate"]}

    def is_up_to_date(self, job: Obj) -> bool:
        return bool(dig(job, "status.replicas") == replicas_of(job))
