"""The objects of a run, and the job to whose lineage each belongs."""

import re
from collections.abc import Iterable, Sequence

from harness.history.changes import Change
from harness.history.lineage import Life, Lineage
from harness.history.ordering import Event
from harness.jobs.registry import built_in_kinds
from harness.kube.objects import dig
from harness.links.records import Delivery, Request
from harness.systems.system import DEFAULT_ORIGIN

_WORD = re.compile(r"[\w-]+(?:\.[\w-]+)*")


class Cast:
    """A kind of the user's own is no job here, but its owners, Workload and copies are found all the same."""

    def __init__(self, events: Sequence[Event], manager: str) -> None:
        changes = [each for each in events if isinstance(each, Change)]
        requests = (each for each in events if isinstance(each, Request))
        lineage = Lineage(changes, requests, manager=manager, origin=DEFAULT_ORIGIN, kinds=built_in_kinds())
        self.lives = list(lineage.lives.values())
        self._manager = manager
        self._of_change = {id(change): life for change, life in lineage.changes}
        self._of_revision = {(change.cluster, change.revision): life for change, life in lineage.changes}
        self._named: dict[str, list[Life]] = {}
        self._heads = {life: life for life in self.lives}
        for life in self.lives:
            self._named.setdefault(life.slot.name, []).append(life)
            subject = dig(life.first.object, "involvedObject.uid") or dig(life.first.object, "regarding.uid")
            for kin in (life.original, life.parent, life.model, *life.jobs, lineage.lives.get((life.cluster, subject))):
                if kin:
                    self._join(life, kin)

    def head_of(self, life: Life) -> Life:
        """What its lineage is named for: the job, as the manager has it."""
        while self._heads[life] is not life:
            life = self._heads[life]
        return life

    def subject_of(self, event: Event) -> Life | None:
        if isinstance(event, Change):
            return self._of_change[id(event)]
        if isinstance(event, Delivery):
            return self._of_revision.get((event.cluster, event.revision))
        if not isinstance(event, Request):
            return None
        named = self._named.get(event.name, [])
        alike = [each for each in named if each.slot.namespace == event.namespace and each.first.is_served_at(event)]
        return self._likeliest(alike, event.cluster, event.time)

    def named_in(self, text: str, cluster: str, time: float) -> Life | None:
        """The job's object, or failing that any other, whose whole name is in the text."""
        words = {*_WORD.findall(text)}
        named = [each for word in words & self._named.keys() for each in self._named[word]]
        closest = (
            [each for each in named if each.slot.namespace in words and (each.is_workload or each.kind)]
            or [each for each in named if each.slot.namespace in words]
            or [each for each in named if each.is_workload or each.kind]
        )
        of_the_kind = [each for each in closest if each.slot.kind in words]
        return self._likeliest(sorted(of_the_kind or closest, key=lambda each: each.first.time), cluster, time)

    def _likeliest(self, lives: Iterable[Life], cluster: str, time: float) -> Life | None:
        """A worker may be asked for a copy that it does not have, and then the manager's object is meant."""
        begun = [each for each in lives if each.first.time <= time and each.cluster in (cluster, self._manager)]

        def rank(life: Life) -> tuple[bool, bool, float]:
            return not (life.last.deleted and life.last.time < time), life.cluster == cluster, life.first.time

        return max(begun, key=rank, default=None)

    def _join(self, one: Life, other: Life) -> None:
        def rank(life: Life) -> tuple[bool, bool, bool, float]:
            return life.cluster != self._manager, bool(life.parent), life.is_workload, life.first.time

        head, follower = sorted([self.head_of(one), self.head_of(other)], key=rank)
        self._heads[follower] = head
