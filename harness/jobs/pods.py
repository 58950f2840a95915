"""Pod templates for builders, and what admission adds to a template."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import MappingProxyType

from harness.kube.kueue import ELASTIC_ANNOTATION, GROUP
from harness.kube.objects import Obj, annotations_of, dig, ensure, merged
from harness.kube.quantities import Quantity
from harness.kube.resources import Resource

IMAGE = "example.invalid/never-pulled"
GPU = "nvidia.com/gpu"

POD_SET_LABEL = f"{GROUP}/podset"
LOCAL_QUEUE_LABEL = f"{GROUP}/local-queue-name"
CLUSTER_QUEUE_LABEL = f"{GROUP}/cluster-queue-name"
WORKER_POD_LABEL = f"{GROUP}/multikueue-worker-workload-pod"
WORKLOAD_ANNOTATION = f"{GROUP}/workload"

Requests = Mapping[str, Quantity]
"""What one pod asks for, such as `{"cpu": "500m", "memory": "1Gi", "gpu": 1}`. `gpu` is `nvidia.com/gpu`."""

EXAMPLE_WORKER: Requests = MappingProxyType({"cpu": "1250m", "memory": "3Gi", "gpu": 1})
"""What each worker pod asks for in the examples of the built-in kinds."""


def resource_amounts(requests: Requests) -> dict[str, str]:
    return {GPU if name == "gpu" else name: str(amount) for name, amount in requests.items()}


def resource_requirements(requests: Requests | None) -> Obj:
    amounts = resource_amounts({"cpu": 1} if requests is None else requests)
    # Kubernetes demands a limit for every extended resource.
    limits = {name: amount for name, amount in amounts.items() if "/" in name}
    return {"requests": amounts, **({"limits": limits} if limits else {})}


def pod_template(container: str, requests: Requests | None = None, **spec: object) -> Obj:
    """Return a pod template with one container of that name, which asks for `requests`, by default one cpu.

    `spec` gives more fields of the pod's spec, such as `restartPolicy="Never"`. The image is a name that is never
    pulled.
    """
    only = {"name": container, "image": IMAGE, "resources": resource_requirements(requests)}
    return {"spec": {"containers": [only], **spec}}


def has_ended(pod: Obj) -> bool:
    return dig(pod, "status.phase") in ("Succeeded", "Failed")


def manifest(resource: Resource, name: str, spec: Obj, overrides: Obj | None = None) -> Obj:
    return {
        "apiVersion": resource.api_version,
        "kind": resource.kind,
        "metadata": {"name": name},
        "spec": merged(spec, overrides or {}),
    }


def is_elastic(job: Obj) -> bool:
    return annotations_of(job).get(ELASTIC_ANNOTATION) == "true"


def make_elastic(job: Obj) -> None:
    ensure(job, "metadata.annotations")[ELASTIC_ANNOTATION] = "true"


@dataclass(frozen=True)
class Placement:
    """What one pod set's template gains when its job starts."""

    labels: dict[str, str]
    annotations: dict[str, str]
    node_selector: dict[str, str] = field(default_factory=dict)
    tolerations: list[Obj] = field(default_factory=list)

    def apply_to(self, template: Obj) -> None:
        ensure(template, "metadata.labels").update(self.labels)
        ensure(template, "metadata.annotations").update(self.annotations)
        spec = ensure(template, "spec")
        if self.node_selector:
            ensure(spec, "nodeSelector").update(self.node_selector)
        if self.tolerations:
            present = spec.get("tolerations") or []
            spec["tolerations"] = present + [each for each in self.tolerations if each not in present]


def restore(template: Obj, original: Obj) -> None:
    """Undo a placement, given the template as the Workload recorded it."""
    for section, added in (
        ("labels", (POD_SET_LABEL, LOCAL_QUEUE_LABEL, CLUSTER_QUEUE_LABEL, WORKER_POD_LABEL)),
        ("annotations", (WORKLOAD_ANNOTATION,)),
    ):
        if entries := dig(template, f"metadata.{section}"):
            for name in added:
                entries.pop(name, None)
            if not entries:
                del template["metadata"][section]
    for name in ("nodeSelector", "tolerations"):
        template["spec"].pop(name, None)
        if value := dig(original, f"spec.{name}"):
            template["spec"][name] = value
