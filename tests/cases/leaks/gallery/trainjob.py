"""Kueue's bug, as TrainJob had it: pod sets come from a runtime that is read through a package's one reconciler."""

from harness import Watch, dig

from .common import workload

reconciler = None


class Corrected:
    def __init__(self, client):
        self.client = client

    def watches(self):
        return [Watch("TrainJob")]

    def reconcile(self, key):
        if job := self.client.cache.find("TrainJob", key.name, key.namespace):
            runtime = self.runtime(job["spec"]["runtimeRef"])
            self.client.apply(workload(job, {"node": dig(runtime, "spec.mlPolicy.numNodes")}))

    def runtime(self, reference):
        return self.client.get(reference["kind"], reference["name"])


class Leaky(Corrected):
    def __init__(self, client):
        global reconciler
        super().__init__(client)
        reconciler = self

    def runtime(self, reference):
        return reconciler.client.get(reference["kind"], reference["name"])
