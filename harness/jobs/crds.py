"""The compact CRD of a kind that has no file in clusters/crds: its real names, and no schema to speak of."""

from collections.abc import Container, Iterable

from harness.jobs.kind import JobKind
from harness.kube.objects import Obj
from harness.kube.resources import CRD, Resource


def crd_name(resource: Resource) -> str:
    return f"{resource.plural}.{resource.group}"


def missing_crds(resources: Iterable[Resource], served: Container[str]) -> list[str]:
    """By name. Kubernetes's own kinds need none."""
    return [name for each in resources if "." in each.group and (name := crd_name(each)) not in served]


def compact_crds(kinds: Iterable[JobKind]) -> dict[str, Obj]:
    """By name. A group with no dot in it is one of Kubernetes's own."""
    return {crd_name(kind.resource): _compact_crd(kind.resource) for kind in kinds if "." in kind.resource.group}


def _compact_crd(resource: Resource) -> Obj:
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    version = {
        "name": resource.api_version.rpartition("/")[2],
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": anything, "status": anything}}},
    }
    names = {"kind": resource.kind, "plural": resource.plural}
    # The apiserver demands this in a group under k8s.io, as Spark's is.
    annotations = {"api-approved.kubernetes.io": "unapproved, for tests only"}
    return {
        "apiVersion": CRD.api_version,
        "kind": CRD.kind,
        "metadata": {"name": crd_name(resource), "annotations": annotations},
        "spec": {"group": resource.group, "scope": "Namespaced", "names": names, "versions": [version]},
    }
