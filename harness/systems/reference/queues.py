"""The status of ClusterQueues and LocalQueues, and the finalizers on what they use."""

import time
from collections.abc import Iterable
from fractions import Fraction

from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Watch
from harness.kube.conditions import condition, is_true
from harness.kube.kueue import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    LOCAL_QUEUE,
    MULTIKUEUE,
    RESOURCE_FLAVOR,
    WORKLOAD,
    charged_to,
    flavor_names,
    queue_checks,
    usage_of,
)
from harness.kube.objects import Key, Obj, clone, dig, ensure, is_terminating, name_of, namespace_of
from harness.kube.quantities import format_amount
from harness.systems.reference.scheduler import is_pending
from harness.systems.reference.workloads import save_status, set_in_use, set_observed

_CONFIGURATION = Key("Queues", "", "configuration")
_WORKLOADS = Key("Queues", "", "workloads")
_COUNT_BATCHING = 0.5


class QueueStatus:
    """A cluster has few queues, so each pass looks at all of them."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._cache = client.cache
        configuration = (CLUSTER_QUEUE, LOCAL_QUEUE, RESOURCE_FLAVOR, ADMISSION_CHECK)
        self._informers = {each.kind: client.cache.informer(each) for each in configuration}
        self._batch_end: float | None = None

    def watches(self) -> Iterable[Watch]:
        configuration = [Watch(each.resource, self._if_news) for each in self._informers.values()]
        return [*configuration, Watch(WORKLOAD, lambda _: [_WORKLOADS])]

    def reconcile(self, key: Key) -> float | None:
        # Workloads change in bursts, and the counts need only follow the end of each.
        if key == _WORKLOADS and (wait := self._until_batch_ends()):
            return wait
        workloads = self._cache.informer(WORKLOAD).objects()
        queues, local_queues = self._cache.list(CLUSTER_QUEUE), self._cache.list(LOCAL_QUEUE)
        pending = [(namespace_of(each), dig(each, "spec.queueName")) for each in workloads if is_pending(each)]
        for queue in queues:
            feeding = [each for each in local_queues if dig(each, "spec.clusterQueue") == name_of(queue)]
            waiting = sum(pending.count((namespace_of(each), name_of(each))) for each in feeding)
            self._update_cluster_queue(queue, charged_to(name_of(queue), workloads), waiting)
        for local in local_queues:
            self._update_local_queue(local, workloads, pending.count((namespace_of(local), name_of(local))))
        for kind, used in ((RESOURCE_FLAVOR, flavor_names), (ADMISSION_CHECK, queue_checks)):
            for obj in self._cache.list(kind):
                if not is_terminating(obj) or not any(name_of(obj) in used(queue) for queue in queues):
                    set_in_use(self._client, obj, not is_terminating(obj))
        return None

    def _if_news(self, obj: Obj) -> list[Key]:
        """Our own writes of the counts must not start another pass, or there would be no batching."""
        is_queue = obj["kind"] in (CLUSTER_QUEUE.kind, LOCAL_QUEUE.kind)
        observed = dig(condition(obj, "Active"), "observedGeneration") == obj["metadata"]["generation"]
        exists = self._informers[obj["kind"]].find(namespace_of(obj), name_of(obj)) is not None
        return [] if is_queue and observed and exists else [_CONFIGURATION]

    def _until_batch_ends(self) -> float | None:
        now = time.monotonic()
        self._batch_end = self._batch_end or now + _COUNT_BATCHING
        if now < self._batch_end:
            return self._batch_end - now
        self._batch_end = None
        return None

    def _update_cluster_queue(self, queue: Obj, holders: list[Obj], pending: int) -> None:
        if is_terminating(queue) and not holders:
            set_in_use(self._client, queue, False)
            return
        if not is_terminating(queue):
            queue = set_in_use(self._client, queue, True)
        updated = clone(queue)
        reason, message = self._obstacle(queue) or ("Ready", "Can admit new workloads")
        set_observed(updated, "Active", reason == "Ready", reason, message)
        _count(updated, queue, holders, pending, borrowed="0")
        save_status(self._client, queue, updated)

    def _obstacle(self, queue: Obj) -> tuple[str, str] | None:
        checks = {name: self._cache.find(ADMISSION_CHECK, name) for name in queue_checks(queue)}
        dispatching = [name for name, check in checks.items() if dig(check, "spec.controllerName") == MULTIKUEUE]
        rules = dig(queue, "spec.admissionChecksStrategy.admissionChecks", [])
        itself, every = [name_of(queue)], set(flavor_names(queue))
        obstacles = {
            "Terminating": itself if is_terminating(queue) else [],
            "Stopped": itself if dig(queue, "spec.stopPolicy", "None") != "None" else [],
            "FlavorNotFound": [name for name in flavor_names(queue) if not self._cache.find(RESOURCE_FLAVOR, name)],
            "AdmissionCheckNotFound": [name for name, check in checks.items() if check is None],
            "AdmissionCheckInactive": [name for name, check in checks.items() if not is_true(check, "Active")],
            "MultipleMultiKueueAdmissionChecks": dispatching if len(dispatching) > 1 else [],
            "MultiKueueAdmissionCheckAppliedPerFlavor": [
                rule["name"]
                for rule in rules
                if rule["name"] in dispatching and {*(rule.get("onFlavors") or every)} != every
            ],
        }
        for reason, culprits in obstacles.items():
            if culprits:
                return reason, f"Can't admit new workloads: {reason}: {', '.join(culprits)}"
        return None

    def _update_local_queue(self, local: Obj, workloads: list[Obj], pending: int) -> None:
        queue_name = dig(local, "spec.clusterQueue", "")
        queue = self._cache.find(CLUSTER_QUEUE, queue_name)
        if dig(local, "spec.stopPolicy", "None") != "None":
            reason, message = "Stopped", "LocalQueue is stopped"
        elif queue is None:
            reason, message = "ClusterQueueDoesNotExist", "Can't submit new workloads to clusterQueue"
        elif not is_true(queue, "Active"):
            reason, message = "ClusterQueueIsInactive", "Can't submit new workloads to clusterQueue"
        else:
            reason, message = "Ready", "Can submit new workloads to localQueue"
        holders = [
            each
            for each in charged_to(queue_name, workloads)
            if (namespace_of(each), dig(each, "spec.queueName")) == (namespace_of(local), name_of(local))
        ]
        updated = clone(local)
        set_observed(updated, "Active", reason == "Ready", reason, message)
        _count(updated, queue, holders, pending)
        save_status(self._client, local, updated)


def _count(target: Obj, queue: Obj | None, holders: list[Obj], pending: int, **extra: str) -> None:
    admitted = [each for each in holders if is_true(each, "Admitted")]
    status = ensure(target, "status")
    status.update(pendingWorkloads=pending, reservingWorkloads=len(holders), admittedWorkloads=len(admitted))
    for field, counted in (("flavorsReservation", holders), ("flavorsUsage", admitted)):
        usage = usage_of(counted)
        status[field] = [
            {
                "name": flavor["name"],
                "resources": [
                    {"name": name, "total": format_amount(name, usage.get((flavor["name"], name), Fraction())), **extra}
                    for name in sorted(each["name"] for each in flavor["resources"])
                ],
            }
            for group in dig(queue, "spec.resourceGroups", [])
            for flavor in group["flavors"]
        ]
