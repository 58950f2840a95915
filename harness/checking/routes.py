"""Where each of the manager's LocalQueues leads, and what stands in the way before any job is sent."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from harness.checking.report import Finding
from harness.checking.site import Site
from harness.jobs.crds import crd_name
from harness.jobs.kind import JobKind
from harness.jobs.kinds.training_runtimes import CLUSTER_TRAINING_RUNTIME, TRAINING_RUNTIME
from harness.kube import kueue, rbac
from harness.kube.objects import Key, Obj, dig, key_of, name_of, namespace_of
from harness.kube.resources import CRD, NAMESPACE


@dataclass(frozen=True, eq=False)
class Route:
    local_queue: Obj
    cluster_queue: Obj
    offered: Sequence[Site]
    """The workers that its jobs are offered to. With none, they run on the manager."""

    @property
    def namespace(self) -> str:
        return namespace_of(self.local_queue)

    def queue_on(self, site: Site) -> Obj | None:
        return site.find(kueue.LOCAL_QUEUE, name_of(self.local_queue), self.namespace)

    def __str__(self) -> str:
        return f"{self.namespace}/{name_of(self.local_queue)}"


class Routes:
    def __init__(self, manager: Site, workers: Sequence[Site]) -> None:
        self._manager, self._workers = manager, workers
        found = [(each, manager.cluster_queue_of(each)) for each in manager.all(kueue.LOCAL_QUEUE)]
        self.all = [Route(each, queue, self._offered_by(queue)) for each, queue in found if queue]

    def destinations(self, route: Route) -> list[Site]:
        """Those that a job can reach. Why it cannot reach another is a finding, or is on purpose."""
        manager = self._manager
        if not manager.is_active(route.local_queue):
            return []
        connected = [
            each for each in route.offered if manager.is_active(manager.find(kueue.MULTIKUEUE_CLUSTER, each.name))
        ]
        return [each for each in connected if each.is_active(route.queue_on(each))] if route.offered else [manager]

    def findings(self, kinds: Iterable[JobKind]) -> Iterator[Finding]:
        if not self._manager.all(kueue.LOCAL_QUEUE):
            yield Finding(
                self._manager.name, "LocalQueue", "there is none, so no job can be queued", self._manager.system.origins
            )
        yield from self._missing_crds(kinds)
        yield from self._unused_workers()
        yield from self._missing_on_the_manager()
        for route in self.all:
            for worker in (each for each in route.offered if not route.queue_on(each)):
                yield from self._missing_queue(route, worker)
            if self._is_local(route.cluster_queue) and (
                having := [each.name for each in self._workers if route.queue_on(each)]
            ):
                effect = f"the jobs of {route} would run on the manager, though {having[0]} has that queue"
                cause = f"it has no MultiKueue admission check, so {effect}; add the check"
                yield self._manager.finding(route.cluster_queue, cause)

    def _offered_by(self, cluster_queue: Obj) -> list[Site]:
        checks = [self._manager.find(kueue.ADMISSION_CHECK, name) for name in kueue.queue_checks(cluster_queue)]
        names = [name for each in checks for name in dig(self._manager.configuration_of(each), "spec.clusters", [])]
        return [each for each in self._workers if each.name in names]

    def _is_local(self, cluster_queue: Obj) -> bool:
        return self._manager.is_active(cluster_queue) and not self._offered_by(cluster_queue)

    def _missing_crds(self, kinds: Iterable[JobKind]) -> Iterator[Finding]:
        """The manager watches each enabled kind on each worker, and takes one that fails for lost."""
        sites = [self._manager, *self._workers]
        for kind, site in ((kind, site) for kind in kinds for site in sites):
            if (name := crd_name(kind.resource)) in site.system.lacking_crds(kind):
                key = Key(CRD.kind, "", name)
                model = next((each for each in sites if each.was_given(key)), site)
                effect = "can take no such job" if site is self._manager else "cannot connect to this worker"
                yield site.lacks(
                    key, f"and {self._manager.name} has {kind.kueue_framework} enabled, so it {effect}; add it", model
                )

    def _unused_workers(self) -> Iterator[Finding]:
        manager = self._manager
        queues = manager.all(kueue.CLUSTER_QUEUE)
        used = [worker for each in queues for worker in self._offered_by(each)]
        # While a queue's own checks are broken, there is no telling which workers it was meant for.
        is_known = all(manager.is_active(each) or self._offered_by(each) for each in queues)
        for worker in self._workers:
            key = Key(kueue.MULTIKUEUE_CLUSTER.kind, "", worker.name)
            if not manager.find(kueue.MULTIKUEUE_CLUSTER, worker.name):
                if not manager.was_given(key):
                    yield manager.lacks(key, f"so the worker {worker.name} can get no job; add it", manager)
            elif is_known and worker not in used:
                yield manager.finding(
                    key,
                    "no ClusterQueue's admission check lists it, so it can get no job; add it to a MultiKueueConfig",
                )

    def _missing_on_the_manager(self) -> Iterator[Finding]:
        """What a worker has for the manager's jobs. It may have more, for jobs of its own."""
        manager, fed = self._manager, [name_of(each.cluster_queue) for each in self.all]
        for queue in (each for each in manager.all(kueue.CLUSTER_QUEUE) if name_of(each) not in fed):
            for worker in self._offered_by(queue):
                for each in worker.all(kueue.LOCAL_QUEUE):
                    if dig(each, "spec.clusterQueue") == name_of(queue) and not manager.was_given(key_of(each)):
                        yield manager.lacks(key_of(each), f"so no job can use the {key_of(queue)}; add it", worker)
                        return
        for resource in (TRAINING_RUNTIME, CLUSTER_TRAINING_RUNTIME):
            for each in self._workers[0].all(resource):
                sites = [
                    site
                    for site in (manager, *self._workers)
                    if not site.find(resource, name_of(each), namespace_of(each))
                ]
                if sites == [manager] and namespace_of(each) in ("", *(route.namespace for route in self.all)):
                    yield manager.lacks(
                        key_of(each), "though every worker has it, so no TrainJob can name it; add it", self._workers[0]
                    )

    def _missing_queue(self, route: Route, worker: Site) -> Iterator[Finding]:
        """A worker that has no quota for the queue lacks it on purpose."""
        manager, key = self._manager, key_of(route.local_queue)
        labels = worker.labels_of_namespace(route.namespace) or manager.labels_of_namespace(route.namespace)
        elsewhere = [dig(route.queue_on(each), "spec.clusterQueue") for each in (manager, *self._workers)]
        fed = [dig(each, "spec.clusterQueue") for each in worker.all(kueue.LOCAL_QUEUE)]
        for queue in () if worker.was_given(key) else worker.all(kueue.CLUSTER_QUEUE):
            selector, cohort = dig(queue, "spec.namespaceSelector"), dig(queue, "spec.cohortName")
            is_waiting_for_one = name_of(queue) not in fed and (selector or not cohort)
            is_open = selector is not None and rbac.selects(selector, labels)
            if (
                is_open
                and (name_of(queue) in elsewhere or is_waiting_for_one)
                and (cohort or any(kueue.nominal_quota(queue).values()))
            ):
                missing = key if worker.find(NAMESPACE, route.namespace) else Key(NAMESPACE.kind, "", route.namespace)
                yield worker.lacks(
                    missing, f"so the jobs of {route} cannot use their quota in the {key_of(queue)}; add it", manager
                )
                return
