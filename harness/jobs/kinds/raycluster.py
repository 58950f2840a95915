"""ray.io RayCluster, whose spec is also the heart of a RayJob."""

from collections.abc import Mapping

from harness.jobs.kind import Component, Example, JobKind, Outcome, Reader
from harness.jobs.pods import EXAMPLE_WORKER, Requests, is_elastic, make_elastic, manifest, pod_template
from harness.jobs.usage import format_amounts, largest, parse_amounts
from harness.kube.kueue import ELASTIC_ANNOTATION
from harness.kube.objects import Obj, annotations_of, clone, dig, ensure
from harness.kube.resources import Resource

RAYCLUSTER = Resource("ray.io/v1", "RayCluster", "rayclusters")
KUBERAY = "ray.io/kuberay-operator"
_MOST_GROUPS = 17
_NO_LIMIT = 2**31 - 1


def raycluster(
    name: str,
    *,
    workers: Mapping[str, int] | None = None,
    requests: Requests | None = None,
    spec: Obj | None = None,
    elastic: bool = False,
) -> Obj:
    """Return a RayCluster, which runs until it is deleted. Its components are `head` and each worker group.

    `workers` maps each group to its replicas, by default `{"workers": 1}`. Each of those pods asks for `requests`, by
    default one cpu, and the head asks for one cpu. `spec` is merged over the cluster's spec. The groups of an `elastic`
    one have no limits, and their `replicas` may be changed while it runs. That needs Kueue.
    """
    own = cluster_spec(workers, requests)
    for group in own["workerGroupSpecs"] if elastic else ():
        group.update(minReplicas=0, maxReplicas=_NO_LIMIT)
    built = manifest(RAYCLUSTER, name, own, spec)
    if elastic:
        make_elastic(built)
    return built


def cluster_spec(workers: Mapping[str, int] | None, requests: Requests | None) -> Obj:
    # Kueue's webhook turns an omitted rayStartParams into null, which the CRD then refuses.
    return {
        "headGroupSpec": {"rayStartParams": {}, "template": pod_template("ray-head")},
        "workerGroupSpecs": [
            {
                "groupName": group,
                "replicas": replicas,
                "minReplicas": replicas,
                "maxReplicas": replicas,
                "rayStartParams": {},
                "template": pod_template("ray-worker", requests),
            }
            for group, replicas in ({"workers": 1} if workers is None else workers).items()
        ],
    }


def cluster_templates(spec: Obj) -> dict[str, Obj]:
    groups = {group["groupName"].lower(): group["template"] for group in dig(spec, "workerGroupSpecs", [])}
    return {"head": spec["headGroupSpec"]["template"], **groups}


def worker_counts(spec: Obj) -> dict[str, int]:
    """As Kueue counts them. KubeRay keeps each group within its limits."""
    return {
        group["groupName"].lower(): dig(group, "replicas", 0) * max(dig(group, "numOfHosts", 1), 1)
        for group in dig(spec, "workerGroupSpecs", [])
    }


def cluster_components(owner: Obj, spec: Obj) -> list[Component]:
    templates, counts = clone(cluster_templates(spec)), {"head": 1, **worker_counts(spec)}
    if len(templates) <= len(dig(spec, "workerGroupSpecs", [])):
        raise ValueError("workerGroupSpecs: a groupName is used twice, or is `head`; rename that group")
    containers = templates["head"]["spec"]["containers"]
    if is_fault_tolerant(owner, spec):
        # The Job that cleans up Redis later runs in the head's share.
        requests = ensure(containers[0], "resources.requests")
        cleanup = parse_amounts({"cpu": "200m", "memory": "256Mi"})
        requests.update(format_amounts(largest([parse_amounts(requests), cleanup])))
    if spec.get("enableInTreeAutoscaling"):
        usual = {"cpu": "500m", "memory": "512Mi"}
        resources = dig(spec, "autoscalerOptions.resources", {"requests": usual, "limits": usual})
        containers.append({"name": "autoscaler", "resources": clone(resources)})
    return [Component(name, counts[name], template) for name, template in templates.items()]


def is_fault_tolerant(owner: Obj, spec: Obj) -> bool:
    return "gcsFaultToleranceOptions" in spec or annotations_of(owner).get("ray.io/ft-enabled", "").lower() == "true"


def cluster_problems(owner: Obj, spec: Obj, path: str) -> list[str]:
    names = [group["groupName"] for group in dig(spec, "workerGroupSpecs", [])]
    problems = []
    if spec.get("enableInTreeAutoscaling") and not is_elastic(owner):
        problems.append(f"{path}.enableInTreeAutoscaling: needs the annotation {ELASTIC_ANNOTATION}")
    groups = {f"workerGroupSpecs[{index}]": each for index, each in enumerate(dig(spec, "workerGroupSpecs", []))}
    for field, group in {"headGroupSpec": spec["headGroupSpec"], **groups}.items():
        if "rayStartParams" not in group:
            problems.append(f"{path}.{field}.rayStartParams: Kueue cannot queue a group without it; write {{}}")
    if "head" in names:
        problems.append(f'{path}.workerGroupSpecs: the groupName "head" is reserved for the head group')
    if len(names) > _MOST_GROUPS:
        problems.append(f"{path}.workerGroupSpecs: must have at most {_MOST_GROUPS} items")
    return problems


class RayCluster(JobKind):
    resource = RAYCLUSTER
    operator = KUBERAY
    kueue_framework = "ray.io/raycluster"
    finishes = False

    def example(self, name: str) -> Example:
        built = raycluster(name, workers={"gpu": 2}, requests=EXAMPLE_WORKER)
        built["spec"]["workerGroupSpecs"][0]["numOfHosts"] = 2
        return Example(built, {"head": 1, "gpu": 4}, {"cpu": 6, "memory": "12Gi", "gpu": 4})

    def components(self, job: Obj, cluster: Reader) -> list[Component]:
        return cluster_components(job, job["spec"])

    def templates(self, job: Obj) -> Mapping[str, Obj]:
        return cluster_templates(job["spec"])

    def problems(self, job: Obj) -> list[str]:
        return cluster_problems(job, job["spec"], "spec")

    def is_active(self, job: Obj) -> bool:
        return self.is_running(job)

    def is_running(self, job: Obj) -> bool:
        return bool(dig(job, "status.state") == "ready")

    def shows_running(self, local: Obj, copy: Obj) -> bool:
        is_resizing = is_elastic(local) and worker_counts(local["spec"]) != worker_counts(copy["spec"])
        return not is_resizing and super().shows_running(local, copy)

    def outcome(self, job: Obj) -> Outcome | None:
        """A RayCluster runs until it is deleted."""
        return None
