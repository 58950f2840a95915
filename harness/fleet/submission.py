"""Getting a job, and what it needs, onto the fleet."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from harness.errors import InputError, UnknownNameError
from harness.execution.execution import Execution
from harness.fleet.cluster import Cluster
from harness.fleet.job import Job
from harness.history.waiting import Waiter
from harness.jobs.kind import JobKind
from harness.jobs.kubectl_exports import as_new, without_children
from harness.kube import kueue
from harness.kube.errors import ApiError
from harness.kube.manifests import objects_of, read_manifests
from harness.kube.objects import Obj, clone, dig, ensure, name_of
from harness.kube.resources import NAMESPACE
from harness.systems.spec import FleetSpec

Manifest = Obj | Iterable[Obj] | str | PathLike[str]


def objects_in(manifest: Manifest) -> tuple[str, list[Obj]]:
    """What to call the manifest in messages, and a copy of its objects."""
    if isinstance(manifest, str | PathLike):
        return str(manifest), without_children([obj for _, obj in read_manifests([Path(manifest)])])
    source = "the manifest"
    if not (objects := objects_of(source, [manifest] if isinstance(manifest, dict) else manifest)):
        raise InputError(source, "holds no Kubernetes object; add one")
    return source, clone(without_children(objects))


def _require_served(source: str, obj: Obj, cluster: Cluster) -> None:
    try:
        cluster.resource(obj["kind"], cluster._as_served(obj)["apiVersion"])
    except UnknownNameError as error:
        raise UnknownNameError(source, str(error), field=f"{obj['kind']} {dig(obj, 'metadata.name', '')}") from None


class Submitter:
    def __init__(self, spec: FleetSpec, clusters: Sequence[Cluster], waiter: Waiter, execution: Execution) -> None:
        self._spec = spec
        self._waiter = waiter
        self._execution = execution
        self._clusters = clusters
        self._provided: list[Obj] = []

    def apply_everywhere(self, source: str, objects: Iterable[Obj]) -> None:
        for obj in sorted(objects, key=lambda each: each["kind"] != NAMESPACE.kind):
            for cluster in self._clusters:
                self.apply(source, obj, cluster)

    def apply(self, source: str, obj: Obj, cluster: Cluster) -> Obj:
        if not dig(obj, "metadata.name"):
            raise InputError(source, f"a {obj['kind']} has no name; add one", field="metadata.name")
        _require_served(source, obj, cluster)
        try:
            return cluster.apply(as_new(obj, self._spec.kinds))
        except ApiError as error:
            error.add_note(f"{cluster.name} refused the {obj['kind']} {name_of(obj)} in {source}.")
            raise

    def submit(self, manifest: Manifest, queue: str | None, priority: str | None = None) -> Job:
        __tracebackhide__ = True
        source, objects = objects_in(manifest)
        found = self._spec.kinds.jobs_among(objects)
        if len(found) != 1:
            kinds = ", ".join(kind.name for kind in self._spec.kinds)
            raise InputError(source, f"holds {len(found)} jobs, and must hold one, of the kinds {kinds}")
        [(kind, members)] = found
        if self._spec.has_own_kinds and kind.name in self._spec.manager.left_out:
            raise InputError("the test's topology", f"leaves out the {kind.name} in {source}; add it", field="kinds")
        self._spec.require_kind(kind.name)
        for obj in objects:
            if obj["kind"] == kind.resource.kind:
                _require_served(source, obj, self._clusters[0])
        if not all(dig(each, "metadata.name") or dig(each, "metadata.generateName") for each in members):
            raise InputError(source, f"the {kind.name} has no name; add one", field="metadata.name")
        needed = [each for each in kind.prerequisites(members[0]) if each not in self._provided]
        self._provided += needed
        self.apply_everywhere(source, [*needed, *(obj for obj in objects if all(obj is not each for each in members))])
        for each in members if priority else ():
            ensure(each, "metadata.labels")[kueue.PRIORITY_LABEL] = priority
        created = [self._create(source, kind, each, queue) for each in members]
        return Job(kind, created[0], self._clusters, self._waiter, self._execution)

    def _create(self, source: str, kind: JobKind, written: Obj, queue: str | None) -> Obj:
        __tracebackhide__ = True
        job, manager = as_new(written, self._spec.kinds), self._clusters[0]
        job["metadata"].setdefault("namespace", self._spec.topology.namespace)
        if queue:
            ensure(job, "metadata.labels")[kueue.QUEUE_LABEL] = queue
        elif queue is None and (usual := self._spec.topology.default_queue):
            ensure(job, "metadata.labels").setdefault(kueue.QUEUE_LABEL, usual)
        try:
            self._spec.manager.before_submit(kind, job, manager, self._waiter)
            return manager.create(job)
        except ApiError as error:
            error.add_note(f"The manager refused the {kind.name} in {source}.")
            raise
