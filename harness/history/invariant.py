"""What an invariant is given, and what it gives back."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

from harness.history.changes import Change, Slot
from harness.history.lineage import Lineage
from harness.jobs.kind import JobKind
from harness.jobs.registry import Kinds
from harness.kube.objects import Obj, controller_of
from harness.links.records import Note, Request

Latest = Mapping[Slot, Change]
"""For each object that exists, the last change to it."""


@dataclass(frozen=True)
class Violation:
    message: str
    evidence: Sequence[Change]
    """The few changes that prove it."""
    _: KW_ONLY
    may_clear: bool = False
    """It is about the final state, so the fleet is first given time to settle."""
    depends_on: Collection[str] = ()
    """The clients that could clear it: by default, the writers of the evidence. It is waived if one was left killed."""


@dataclass(frozen=True, kw_only=True)
class Timeline:
    changes: Sequence[Change]
    """Every change on every cluster, causes before their effects."""
    manager: str
    workers: Sequence[str]
    origin: str
    kinds: Kinds
    requests: Sequence[Request] = ()
    notes: Sequence[Note] = ()
    uncounted: tuple[str, ...] = ()
    """Prefixes of the resources that Kueue is configured to leave out of quotas, or to count as others."""

    @cached_property
    def lineage(self) -> Lineage:
        return Lineage(self.changes, self.requests, manager=self.manager, origin=self.origin, kinds=self.kinds)

    def replay(self) -> Iterator[tuple[Change, Latest]]:
        """Each change, with the whole fleet as it stood just after it. The mapping is reused."""
        latest: dict[Slot, Change] = {}
        for change in self.changes:
            if change.deleted:
                latest.pop(change.slot, None)
            else:
                latest[change.slot] = change
            yield change, latest

    def final(self) -> Latest:
        last = {change.slot: change for change in self.changes}
        return {slot: change for slot, change in last.items() if not change.deleted}

    def job_kind(self, obj: Obj) -> JobKind | None:
        """The kind of a job that stands by itself. None for anything else, a job's children included."""
        return None if self.kinds.of(controller_of(obj)) else self.kinds.of(obj)


Invariant = Callable[[Timeline], Iterable[Violation]]
