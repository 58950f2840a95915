"""Getting a job, and what it needs, onto the fleet."""

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path

from harness.errors import InputError
from harness.fleet.cluster import Cluster
from harness.fleet.job import Job
from harness.jobs.exported import as_new
from harness.jobs.kind import JobKind, MissingDependencyError
from harness.jobs.registry import Kinds
from harness.kube import kueue
from harness.kube.errors import ApiError
from harness.kube.manifests import objects_of, read_manifests
from harness.kube.objects import Obj, clone, dig, ensure, name_of, namespace_of
from harness.lifecycle.run import Rig
from harness.systems.system import require_kind

Manifest = Obj | Iterable[Obj] | str | PathLike[str]


def objects_in(manifest: Manifest) -> tuple[str, list[Obj]]:
    """What to call the manifest in messages, and a copy of its objects."""
    if isinstance(manifest, str | PathLike):
        return str(manifest), [obj for _, obj in read_manifests([Path(manifest)])]
    source = "the manifest"
    if not (objects := objects_of(source, [manifest] if isinstance(manifest, dict) else manifest)):
        raise InputError(source, "holds no Kubernetes object; add one")
    return source, clone(objects)


class Submitter:
    def __init__(self, rig: Rig, known: Kinds, clusters: Sequence[Cluster]) -> None:
        self._rig = rig
        self._known = known
        self._clusters = clusters
        self._provided: list[Obj] = []

    def apply_everywhere(self, source: str, objects: Iterable[Obj]) -> None:
        for obj in objects:
            for cluster in self._clusters:
                self.apply(source, obj, cluster)

    def apply(self, source: str, obj: Obj, cluster: Cluster) -> Obj:
        if not dig(obj, "metadata.name"):
            raise InputError(source, f"a {obj['kind']} has no name; add one", field="metadata.name")
        try:
            return cluster.apply(as_new(obj, self._known))
        except ApiError as error:
            error.add_note(f"{cluster.name} refused the {obj['kind']} {name_of(obj)} in {source}.")
            raise

    def submit(self, manifest: Manifest, queue: str | None) -> Job:
        __tracebackhide__ = True
        source, objects = objects_in(manifest)
        found = [(kind, obj) for obj in objects if (kind := self._known.of(obj))]
        if len(found) != 1:
            kinds = ", ".join(kind.name for kind in self._known)
            raise InputError(source, f"holds {len(found)} jobs, and must hold one, of the kinds {kinds}")
        [(kind, job)] = found
        require_kind(self._rig.systems, kind.name)
        if not dig(job, "metadata.name") and not dig(job, "metadata.generateName"):
            raise InputError(source, f"the {kind.name} has no name; add one", field="metadata.name")
        needed = [each for each in kind.prerequisites(job) if each not in self._provided]
        self._provided += needed
        self.apply_everywhere(source, [*needed, *(obj for obj in objects if obj is not job)])
        job = as_new(job, self._known)
        job["metadata"].setdefault("namespace", self._rig.topology.namespace)
        if queue:
            ensure(job, "metadata.labels")[kueue.QUEUE_LABEL] = queue
        elif queue is None and self._rig.topology.system != "none":
            ensure(job, "metadata.labels").setdefault(kueue.QUEUE_LABEL, self._rig.topology.queue)
        manager, *workers = self._clusters
        try:
            self._wait_until_dependencies_are_cached(kind, job)
            created = manager.create(job)
        except ApiError as error:
            error.add_note(f"The manager refused the {kind.name} in {source}.")
            raise
        return Job(self._rig, kind, created, manager, workers)

    def _wait_until_dependencies_are_cached(self, kind: JobKind, job: Obj) -> None:
        """Kueue's webhook looks a runtime up in its cache, and refuses the job until that has caught up."""
        __tracebackhide__ = True
        manager = self._clusters[0]
        if not self._rig.systems[manager.name].binary or not kind.needs:
            return

        def is_found() -> bool:
            try:
                manager.call("POST", kind.resource.path(namespace_of(job)), job, query={"dryRun": "All"})
            except ApiError as error:
                return (
                    "runtime" not in error.message
                    or "not found" not in error.message
                    or not _resolves(kind, job, manager)
                )
            return True

        self._rig.waiter.eventually(is_found, f"the manager's webhook to know the {kind.name}'s runtime")


def _resolves(kind: JobKind, job: Obj, cluster: Cluster) -> bool:
    try:
        kind.components(job, cluster)
    except MissingDependencyError:
        return False
    return True
