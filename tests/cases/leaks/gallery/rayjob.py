"""Kueue's bug, as RayJob had it: an autoscaling job's RayCluster is read through a package's one reconciler."""

from harness import Watch, dig

from .common import workload

reconciler = None


class Corrected:
    def __init__(self, client):
        self.client = client

    def watches(self):
        return [Watch("RayJob")]

    def reconcile(self, key):
        if job := self.client.cache.find("RayJob", key.name, key.namespace):
            name = dig(job, "status.rayClusterName")
            spec = self.raycluster(name)["spec"] if name else job["spec"]["rayClusterSpec"]
            counts = {group["groupName"]: group["replicas"] for group in spec["workerGroupSpecs"]}
            self.client.apply(workload(job, counts))

    def raycluster(self, name):
        return self.client.get("RayCluster", name)


class Leaky(Corrected):
    def __init__(self, client):
        global reconciler
        super().__init__(client)
        reconciler = self

    def raycluster(self, name):
        return reconciler.client.get("RayCluster", name)
