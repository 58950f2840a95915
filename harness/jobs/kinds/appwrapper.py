"""workload.codeflare.dev AppWrapper, which queues the objects inside it as one job."""

import re
from collections.abc import Iterator, Mapping, Sequence

from harness.jobs.kind import Component, Example, JobKind, Outcome, Phase, Reader
from harness.jobs.kinds.batch_job import job as batch_job
from harness.jobs.kinds.batch_job import parallel_pods
from harness.jobs.pods import EXAMPLE_WORKER, Placement, manifest
from harness.kube.conditions import is_true, set_condition
from harness.kube.objects import Obj, clone, dig, ensure, name_of
from harness.kube.resources import Resource

APPWRAPPER = Resource("workload.codeflare.dev/v1beta2", "AppWrapper", "appwrappers")


def appwrapper(name: str, wrapped: Sequence[Obj] | None = None, *, spec: Obj | None = None) -> Obj:
    """Return an AppWrapper around the manifests `wrapped`, by default one batch Job. `spec` is merged over its spec.

    Its components are the wrapped objects' pod templates, named `NAME-0` and so on.
    """
    inside = [batch_job(name)] if wrapped is None else clone(list(wrapped))
    return manifest(APPWRAPPER, name, {"components": [{"template": each} for each in inside]}, spec)


class AppWrapper(JobKind):
    resource = APPWRAPPER
    operator = "workload.codeflare.dev/appwrapper-controller"
    kueue_framework = "workload.codeflare.dev/appwrapper"

    def example(self, name: str) -> Example:
        built = appwrapper(name, [batch_job("leader"), batch_job("workers", pods=2, requests=EXAMPLE_WORKER)])
        return Example(built, {f"{name}-0": 1, f"{name}-1": 2}, {"cpu": "3500m", "memory": "6Gi", "gpu": 2})

    def components(self, job: Obj, cluster: Reader) -> list[Component]:
        return [Component(name, count, _as_read(template)) for name, _, count, template in _pod_sets(job)]

    def templates(self, job: Obj) -> Mapping[str, Obj]:
        return {name: template for name, _, _, template in _pod_sets(job)}

    def start(self, job: Obj, placements: Mapping[str, Placement]) -> None:
        """The operator adds these to the templates as it creates the wrapped objects."""
        self.restore(job, {})
        for name, component, _, _ in _pod_sets(job):
            placement = placements[name]
            info = {"labels": placement.labels, "annotations": placement.annotations}
            placed = {"nodeSelector": placement.node_selector, "tolerations": placement.tolerations}
            component.setdefault("podSetInfos", []).append({key: each for key, each in (info | placed).items() if each})
        self.set_policy(job, suspend=False)

    def restore(self, job: Obj, originals: Mapping[str, Obj]) -> None:
        for each in job["spec"]["components"]:
            each.pop("podSetInfos", None)

    def is_active(self, job: Obj) -> bool:
        return is_true(job, "QuotaReserved")

    def is_running(self, job: Obj) -> bool:
        return dig(job, "status.phase") == "Running" and is_true(job, "PodsReady")

    def outcome(self, job: Obj) -> Outcome | None:
        phase = dig(job, "status.phase")
        if phase == "Failed" and not is_true(job, "ResourcesDeployed"):
            told = (each.get("message") for each in dig(job, "status.conditions", []) if each["type"] == "Unhealthy")
            return Outcome(False, next(filter(None, told), ""))
        return Outcome(True) if phase == "Succeeded" else None

    def simulate(self, job: Obj, phase: Phase, message: str) -> None:
        shown = ensure(job, "status")["phase"] = "Running" if phase is Phase.STARTING else phase.title()
        for type in ("QuotaReserved", "ResourcesDeployed"):
            set_condition(job, type, shown == "Running", shown)
        set_condition(job, "PodsReady", phase is Phase.RUNNING, shown)
        set_condition(job, "Unhealthy", phase is Phase.FAILED, shown, message if phase is Phase.FAILED else "")


def _pod_sets(wrapper: Obj) -> Iterator[tuple[str, Obj, int, Obj]]:
    """The name, the entry of `components`, the count and the template of each."""
    found = [(each, *pods) for each in wrapper["spec"]["components"] for pods in _declared(each) or _inferred(each)]
    name = name_of(wrapper) if "name" in wrapper["metadata"] else wrapper["metadata"]["generateName"]
    for index, (component, count, template) in enumerate(found):
        yield f"{name}-{index}".lower(), component, count, template


def _declared(component: Obj) -> list[tuple[int, Obj]]:
    found = []
    for each in dig(component, "podSets", []):
        if not isinstance(template := dig(component, re.sub(r"\[(\d+)]", r".\1", each["path"])), dict):
            raise ValueError(f"podSets: there is no pod template at {each['path']}; correct the path")
        found.append((dig(each, "replicas", 1), template))
    return found


def _inferred(component: Obj) -> list[tuple[int, Obj]]:
    """Any other kind is taken to have no pods."""
    obj = component["template"]
    spec = dig(obj, "spec", {})
    match obj["apiVersion"], obj["kind"]:
        case "v1", "Pod":
            return [(1, obj)]
        case "batch/v1", "Job":
            return [(parallel_pods(spec), spec["template"])]
        case "jobset.x-k8s.io/v1alpha2", "JobSet":
            entries = [(dig(each, "replicas", 1), each["template"]["spec"]) for each in spec["replicatedJobs"]]
            return [(replicas * parallel_pods(job), job["template"]) for replicas, job in entries]
        case "apps/v1", "Deployment" | "StatefulSet":
            groups = [spec]
        case "kubeflow.org/v1", "PyTorchJob":
            groups = list(filter(None, map(spec["pytorchReplicaSpecs"].get, ("Master", "Worker"))))
        case "ray.io/v1", "RayCluster" | "RayJob":
            cluster = dig(spec, "rayClusterSpec", spec)
            groups = [cluster["headGroupSpec"], *dig(cluster, "workerGroupSpecs", [])]
        case _:
            groups = []
    return [(dig(each, "replicas", 1), each["template"]) for each in groups]


def _as_read(template: Obj) -> Obj:
    """Kueue is given only some of a template's fields, so it misses sidecars and pod-level resources."""
    spec = clone(template["spec"])
    for name in ("resources", "runtimeClassName"):
        spec.pop(name, None)
    for each in dig(spec, "initContainers", []):
        each.pop("restartPolicy", None)
    return {"spec": spec}
