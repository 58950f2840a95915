"""Knowing when the apiserver has started to use the roles that it has stored."""

import secrets
from collections.abc import Callable

from harness.kube import rbac
from harness.kube.api import Api
from harness.kube.objects import Obj, dig

WaitUntil = Callable[[Callable[[], object], str], None]
_REVIEWS = "/apis/authorization.k8s.io/v1/subjectaccessreviews"


def wait_for_aggregation(admin: Api, wait_until: WaitUntil) -> None:
    wait_until(lambda: rbac.is_aggregated(admin.list(rbac.CLUSTER_ROLE)), "the ClusterRoles to be aggregated")


def wait_for_authorizer(admin: Api, wait_until: WaitUntil) -> None:
    """Return once every earlier change to a role or a binding is in force.

    The authorizer follows each of the four kinds by watch. When it knows a new one of each, it has come that far.
    """
    name = f"mkharness-probe-{secrets.token_hex(4)}"
    sentinels: list[Obj] = []
    for kind in ("Role", "ClusterRole"):
        head = {"apiVersion": rbac.CLUSTER_ROLE.api_version, "metadata": {"name": name}}
        rules = [{"apiGroups": [""], "resources": [name], "verbs": [kind]}]
        binding = {"roleRef": {"kind": kind, "name": name}, "subjects": [{"kind": "User", "name": name}]}
        sentinels += [{**head, "kind": kind, "rules": rules}, {**head, "kind": f"{kind}Binding", **binding}]
    for each in sentinels:
        admin.create(each)
    wait_until(
        lambda: all(
            may(admin, name, verb=kind, resource=name, namespace="default") for kind in ("Role", "ClusterRole")
        ),
        "the roles to come into force",
    )
    for each in sentinels:
        admin.delete(each["kind"], name)


def may(cluster: Api, user: str, **attributes: str) -> bool:
    """`attributes` are a `verb`, a `group`, a `resource` and a `namespace`."""
    groups = ["system:authenticated", "system:serviceaccounts"]
    groups.append(f"system:serviceaccounts:{rbac.account_of(user).partition('/')[0]}")
    review = {"spec": {"user": user, "groups": groups, "resourceAttributes": attributes}}
    return bool(dig(cluster.call("POST", _REVIEWS, review), "status.allowed"))
