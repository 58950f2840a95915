"""One Workload's copies on the workers."""

from collections.abc import Iterable, Iterator

from harness.jobs.kind import JobKind
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.errors import RequestError
from harness.kube.objects import (
    Key,
    Obj,
    annotations_of,
    clone,
    controller_of,
    dig,
    is_terminating,
    key_of,
    labels_of,
    name_of,
    uid_of,
)
from harness.kube.resources import Resource
from harness.systems.reference.workers import Worker


class Remotes:
    """Only what carries our origin label is ever returned or deleted."""

    def __init__(self, key: Key, origin: str) -> None:
        self._key = key
        self._origin = origin

    def cached_workload(self, worker: Worker) -> Obj | None:
        return self._ours(worker.workloads.find(self._key.namespace, self._key.name))

    def workload(self, worker: Worker) -> Obj | None:
        """Read afresh, since a cached copy may belong to an attempt that has been removed."""
        return self._ours(worker.read_afresh(kueue.WORKLOAD, self._key.name, self._key.namespace))

    def cached_run(self, worker: Worker) -> tuple[Obj, Obj] | None:
        """The Workload and its job, if the caches show them together, and neither at its end."""
        workload, known = self.cached_workload(worker), worker.job_names.get(self._key)
        if workload is None or known is None or is_true(workload, "Finished") or is_true(workload, "Evicted"):
            return None
        job = worker.client.cache.find(*known, self._key.namespace)
        if job is None or is_terminating(job) or dig(controller_of(workload), "uid") != uid_of(job):
            return None
        return (workload, job) if self.is_our_job(job) else None

    def is_our_job(self, job: Obj) -> bool:
        return self._ours(job) is not None and kueue.prebuilt_workload_of(job) == self._key.name

    def is_name_taken(self, worker: Worker, kind: JobKind, job: Obj) -> bool:
        """Whether someone else's job stands where the copy would go."""
        worker.wanted_names[key_of(job)] = self._key
        namesake = worker.client.cache.informer(kind.resource).find(self._key.namespace, name_of(job))
        return namesake is not None and self._ours(namesake) is None

    def create_workloads(self, workers: Iterable[Worker], workload: Obj) -> None:
        copy = self._copy(workload)
        copy["metadata"]["labels"].pop(kueue.JOB_UID_LABEL, None)
        errors = []
        for worker in workers:
            try:
                if self.cached_workload(worker) is None:
                    worker.client.create(copy)
            except RequestError as error:
                errors.append(error)
        # Only now, so that one worker's trouble does not keep the Workload from the others.
        if errors:
            raise errors[0]

    def create_job(self, worker: Worker, kind: JobKind, job: Obj) -> None:
        """The worker's webhook suspends it, as it does any queued job."""
        copy = self._copy(job)
        copy["metadata"]["annotations"][kueue.PREBUILT_WORKLOAD] = self._key.name
        kind.prepare_remote_copy(copy)
        worker.client.create(copy)

    def remove(self, workers: Iterable[Worker]) -> bool:
        """Delete the job and then the Workload. Say whether there was nothing left to delete."""
        clear = True
        for worker in workers:
            for resource, obj in list(self._objects(worker)):
                clear = False
                if not is_terminating(obj):
                    worker.client.delete(resource, name_of(obj), self._key.namespace, uid=uid_of(obj))
        return clear

    def _objects(self, worker: Worker) -> Iterator[tuple[Resource, Obj]]:
        if known := worker.job_names.get(self._key):
            job = worker.client.cache.find(*known, self._key.namespace)
            if job and self.is_our_job(job):
                yield known[0], job
        if workload := self.cached_workload(worker):
            yield kueue.WORKLOAD, workload

    def _ours(self, obj: Obj | None) -> Obj | None:
        return obj if obj and labels_of(obj).get(kueue.ORIGIN_LABEL) == self._origin else None

    def _copy(self, obj: Obj) -> Obj:
        metadata = {
            "name": name_of(obj),
            "namespace": self._key.namespace,
            "labels": {**labels_of(obj), kueue.ORIGIN_LABEL: self._origin},
            "annotations": dict(annotations_of(obj)),
        }
        return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata, "spec": clone(obj["spec"])}
