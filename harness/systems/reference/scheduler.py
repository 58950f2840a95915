"""Reserving quota for pending Workloads, in order."""

from collections.abc import Iterable, Mapping

from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Watch
from harness.jobs.defaults import LIMIT_RANGE, RUNTIME_CLASS, with_defaults
from harness.kube.conditions import condition, is_true
from harness.kube.errors import RequestError
from harness.kube.kueue import (
    CLUSTER_QUEUE,
    LOCAL_QUEUE,
    RESOURCE_FLAVOR,
    WORKLOAD,
    Usage,
    charged_to,
    flavor_names,
    has_quota,
    usage_of,
)
from harness.kube.objects import Key, Obj, clone, dig, ensure, is_terminating, labels_of, name_of, namespace_of
from harness.kube.resources import NAMESPACE
from harness.systems.reference.preemption import choose_victims, priority_of, queued_since
from harness.systems.reference.quota import NoFit, assign
from harness.systems.reference.selectors import selects
from harness.systems.reference.workloads import admit_if_ready, evict, save_status, set_observed, sync_checks

_PASS = Key("Scheduling", "", "pass")
_NAMESPACE_POLL = 1.0


def is_pending(workload: Obj) -> bool:
    return (
        not (has_quota(workload) or is_true(workload, "Finished") or is_terminating(workload))
        and dig(workload, "spec.active", True)
        and dig(condition(workload, "Requeued"), "status") != "False"
        and dig(condition(workload, "QuotaReserved"), "reason") != "OnHold"
    )


