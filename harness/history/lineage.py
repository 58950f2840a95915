"""Which object is whose copy, child or Workload, told by who made it and by UIDs, since labels can be dropped."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from harness.history.changes import Change, Slot
from harness.jobs.gated import PodOwner
from harness.jobs.kind import JobKind
from harness.jobs.kinds.pod import Pod
from harness.jobs.registry import Kinds
from harness.kube import kueue
from harness.kube.objects import Obj, annotations_of, dig, labels_of, uid_of
from harness.links.records import TEST_CLIENT, Request

_WORK_FIELDS = ("image", "command", "args", "entrypoint", "runtimeRef")


@dataclass(eq=False, repr=False, slots=True)
class Life:
    """One object, which a later namesake is not. Its links hold all that the whole history shows."""

    slot: Slot
    first: Change
    last: Change
    kind: JobKind | None
    parent: "Life | None"
    """What owned it when it was made, on the same cluster."""
    original: "Life | None" = None
    """For a copy on a worker, the manager's object."""
    model: "Life | None" = None
    """For a job that a controller made on the manager, the unfinished one there that it duplicates."""
    copies: list["Life"] = field(default_factory=list)
    workloads: list["Life"] = field(default_factory=list)
    """For a job, those on its own cluster."""
    jobs: list["Life"] = field(default_factory=list)
    """For a Workload, those on its own cluster."""

    @property
    def cluster(self) -> str:
        return self.slot.cluster

    @property
    def maker(self) -> str:
        return self.first.writer if self.first.type == "ADDED" else ""

    @property
    def is_workload(self) -> bool:
        return self.is_a(kueue.WORKLOAD.kind)

    @property
    def is_job(self) -> bool:
        """A job's children are part of it, and no jobs of their own. A pod that Kueue gates is one, as for Kueue."""
        owner = self.parent and self.parent.kind
        return self.kind is not None and (not owner or isinstance(owner, PodOwner))

    @property
    def is_queued_pod(self) -> bool:
        """It may share its Workload with others."""
        return isinstance(self.kind, Pod) and self.is_job

    @property
    def runs_through_pods(self) -> bool:
        """It is never held back itself: its pods are."""
        return isinstance(self.kind, PodOwner)

    def is_a(self, kueue_kind: str) -> bool:
        return self.slot.kind == kueue_kind and self.slot.group == kueue.GROUP

    def ancestry(self) -> Iterator["Life"]:
        """Itself, and then its owners."""
        life: Life | None = self
        while life:
            yield life
            life = life.parent


