"""Kinds that Kueue has no code for, which it dispatches as external frameworks.

Kueue then only copies the job and mirrors its status. The kind's own controller has to make its Workload, and to start
and stop it. Unless the user's Configuration declares the kind, the reference's job controller plays that part.
"""

from collections.abc import Sequence

from harness.jobs.kind import JobKind
from harness.kube import kueue, rbac
from harness.kube.conditions import is_true
from harness.kube.objects import Key, Obj, clone, controller_of, dig, ensure
from harness.systems.reference.job_controller import JobController
from harness.systems.reference.workloads import set_in_use

INTEGRATION_NAME = "integration"
_ROLE = "mkharness-external-frameworks"


class Integration(JobController):
    def reconcile(self, key: Key) -> float | None:
        """Kueue leaves it to a kind's controller to let go of a Workload that has finished."""
        workload = self._client.cache.find(kueue.WORKLOAD, key.name, key.namespace)
        if workload and is_true(workload, "Finished") and self._kinds.of(controller_of(workload)):
            set_in_use(self._client, workload, False)
        return super().reconcile(key)


def can_be_external(kind: JobKind) -> bool:
    """Kueue looks for `managedBy` only at the top of the spec."""
    return kind.kueue_framework is None and kind.policy_path == "spec" and "managedBy" not in kind.annotated_policy


def framework_name(kind: JobKind) -> str:
    group, _, version = kind.resource.api_version.partition("/")
    return f"{kind.resource.kind}.{version}.{group}"


def declared_in(config: Obj) -> list[str]:
    return [dig(each, "name", each) for each in dig(config, "multiKueue.externalFrameworks", [])]


def declaring(config: Obj, kinds: Sequence[JobKind]) -> Obj:
    config = clone(config)
    for name in map(framework_name, kinds):
        ensure(config, "multiKueue").setdefault("externalFrameworks", []).append({"name": name})
        if name not in (owners := ensure(config, "integrations").setdefault("externalFrameworks", [])):
            owners.append(name)
    return config


def access_to(kinds: Sequence[JobKind], account: str) -> list[Obj]:
    """Kueue's own role covers only the kinds that it was built with."""
    namespace, _, name = account.partition("/")
    rules = [
        {"apiGroups": [each.group], "resources": [each.plural, f"{each.plural}/status"], "verbs": ["*"]}
        for each in (kind.resource for kind in kinds)
    ]
    common = {"apiVersion": rbac.CLUSTER_ROLE.api_version, "metadata": {"name": _ROLE}}
    role = {"apiGroup": rbac.GROUP, "kind": rbac.CLUSTER_ROLE.kind, "name": _ROLE}
    subject = {"kind": rbac.SERVICE_ACCOUNT.kind, "namespace": namespace, "name": name}
    return [
        {**common, "kind": rbac.CLUSTER_ROLE.kind, "rules": rules},
        {**common, "kind": "ClusterRoleBinding", "roleRef": role, "subjects": [subject]},
    ]
