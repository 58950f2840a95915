"""Matching labels, as Kubernetes does."""

from collections.abc import Mapping

from harness.kube.objects import Obj, dig

_REQUIRED = "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"


def selects(selector: Obj, labels: Mapping[str, str]) -> bool:
    wanted = dig(selector, "matchLabels", {}).items()
    return wanted <= labels.items() and all(_holds(rule, labels) for rule in dig(selector, "matchExpressions", []))


def suits_nodes(template: Obj, labels: Mapping[str, str]) -> bool:
    """Whether pods may run on nodes with a flavor's labels. What they ask of any other label does not count."""
    if any(labels.get(key, value) != value for key, value in dig(template, "spec.nodeSelector", {}).items()):
        return False
    return any(
        all(_holds(rule, labels) for rule in dig(term, "matchExpressions", []) if rule["key"] in labels)
        for term in dig(template, _REQUIRED) or [{}]
    )


def _holds(rule: Obj, labels: Mapping[str, str]) -> bool:
    operator, value, values = rule.get("operator"), labels.get(rule["key"]), dig(rule, "values", [])
    if operator in ("Gt", "Lt"):
        try:
            [bound] = values
            return int(str(value)) > int(bound) if operator == "Gt" else int(str(value)) < int(bound)
        except ValueError:
            return False
    found = value in values if operator in ("In", "NotIn") else value is not None
    return found == (operator in ("In", "Exists"))