class Lineage:
    def __init__(
        self, changes: Sequence[Change], requests: Iterable[Request], *, manager: str, origin: str, kinds: Kinds
    ) -> None:
        self.changes: list[tuple[Change, Life]] = []
        self.lives: dict[tuple[str, str], Life] = {}
        """By cluster and UID."""
        self.latest: dict[Slot, Life] = {}
        """The last to have had each name."""
        self._manager = manager
        self._origin = origin
        self._kinds = kinds
        self._traffic = {(each.client, each.cluster, each.group, each.resource): each for each in requests}
        self._users: dict[tuple[str, str, str], frozenset[str]] = {}
        self._by_name: dict[tuple[str, str, str], dict[str, Life]] = {}
        self._by_work: dict[str, set[Life]] = {}
        self._early: dict[Slot, list[Life]] = {}
        self._awaiting_workload: dict[Slot, Life] = {}
        for change in changes:
            life = self.lives.get((change.cluster, uid_of(change.object))) or self._begin(change)
            life.last = change
            self.changes.append((change, life))
            self._bind(life)
            if change.deleted and life.is_job and life.cluster == manager:
                self._by_work[work_of(life)].discard(life)

    def is_managers(self, client: str) -> bool:
        """Whether it is any of the controllers that run on the manager."""
        return client.endswith(f"@{self._manager}")

    def has_our_origin(self, obj: Obj) -> bool:
        return labels_of(obj).get(kueue.ORIGIN_LABEL) == self._origin

    def users_of(self, life: Life, cluster: str) -> frozenset[str]:
        """The clients that ever asked that cluster about this kind of object."""
        key = (cluster, life.slot.group, life.slot.kind)
        if key not in self._users:
            there = (each for each in self._traffic.values() if each.cluster == cluster)
            self._users[key] = frozenset(each.client for each in there if life.first.is_served_at(each))
        return self._users[key]

    def _begin(self, change: Change) -> Life:
        is_from_afar = change.cluster != self._manager and self.is_managers(change.writer) and change.type == "ADDED"
        kind = self._kinds.of(change.object)
        # A job that the manager makes on a worker is no child, whatever owner it names.
        parent = None if is_from_afar and kind else next(self._owners(change), None)
        life = Life(change.slot, change, change, kind, parent)
        if life.cluster == self._manager:
            self._add_original(life)
        elif original := self._original_of(life):
            _link(life, original)
        elif is_from_afar:
            self._early.setdefault(life.slot._replace(cluster=self._manager), []).append(life)
        self.lives[life.cluster, uid_of(change.object)] = self.latest[life.slot] = life
        return life

    def _owners(self, change: Change) -> Iterator[Life]:
        for reference in dig(change.object, "metadata.ownerReferences", []):
            if owner := self.lives.get((change.cluster, reference["uid"])):
                yield owner

    def _add_original(self, life: Life) -> None:
        if life.is_job:
            model = self._resembled(life) if life.maker != TEST_CLIENT and not life.is_queued_pod else None
            if model and model.kind and not model.last.deleted and not model.kind.outcome(model.last.object):
                life.model = model
            self._by_work.setdefault(work_of(life), set()).add(life)
        self._by_name.setdefault((life.slot.group, life.slot.kind, life.slot.name), {})[life.slot.namespace] = life
        for copy in self._early.pop(life.slot, []):
            if not copy.last.deleted:
                _link(copy, life)

    def _original_of(self, life: Life) -> Life | None:
        namesake = self.latest.get(life.slot._replace(cluster=self._manager))
        is_labelled = self.has_our_origin(life.first.object)
        if life.is_workload:
            is_copy = is_labelled or self.is_managers(life.maker)
            return (namesake or self._named(life, life.slot.name)) if is_copy else None
        if not life.is_job:
            return namesake if self.is_managers(life.maker) and not life.parent else None
        workload = self.latest.get(_prebuilt_slot(life)._replace(cluster=self._manager))
        claimed = workload.jobs[-1] if workload and workload.jobs else None
        if life.is_queued_pod and life.parent:
            return None  # The copy of its owner has made it.
        if life.maker == TEST_CLIENT:
            return claimed if is_labelled else None
        # A worker's controller may fetch its jobs from the manager itself.
        if not (is_labelled or self.is_managers(life.maker) or life.maker in self.users_of(life, self._manager)):
            return None
        if workload and (same := [each for each in workload.jobs if each.slot[1:] == life.slot[1:]]):
            return same[-1]
        if claimed and claimed.slot.name == life.slot.name:
            return claimed
        alike = self._by_work.get(work_of(life), ())
        only_alike = next(iter(alike)) if is_labelled and len(alike) == 1 else None
        return namesake or claimed or self._resembled(life) or only_alike

    def _resembled(self, job: Life) -> Life | None:
        """The manager's job that does the same work, and whose name or UID is in this one's name or metadata."""
        obj = job.first.object
        values = [*labels_of(obj).values(), *annotations_of(obj).values()]
        uids = [*values, *(each["uid"] for each in dig(obj, "metadata.ownerReferences", []))]
        names = [*_parts(dig(obj, "metadata.generateName", job.slot.name)), *(each.split("/")[-1] for each in values)]
        found = [*(self.lives.get((self._manager, each)) for each in uids), *(self._named(job, each) for each in names)]
        return next((each for each in found if each and each.is_job and work_of(each) == work_of(job)), None)

    def _named(self, life: Life, name: str) -> Life | None:
        """Of those in several namespaces, the one whose namespace it mentions, or else one that has no copy yet."""
        namesakes = self._by_name.get((life.slot.group, life.slot.kind, name), {})
        if len(namesakes) < 2:
            return next(iter(namesakes.values()), None)
        obj = life.first.object
        values = [*labels_of(obj).values(), *annotations_of(obj).values()]
        words = {*_parts(life.slot.name), *_parts(life.slot.namespace), *(each.split("/")[0] for each in values)}
        return max(namesakes.values(), key=lambda each: (each.slot.namespace in words, not each.copies))

    def _bind(self, life: Life) -> None:
        if life.is_workload:
            labelled = self.lives.get((life.cluster, labels_of(life.last.object).get(kueue.JOB_UID_LABEL, "")))
            for job in (*self._owners(life.last), labelled, self._awaiting_workload.get(life.slot)):
                if job and job.kind and not job.last.deleted:
                    _pair(job, life)
        elif life.kind and kueue.prebuilt_workload_of(life.last.object) and life.is_job:
            self._awaiting_workload[slot := _prebuilt_slot(life)] = life
            if (workload := self.latest.get(slot)) and not workload.last.deleted:
                _pair(life, workload)


def work_of(job: Life) -> str:
    """What a job runs, which dispatch leaves as it is."""
    return repr((job.slot.group, job.slot.kind, sorted(_work_in(job.first.object.get("spec")))))


def _work_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        for name, each in value.items():
            yield from [f"{name}={each}"] if name in _WORK_FIELDS else _work_in(each)
    elif isinstance(value, list):
        for each in value:
            yield from _work_in(each)


def _parts(name: str) -> list[str]:
    """Each run of its words, longest first: `b` is a part of `a-b-c` and of `b2`."""
    words = list(re.finditer(r"[^-.]+", name))
    runs = [name[first.start() : last.end()] for at, first in enumerate(words) for last in words[at:]]
    return [*sorted(runs, key=len, reverse=True), name.rstrip("0123456789")]


def _prebuilt_slot(job: Life) -> Slot:
    name = kueue.prebuilt_workload_of(job.last.object) or ""
    return Slot(job.cluster, kueue.GROUP, kueue.WORKLOAD.kind, job.slot.namespace, name)


def _link(copy: Life, original: Life) -> None:
    copy.original = original
    original.copies.append(copy)


def _pair(job: Life, workload: Life) -> None:
    if job not in workload.jobs:
        workload.jobs.append(job)
        job.workloads.append(workload)
