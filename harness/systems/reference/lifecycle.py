"""What happens to a Workload apart from scheduling: admission checks, eviction, requeueing, orphaning."""

from collections.abc import Iterable

from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Watch
from harness.jobs.registry import Kinds
from harness.kube.conditions import condition, is_true
from harness.kube.kueue import CLUSTER_QUEUE, LOCAL_QUEUE, WORKLOAD, has_quota
from harness.kube.objects import Key, Obj, clone, controller_of, dig, is_terminating, key_of, namespace_of
from harness.systems.reference.workloads import (
    admit_if_ready,
    evict,
    release_quota,
    save_status,
    set_in_use,
    set_observed,
    sync_checks,
)

_REQUEUE_REASONS = (
    ("Deactivated", "Reactivated"),
    ("ClusterQueueStopped", "ClusterQueueRestarted"),
    ("LocalQueueStopped", "LocalQueueRestarted"),
)


def complete_eviction(workload: Obj) -> None:
    """Give the quota back, now that nothing of the job runs."""
    evicted = condition(workload, "Evicted") or {}
    set_observed(workload, "Requeued", evicted["reason"] == "Preempted", evicted["reason"], evicted["message"])
    release_quota(workload, "Pending", evicted["message"])


class WorkloadLifecycle:
    def __init__(self, client: Client, kinds: Kinds) -> None:
        self._client = client
        self._kinds = kinds
        self._workloads = client.cache.informer(WORKLOAD)
        self._queue_generations: dict[Key, int] = {}

    def watches(self) -> Iterable[Watch]:
        return [Watch(WORKLOAD), Watch(CLUSTER_QUEUE, self._all_if_edited), Watch(LOCAL_QUEUE, self._all_if_edited)]

    def reconcile(self, key: Key) -> None:
        workload = self._client.cache.find(WORKLOAD, key.name, key.namespace)
        if workload is None:
            return
        owned = self._kinds.of(controller_of(workload)) is not None
        if is_true(workload, "Finished") or is_terminating(workload):
            # An unfinished job must be stopped first, which the job controller sees to.
            if is_true(workload, "Finished") or not owned:
                set_in_use(self._client, workload, False)
            return
        updated = clone(workload)
        if workload["spec"]["active"] and is_true(workload, "DeactivationTarget"):
            updated["spec"]["active"] = False
            self._client.update(updated)
            return
        self._advance(updated)
        if is_true(updated, "Evicted") and has_quota(updated) and not owned:
            complete_eviction(updated)
        save_status(self._client, workload, updated)

    def _advance(self, workload: Obj) -> None:
        local = self._client.cache.find(LOCAL_QUEUE, dig(workload, "spec.queueName", ""), namespace_of(workload))
        name = dig(workload, "status.admission.clusterQueue") or dig(local, "spec.clusterQueue", "")
        queue = self._client.cache.find(CLUSTER_QUEUE, name)
        states = {check["state"]: check for check in dig(workload, "status.admissionChecks", [])}
        drained = [each["kind"] for each in (queue, local) if each and dig(each, "spec.stopPolicy") == "HoldAndDrain"]
        if not workload["spec"]["active"]:
            _deactivate(workload)
        elif rejected := states.get("Rejected"):
            message = f"Admission check {rejected['name']} was rejected: {rejected['message']}"
            set_observed(workload, "DeactivationTarget", True, "AdmissionCheck", message)
        elif not has_quota(workload):
            if not drained:
                _requeue(workload)
        elif is_true(workload, "Evicted"):
            return
        elif retried := states.get("Retry"):
            evict(
                workload, "AdmissionCheck", f"Admission check {retried['name']} asked for a retry: {retried['message']}"
            )
        elif drained:
            evict(workload, f"{drained[0]}Stopped", f"The {drained[0]} is stopped")
        elif not is_true(workload, "Admitted"):
            if queue:
                sync_checks(workload, queue)
            admit_if_ready(workload)

    def _all_if_edited(self, queue: Obj) -> list[Key]:
        """A queue's status changes with every Workload, and only its spec matters here."""
        generation = queue["metadata"]["generation"]
        if self._queue_generations.get(key_of(queue)) == generation:
            return []
        self._queue_generations[key_of(queue)] = generation
        return [key_of(each) for each in self._workloads.objects()]


def _deactivate(workload: Obj) -> None:
    target = condition(workload, "DeactivationTarget")
    if not is_true(workload, "Evicted"):
        message = "The workload is deactivated" + (f" due to {target['message']}" if target else "")
        evict(workload, "Deactivated", message, dig(target, "reason", ""))
    if target:
        workload["status"]["conditions"].remove(target)


def _requeue(workload: Obj) -> None:
    requeued = condition(workload, "Requeued")
    if requeued and requeued["status"] == "False":
        reasons = (new for old, new in _REQUEUE_REASONS if requeued["reason"].startswith(old))
        reason = next(reasons, "BackoffFinished")
        set_observed(workload, "Requeued", True, reason, "The workload is back in its queue")
