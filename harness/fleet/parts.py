"""What a job consists of on the manager: the objects that are dispatched, and their Workloads."""

from collections.abc import Sequence

from harness.history.changes import Slot, slot_of
from harness.history.families import Families
from harness.history.history import History
from harness.jobs.gated import GatedKind, PodOwner
from harness.jobs.kind import JobKind
from harness.jobs.kinds.pod import Pod
from harness.jobs.pods import is_elastic
from harness.kube import kueue
from harness.kube.conditions import is_true
from harness.kube.objects import Obj, annotations_of, dig, is_terminating, labels_of, name_of, namespace_of, uid_of
from harness.kube.resources import Resource

_INDEX_ANNOTATION = f"{kueue.GROUP}/component-workload-index"


class Parts:
    """Most jobs are their own only part. Those of a pod group or a Deployment are pods. It reads only the history."""

    def __init__(self, kind: JobKind, created: Obj, manager: str, history: History, families: Families) -> None:
        self._is_owner = isinstance(kind, PodOwner) and not kind.is_copied
        self._group = kind.group_of(created) if isinstance(kind, GatedKind) else None
        self.kind = Pod() if self._is_owner else kind
        """That of the parts."""
        self.seen_workloads: dict[str, Obj] = {}
        """By name, each as it was when last looked for, even if it has gone."""
        self.workload_name = ""
        """Of the current one, or else of the last."""
        self._created, self._manager, self._history, self._families = created, manager, history, families
        self.has_one_workload = not isinstance(kind, GatedKind) and not is_elastic(created)

    def names(self) -> list[str]:
        """Of those that are to run, or have ended."""
        if not self._is_owner and not self._group:
            return [name_of(self._created)]
        pods = [each for each in self._on_manager(self.kind.resource) if self._is_member(each)]
        return [name_of(each) for each in pods if not is_terminating(each)]

    def names_ever(self) -> list[str]:
        if not self._is_owner and not self._group:
            return self.names()
        made = self._history.changes(self.kind.resource, cluster=self._manager, namespace=namespace_of(self._created))
        return list(dict.fromkeys(name_of(each.object) for each in made if self._is_member(each.object)))

    def latest(self, cluster: str, name: str) -> Obj | None:
        return self._history.latest(self.slot(cluster, name))

    def slot(self, cluster: str, name: str, resource: Resource | None = None) -> Slot:
        resource = resource or self.kind.resource
        return Slot(cluster, resource.group, resource.kind, namespace_of(self._created), name)

    def workloads(self) -> list[Obj]:
        """Those that exist, oldest first."""
        known = self._history.latest(self.slot(self._manager, self.workload_name, kueue.WORKLOAD))
        if known and self.has_one_workload:
            return [known]
        found = [each for each in self._on_manager(kueue.WORKLOAD) if self._is_ours(each)]
        # Those of a LeaderWorkerSet are made all at once.
        found.sort(key=lambda each: int(annotations_of(each).get(_INDEX_ANNOTATION, 0)))
        self.seen_workloads |= {name_of(each): each for each in found}
        if current := _current(found):
            self.workload_name = name_of(current)
        return found

    def workload(self, part: str | None = None) -> Obj | None:
        """The one that governs the job now, or that part of it."""
        found = self.workloads()
        if self._is_owner and part:
            uid = dig(self.latest(self._manager, part), "metadata.uid")
            found = [each for each in found if uid in _owners(each)]
        return _current(found)

    def _on_manager(self, resource: Resource) -> list[Obj]:
        wanted = self.slot(self._manager, "", resource)[:4]
        return [obj for slot, obj in self._history.objects().items() if slot[:4] == wanted]

    def _is_member(self, pod: Obj) -> bool:
        if self._is_owner:
            return self._families.descends_from(pod, slot_of(self._manager, self._created))
        return Pod().group_of(pod) == self._group

    def _is_ours(self, workload: Obj) -> bool:
        if self._group:
            return name_of(workload) == (kueue.prebuilt_workload_of(self._created) or self._group)
        return uid_of(self._created) in (self._families.owners_of(workload) if self._is_owner else _owners(workload))


def _owners(workload: Obj) -> list[str | None]:
    references = dig(workload, "metadata.ownerReferences", [])
    return [labels_of(workload).get(kueue.JOB_UID_LABEL, ""), *(each["uid"] for each in references)]


def _current(workloads: Sequence[Obj]) -> Obj | None:
    """An elastic job's slice stays in force until its successor has replaced it."""
    unfinished = (each for each in workloads if not is_true(each, "Finished"))
    return next(unfinished, workloads[-1] if workloads else None)
