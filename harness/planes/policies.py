"""Serving MutatingAdmissionPolicies, which most versions of Kubernetes have only behind a gate."""

from collections.abc import Iterable, Iterator, Sequence

from harness.kube.api import Api
from harness.kube.errors import ApiError
from harness.kube.objects import Obj, dig
from harness.kube.resources import CONFIG_MAP, Resource
from harness.planes.authorizer import WaitUntil

GROUP = "admissionregistration.k8s.io"
POLICY, BINDING = "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding"
API_VERSIONS = tuple(f"{GROUP}/{each}" for each in ("v1", "v1beta1", "v1alpha1"))
"""All have the same fields."""
PROBE_LABEL = "mkharness.test/probe"
_SENTINEL = "mkharness-probe"
_MUTATED = "mutated/by-the-probe"


def gated_version(kubernetes_version: str) -> str | None:
    """The API version to turn on, or None for a Kubernetes that serves v1 as it is."""
    minor = ".".join(kubernetes_version.split(".")[:2])
    versions = {"1.32": "v1alpha1", "1.33": "v1alpha1", "1.34": "v1beta1", "1.35": "v1beta1"}
    return f"{GROUP}/{versions[minor]}" if minor in versions else None


def as_served(obj: Obj, kubernetes_version: str) -> Obj:
    if obj["kind"] not in (POLICY, BINDING):
        return obj
    return {**obj, "apiVersion": gated_version(kubernetes_version) or API_VERSIONS[0]}


def sentinel() -> list[Obj]:
    """A policy that gives one labelled dry run a name that no object may have."""
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": ["CREATE"]}
    renaming = {"expression": f'Object{{metadata: Object.metadata{{name: "{_MUTATED}"}}}}'}
    policy = {
        "matchConstraints": {"resourceRules": [rule], "objectSelector": {"matchLabels": {PROBE_LABEL: _SENTINEL}}},
        "mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": renaming}],
        "reinvocationPolicy": "Never",
    }
    head = {"apiVersion": API_VERSIONS[0], "metadata": {"name": _SENTINEL}}
    return [{**head, "kind": POLICY, "spec": policy}, {**head, "kind": BINDING, "spec": {"policyName": _SENTINEL}}]


def wait_for_policies(admin: Api, policies: Iterable[Obj], crds: Sequence[Obj], wait_until: WaitUntil) -> None:
    """Return once the sentinel mutates each custom kind that a policy names.

    The apiserver looks for their schemas only every 5 s, and until then it answers a matching write with 503.
    """
    rules = [rule for each in policies for rule in dig(each, "spec.matchConstraints.resourceRules", [])]
    waiting = {CONFIG_MAP, *(each for each in _served(crds) if any(_names(rule, each) for rule in rules))}

    def all_mutated() -> bool:
        waiting.difference_update([each for each in waiting if _is_mutated(admin, each)])
        return not waiting

    wait_until(all_mutated, "the mutating admission policies to come into force")


def _served(crds: Sequence[Obj]) -> Iterator[Resource]:
    for spec in (crd["spec"] for crd in crds):
        names, is_namespaced = spec["names"], spec["scope"] == "Namespaced"
        for version in (each["name"] for each in spec["versions"] if each["served"]):
            yield Resource(f"{spec['group']}/{version}", names["kind"], names["plural"], is_namespaced)


def _names(rule: Obj, resource: Resource) -> bool:
    plurals = [each.partition("/")[0] for each in rule["resources"]]
    own = (resource.group, resource.api_version.partition("/")[2], resource.plural)
    listed = (rule["apiGroups"], rule["apiVersions"], plurals)
    return all(name in names or "*" in names for name, names in zip(own, listed, strict=True))


def _is_mutated(admin: Api, resource: Resource) -> bool:
    metadata = {"name": _SENTINEL, "labels": {PROBE_LABEL: _SENTINEL}}
    probe = {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata}
    try:
        admin.call("POST", resource.path("default"), probe, query={"dryRun": "All"})
    except ApiError as error:
        return error.code == 422 and _MUTATED in error.message
    return False
