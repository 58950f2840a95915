"""Defaulting and validating queued jobs as they are created."""

from functools import partial

from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Admission, Denied, Webhook
from harness.jobs.kind import JobKind, MissingDependencyError
from harness.jobs.kinds.rayjob import RAYJOB
from harness.jobs.manifest_mistakes import checked, explained, read_components
from harness.jobs.registry import Kinds
from harness.kube import kueue
from harness.kube.objects import Obj, controller_of, dig, ensure, labels_of, namespace_of

_UNMANAGED_NAMESPACES = ("kube-system", kueue.SYSTEM_NAMESPACE)


def is_eligible(kinds: Kinds, kind: JobKind, job: Obj) -> bool:
    """Whether a queue label would count. A job's children run under the job's own Workload."""
    return _is_in_reach(kinds, job) and kind.is_queueable(job)


def _is_in_reach(kinds: Kinds, job: Obj) -> bool:
    return kinds.of(controller_of(job)) is None and namespace_of(job) not in _UNMANAGED_NAMESPACES


def job_webhooks(client: Client, kinds: Kinds) -> list[Webhook]:
    return [Webhook(kind.resource, partial(_admit, client, kinds, kind)) for kind in kinds]


def _admit(client: Client, kinds: Kinds, kind: JobKind, admission: Admission) -> None:
    job, cache = admission.object, client.cache
    # Kueue's webhook treats a RayJob for an existing cluster like any other, though nothing will ever resume it.
    if not _is_in_reach(kinds, job) or not (kind.is_queueable(job) or kind.resource == RAYJOB):
        return
    if kueue.QUEUE_LABEL not in labels_of(job):
        if not cache.find(kueue.LOCAL_QUEUE, "default", namespace_of(job)):
            return
        ensure(job, "metadata.labels")[kueue.QUEUE_LABEL] = "default"
    if kind.is_queueable(job):
        _validate(client, kind, job)
    kind.prepare_for_queueing(job)
    local = cache.find(kueue.LOCAL_QUEUE, labels_of(job)[kueue.QUEUE_LABEL], namespace_of(job))
    queue = cache.find(kueue.CLUSTER_QUEUE, dig(local, "spec.clusterQueue", ""))
    checks = [cache.find(kueue.ADMISSION_CHECK, name) for name in kueue.queue_checks(queue)]
    dispatches = any(dig(check, "spec.controllerName") == kueue.MULTIKUEUE for check in checks)
    if dispatches and kind.managed_by(job) == kind.operator:
        kind.set_policy(job, managedBy=kueue.MULTIKUEUE)


def _validate(client: Client, kind: JobKind, job: Obj) -> None:
    """The compact CRDs let through what the real schemas would have refused, so this checks the shape too."""
    try:
        with explained():
            if problems := kind.problems(checked(job)):
                raise Denied("; ".join(problems))
        # Through the client and not its cache, so that a runtime created a moment ago is found.
        read_components(kind, job, client)
    except (MissingDependencyError, ValueError) as error:
        raise Denied(str(error)) from None
