"""The names in Kubernetes' RBAC. An account is written `NAMESPACE/NAME`."""

from collections.abc import Mapping

from harness.kube.objects import Obj, dig, labels_of
from harness.kube.resources import NAMESPACE, Resource, group_of

GROUP = "rbac.authorization.k8s.io"
SERVICE_ACCOUNT = Resource("v1", "ServiceAccount", "serviceaccounts")
CLUSTER_ROLE = Resource(f"{GROUP}/v1", "ClusterRole", "clusterroles", namespaced=False)
_USER_PREFIX = "system:serviceaccount:"


def user_of(account: str) -> str:
    return _USER_PREFIX + account.replace("/", ":")


def account_of(user: str) -> str:
    return user.removeprefix(_USER_PREFIX).replace(":", "/")


def grants_access(obj: Obj) -> bool:
    """Whether it is a role, a binding, an account, or a namespace, which those need."""
    is_core = obj["apiVersion"] == "v1" and obj["kind"] in (NAMESPACE.kind, SERVICE_ACCOUNT.kind)
    return is_core or group_of(obj["apiVersion"]) == GROUP


def selects(selector: Obj, labels: Mapping[str, str]) -> bool:
    def holds(term: Obj) -> bool:
        is_negated = term["operator"] in ("NotIn", "DoesNotExist")
        is_there = term["key"] in labels and (not term.get("values") or labels[term["key"]] in term["values"])
        return is_there != is_negated

    wanted = dig(selector, "matchLabels", {})
    return wanted.items() <= labels.items() and all(map(holds, dig(selector, "matchExpressions", [])))


def is_aggregated(roles: list[Obj]) -> bool:
    """Whether each ClusterRole that gathers the rules of others has them all."""
    return all(
        rule in dig(role, "rules", [])
        for role in roles
        for selector in dig(role, "aggregationRule.clusterRoleSelectors", [])
        for other in roles
        if selects(selector, labels_of(other))
        for rule in dig(other, "rules", [])
    )
