"""The manager's connections to its workers."""

import time
from functools import partial

from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Trigger
from harness.jobs.registry import Kinds
from harness.kube.connection import Connection
from harness.kube.kueue import MULTIKUEUE_CLUSTER, WORKLOAD, prebuilt_workload_of
from harness.kube.objects import Key, Obj, controller_of, key_of, name_of, namespace_of
from harness.kube.resources import Resource


class Worker:
    """One connection. It counts as up while its watch on Workloads is."""

    def __init__(self, name: str, kubeconfig: bytes, client: Client) -> None:
        self.name = name
        self.kubeconfig = kubeconfig
        self.client = client
        self.workloads = client.cache.informer(WORKLOAD, eager=True)
        self.job_names: dict[Key, tuple[Resource, str]] = {}
        """For each Workload, the job here that was made for it."""
        self.wanted_names: dict[Key, Key] = {}
        """For each job that may be sent here, the Workload to wake when a job of that name comes or goes."""

    @property
    def connected(self) -> bool:
        return self.workloads.synced and self.workloads.last_error is None

    def read_afresh(self, resource: Resource, name: str, namespace: str) -> Obj | None:
        """The cache takes the answer in, so that no later read from it goes back in time."""
        if found := self.client.find(resource, name, namespace):
            self.client.cache.remember(resource, found)
        return found


class Workers:
    """Written by the controller of MultiKueueClusters, and read by the dispatcher."""

    def __init__(self, client: Client, kinds: Kinds) -> None:
        self.health_changed = Trigger()
        """Fires with a MultiKueueCluster's key."""
        self.remote_changed = Trigger()
        """Fires with a Workload's key."""
        self._client = client
        self._kinds = kinds
        self._workers: dict[str, Worker] = {}
        self._lost_since: dict[str, float] = {}

    def connect(self, name: str, kubeconfig: bytes) -> Worker:
        """The worker's connection, made anew if its kubeconfig has changed."""
        if (present := self._workers.get(name)) and present.kubeconfig == kubeconfig:
            return present
        self.disconnect(name)
        if unapplied := Connection.from_kubeconfig(kubeconfig).unapplied:
            raise NotImplementedError(f"The reference does not follow `{unapplied[0]}` in a kubeconfig")
        worker = self._workers[name] = Worker(name, kubeconfig, self._client.connect(kubeconfig))
        worker.workloads.on_health(partial(self._note_health, name))
        worker.workloads.on_change(lambda workload: self.remote_changed.fire(key_of(workload)))
        for kind in self._kinds:
            worker.client.cache.informer(kind.resource).on_change(partial(self._note_job, worker, kind.resource))
        self._note_health(name)
        return worker

    def disconnect(self, name: str) -> None:
        if worker := self._workers.pop(name, None):
            worker.client.close()

    def connected(self) -> dict[str, Worker]:
        return {name: worker for name, worker in list(self._workers.items()) if worker.connected}

    def lost_for(self, name: str) -> float:
        """Seconds since this was first asked in the worker's present outage, whose start wakes the dispatcher."""
        return time.monotonic() - self._lost_since.setdefault(name, time.monotonic())

    def _note_health(self, name: str) -> None:
        if name in self.connected():
            self._lost_since.pop(name, None)
        self.health_changed.fire(Key(MULTIKUEUE_CLUSTER.kind, "", name))

    def _note_job(self, worker: Worker, resource: Resource, job: Obj) -> None:
        if waiting := worker.wanted_names.get(key_of(job)):
            self.remote_changed.fire(waiting)
        # A job's children inherit its annotations.
        if (workload := prebuilt_workload_of(job)) and controller_of(job) is None:
            key = Key(WORKLOAD.kind, namespace_of(job), workload)
            worker.job_names[key] = resource, name_of(job)
            self.remote_changed.fire(key)
