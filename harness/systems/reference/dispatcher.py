"""Deciding which Workloads need a dispatch step, and sweeping up those that nothing owns."""

from collections.abc import Iterable

from harness.controllers.python.client import Client
from harness.controllers.python.reconciler import Trigger, Watch
from harness.jobs.kind import JobKind
from harness.jobs.registry import Kinds
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.errors import ClientClosedError
from harness.kube.kueue import ADMISSION_CHECK, MULTIKUEUE_CLUSTER, MULTIKUEUE_CONFIG, WORKLOAD
from harness.kube.objects import Key, Obj, controller_of, dig, is_terminating, key_of, name_of, uid_of
from harness.systems.reference.clusters import configured_clusters
from harness.systems.reference.config import ReferenceConfig
from harness.systems.reference.dispatch_step import Dispatch, show_as_idle
from harness.systems.reference.new_workloads import workload_key
from harness.systems.reference.nomination import Nominator
from harness.systems.reference.remotes import Remotes
from harness.systems.reference.workers import Workers
from harness.systems.reference.workloads import set_check

_SWEEP = Key("Dispatch", "", "sweep")


class Dispatcher:
    def __init__(self, client: Client, kinds: Kinds, workers: Workers, config: ReferenceConfig) -> None:
        self._client = client
        self._kinds = kinds
        self._workers = workers
        self._config = config
        self._nominator = Nominator(config)
        self._again = Trigger()
        self._dispatched: set[Key] = set()
        self._job_names: dict[Key, tuple[JobKind, str]] = {}
        self._sweeping = False

    def watches(self) -> Iterable[Watch | Trigger]:
        return [
            Watch(WORKLOAD),
            Watch(MULTIKUEUE_CONFIG),
            Watch(MULTIKUEUE_CLUSTER),
            *(Watch(kind.resource, self._workload_of) for kind in self._kinds),
            self._workers.remote_changed,
            self._workers.health_changed,
            self._again,
        ]

    def reconcile(self, key: Key) -> float | None:
        try:
            if key.kind == WORKLOAD.kind:
                return self._dispatch(key)
            if key == _SWEEP:
                return self._sweep()
        except ClientClosedError:
            # A worker's connection was replaced under us; its health event brings the key back.
            return None
        # Any other key is a change in which workers there are.
        for each in [*map(key_of, self._client.cache.informer(WORKLOAD).objects()), *self._dispatched]:
            self._again.fire(each)
        if self._config.gc_interval and not self._sweeping:
            self._again.fire(_SWEEP)
        return None

    def _workload_of(self, job: Obj) -> list[Key]:
        kind = self._kinds.of(job)
        if kind is None or kind.managed_by(job) != kueue.MULTIKUEUE:
            return []
        self._job_names[workload_key(job)] = kind, name_of(job)
        return [workload_key(job)]

    def _dispatch(self, key: Key) -> float | None:
        workload = self._client.cache.find(WORKLOAD, key.name, key.namespace)
        remotes = Remotes(key, self._config.origin)
        check = self._multikueue_check(workload)
        if check:
            self._dispatched.add(key)
        if workload is None or check is None or is_terminating(workload) or not kueue.holds_quota(workload):
            self._withdraw(key, remotes, workload)
            return None
        owner = controller_of(workload)
        kind = self._kinds.of(owner)
        if owner is None or kind is None:
            whose = f' for owner kind "{owner["apiVersion"]}, Kind={owner["kind"]}"' if owner else ""
            self._reject(workload, check, f"No multikueue adapter found{whose}")
            return None
        job = self._client.cache.find(kind.resource, owner["name"], key.namespace)
        if job is None or uid_of(job) != owner["uid"]:
            return None
        if kind.managed_by(job) != kueue.MULTIKUEUE:
            found = f'Expecting spec.managedBy to be "{kueue.MULTIKUEUE}" not "{kind.managed_by(job)}"'
            self._reject(workload, check, f"The owner is not managed by Kueue: {found}")
            return None
        configured = configured_clusters(self._client, self._client.cache.find(ADMISSION_CHECK, check["name"]))
        if configured is None:
            return None
        return Dispatch(
            self._client,
            self._workers,
            self._nominator,
            self._config,
            remotes,
            kind,
            job,
            workload,
            check,
            configured,
        ).step()

    def _withdraw(self, key: Key, remotes: Remotes, workload: Obj | None) -> None:
        """A job that has lost its Workload gets another only once it shows as idle, which no worker can say now."""
        kind, name = self._job_names.get(key, (None, ""))
        job = self._client.cache.find(kind.resource, name, key.namespace) if kind and not workload else None
        if not (job or key in self._dispatched) or not remotes.remove(self._workers.connected().values()):
            return
        if kind and job and workload_key(job) == key:
            show_as_idle(self._client, kind, job)

    def _multikueue_check(self, workload: Obj | None) -> Obj | None:
        for check in dig(workload, "status.admissionChecks", []):
            definition = self._client.cache.find(ADMISSION_CHECK, check["name"])
            if dig(definition, "spec.controllerName") == kueue.MULTIKUEUE:
                found: Obj = check
                return found
        return None

    def _reject(self, workload: Obj, check: Obj, message: str) -> None:
        if check["state"] == "Pending" and not is_true(workload, "Evicted"):
            set_check(check, "Rejected", f'{message}, Previously: "Pending"')
            self._client.update_status(workload)

    def _sweep(self) -> float:
        """Remove copies whose Workload went while this controller was not looking."""
        # The first call only starts the timer.
        if self._sweeping:
            for worker in self._workers.connected().values():
                for key in {*map(key_of, worker.workloads.objects()), *list(worker.job_names)}:
                    if self._client.cache.find(WORKLOAD, key.name, key.namespace) is None:
                        Remotes(key, self._config.origin).remove([worker])
        self._sweeping = True
        return self._config.gc_interval