class Scheduler:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._unsure = False
        self._anything_pending = False
        self._again_after: float | None = None

    def watches(self) -> Iterable[Watch]:
        configuration = [Watch(kind, lambda _: [_PASS]) for kind in (CLUSTER_QUEUE, LOCAL_QUEUE, RESOURCE_FLAVOR)]
        return [Watch(WORKLOAD, self._if_it_matters), *configuration]

    def reconcile(self, key: Key) -> float | None:
        self._anything_pending = True  # Before the Workloads are read, so that no later change is passed over.
        # A write whose answer was lost may have reserved quota that the cache does not show yet.
        workloads = self._client.list(WORKLOAD) if self._unsure else self._client.cache.informer(WORKLOAD).objects()
        self._unsure, self._again_after = False, None
        in_order = sorted(filter(is_pending, workloads), key=lambda each: (-priority_of(each), queued_since(each)))
        self._anything_pending = bool(in_order)
        try:
            by_queue: dict[str, list[Obj]] = {}
            for workload in in_order:
                if queue := self._queue_of(workload):
                    by_queue.setdefault(queue, []).append(workload)
            for queue, pending in by_queue.items():
                self._schedule(queue, pending, charged_to(queue, workloads))
        except RequestError:
            self._unsure = True
            raise
        return self._again_after

    def _if_it_matters(self, workload: Obj) -> list[Key]:
        return [_PASS] if self._anything_pending or is_pending(workload) else []

    def _queue_of(self, workload: Obj) -> str | None:
        """The name of the Workload's ClusterQueue; if it has none that is active, the Workload is told."""
        local_name = dig(workload, "spec.queueName", "")
        local = self._client.cache.informer(LOCAL_QUEUE).find(namespace_of(workload), local_name)
        name: str = dig(local, "spec.clusterQueue", "")
        queue = self._client.cache.informer(CLUSTER_QUEUE).find("", name)
        if local is None:
            problem = f"LocalQueue {local_name} doesn't exist"
        elif dig(local, "spec.stopPolicy", "None") != "None":
            problem = f"LocalQueue {local_name} is inactive"
        elif queue is None:
            problem = f"ClusterQueue {name} doesn't exist"
        elif not is_true(queue, "Active") or dig(queue, "spec.stopPolicy", "None") != "None":
            problem = f"ClusterQueue {name} is inactive"
        else:
            return name
        self._keep_waiting(workload, queue, "Inadmissible", problem)
        return None

    def _schedule(self, name: str, pending: list[Obj], holders: list[Obj]) -> None:
        queue = self._client.cache.find(CLUSTER_QUEUE, name)
        flavors = {name_of(each): each for each in self._client.cache.list(RESOURCE_FLAVOR)}
        if queue is None or set(flavor_names(queue)) - flavors.keys():
            return
        used = usage_of(holders)
        for workload in pending:
            if not self._selects_namespace(queue, namespace_of(workload)):
                self._keep_waiting(workload, queue, "Pending", "workload namespace doesn't match ClusterQueue selector")
                continue
            try:
                admission = assign(self._as_counted(workload), queue, flavors, used)
            except NoFit as no_fit:
                preempting = self._preempt_for(workload, queue, flavors, holders)
                self._keep_waiting(workload, queue, "Pending", str(no_fit))
                # Nothing behind a preemptor may take the room that is being made for it.
                if preempting or dig(queue, "spec.queueingStrategy") == "StrictFIFO":
                    return
            else:
                holders.append(self._reserve(workload, queue, admission))
                _add(used, usage_of(holders[-1:]))

    def _as_counted(self, workload: Obj) -> Obj:
        cache = self._client.cache
        defaults = cache.list(RUNTIME_CLASS), cache.list(LIMIT_RANGE, namespace_of(workload))
        pod_sets = [
            each | {"template": with_defaults(each["template"], *defaults)} for each in workload["spec"]["podSets"]
        ]
        return {**workload, "spec": {**workload["spec"], "podSets": pod_sets}}

    def _reserve(self, workload: Obj, queue: Obj, admission: Obj) -> Obj:
        workload = clone(workload)
        ensure(workload, "status")["admission"] = admission
        sync_checks(workload, queue)
        set_observed(
            workload, "QuotaReserved", True, "QuotaReserved", f"Quota reserved in ClusterQueue {name_of(queue)}"
        )
        for type in ("Evicted", "Preempted"):
            if is_true(workload, type):
                previously = dig(condition(workload, type), "message")
                set_observed(workload, type, False, "QuotaReserved", f"Previously: {previously}")
        admit_if_ready(workload)
        return self._client.update_status(workload)

    def _preempt_for(self, workload: Obj, queue: Obj, flavors: Mapping[str, Obj], holders: list[Obj]) -> bool:
        def fits(staying: list[Obj]) -> bool:
            try:
                return bool(assign(self._as_counted(workload), queue, flavors, usage_of(staying)))
            except NoFit:
                return False

        victims = choose_victims(workload, queue["spec"]["preemption"]["withinClusterQueue"], holders, fits)
        message = f"Preempted to accommodate workload {name_of(workload)} due to prioritization in the ClusterQueue"
        for victim in clone(victims):
            if not is_true(victim, "Evicted"):
                evict(victim, "Preempted", message)
                set_observed(victim, "Preempted", True, "InClusterQueue", message)
                self._client.update_status(victim)
        return bool(victims)

    def _keep_waiting(self, workload: Obj, queue: Obj | None, reason: str, message: str) -> None:
        shown = condition(workload, "QuotaReserved") or {}
        # The figures at the end change with every admission; rewriting them would cost a write per waiter.
        if (shown.get("reason"), shown.get("message", "").partition(",")[0]) == (reason, message.partition(",")[0]):
            return
        updated = clone(workload)
        set_observed(updated, "QuotaReserved", False, reason, message)
        sync_checks(updated, queue)
        save_status(self._client, workload, updated)

    def _selects_namespace(self, queue: Obj, namespace: str) -> bool:
        selector = dig(queue, "spec.namespaceSelector")
        if not selector:
            return selector is not None
        if selects(selector, labels_of(self._client.get(NAMESPACE, namespace))):
            return True
        self._again_after = _NAMESPACE_POLL
        return False


def _add(used: Usage, more: Usage) -> None:
    for slot, amount in more.items():
        used[slot] = used.get(slot, 0) + amount
