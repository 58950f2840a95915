"""What a cluster adds to a pod template before Kueue counts it."""

from collections.abc import Iterable

from harness.jobs.usage import format_amounts, parse_amounts
from harness.kube.objects import Obj, clone, dig, ensure, name_of
from harness.kube.resources import Resource

RUNTIME_CLASS = Resource("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", namespaced=False)
LIMIT_RANGE = Resource("v1", "LimitRange", "limitranges")


def with_defaults(template: Obj, runtime_classes: Iterable[Obj], limit_ranges: Iterable[Obj]) -> Obj:
    """A copy with its RuntimeClass's overhead, and with the container defaults of its namespace's LimitRanges."""
    template = clone(template)
    spec = ensure(template, "spec")
    for each in runtime_classes:
        if name_of(each) == spec.get("runtimeClassName") and not spec.get("overhead"):
            spec["overhead"] = dig(each, "overhead.podFixed", {})
    rules = [rule for each in limit_ranges for rule in dig(each, "spec.limits", []) if rule["type"] == "Container"]
    for rule in rules:
        # The apiserver fills each of these in from the next, and a LimitRange in a file has not been through it.
        default = dig(rule, "min", {}) | dig(rule, "max", {}) | dig(rule, "default", {})
        requests = format_amounts(parse_amounts(default | dig(rule, "defaultRequest", {})))
        for container in dig(spec, "initContainers", []) + dig(spec, "containers", []):
            ensure(container, "resources")["requests"] = requests | dig(container, "resources.requests", {})
    return template
