"""Giving Workloads the new value of their WorkloadPriorityClass."""

from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Watch
from harness.kube.kueue import WORKLOAD, WORKLOAD_PRIORITY_CLASS
from harness.kube.objects import Key, dig


class PriorityClasses:
    def __init__(self, client: Client) -> None:
        self._client = client

    def watches(self) -> list[Watch]:
        return [Watch(WORKLOAD_PRIORITY_CLASS)]

    def reconcile(self, key: Key) -> None:
        value = dig(self._client.cache.find(WORKLOAD_PRIORITY_CLASS, key.name), "value")
        for workload in self._client.cache.list(WORKLOAD) if value is not None else ():
            named = dig(workload, "spec.priorityClassRef", {})
            is_of_class = (named.get("kind"), named.get("name")) == (WORKLOAD_PRIORITY_CLASS.kind, key.name)
            if is_of_class and workload["spec"].get("priority") != value:
                workload["spec"]["priority"] = value
                self._client.update(workload)
