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
    """One breach of an invariant, which fails the test. `Timeline` has an example of an invariant."""

    message: str
    """What is wrong, for the report."""
    evidence: Sequence[Change]
    """The few `Change`s that prove it, which the report lists."""
    _: KW_ONLY
    may_clear: bool = False
    """Set it if the breach is about the final state. The fleet then gets up to `--fleet-timeout` to put it right."""
    depends_on: Collection[str] = ()
    """The clients that could clear it, such as `kueue@manager`. By default they are the writers of the evidence.

    A breach that may clear is waived if the test has left one of them killed.
    """


@dataclass(frozen=True, kw_only=True)
class Timeline:
    """What an invariant is given: the whole history of a test whose body has ended.

    ```python
    import pytest

    from harness import Violation, dig, jobs


    def never_retried(timeline):
        for change in timeline.changes:
            if any(check["state"] == "Retry" for check in dig(change.object, "status.admissionChecks", [])):
                yield Violation(f"{change.key} was retried", [change])


    @pytest.mark.fleet(invariants=[never_retried])
    def test_a_job_goes_through_at_once(fleet):
        fleet.submit(jobs.job("train")).wait_running()
    ```

    An invariant is a function that yields a `Violation` for each breach. It may be called more than once. The test
    fails if it is `async`, raises, or gives anything else.
    """

    changes: Sequence[Change]
    """Every `Change` on every cluster, causes before their effects."""
    manager: str
    """The name of the manager cluster."""
    workers: Sequence[str]
    """The names of the worker clusters."""
    origin: str
    """The value of the label `kueue.x-k8s.io/multikueue-origin` on the copies that the manager makes."""
    kinds: Kinds
    """For the harness. The job kinds that the run knows."""
    requests: Sequence[Request] = ()
    """Every `Request` that went through a link, causes before their effects."""
    notes: Sequence[Note] = ()
    """Every `Note`, such as a fault's hit or a controller's restart."""
    uncounted: tuple[str, ...] = ()
    """For the harness. Prefixes of the resources that Kueue leaves out of quotas, or counts as others."""
    operators: Collection[str] = ("operators",)
    """For the harness. The names of the controllers that run jobs, real or stand-ins."""

    def is_operator(self, client: str, cluster: str) -> bool:
        """For the harness. Whether the client is one of that cluster's `operators`."""
        name, _, home = client.partition("@")
        return home == cluster and name in self.operators

    @cached_property
    def lineage(self) -> Lineage:
        """For the harness. Who made each object, and which objects are copies of which."""
        return Lineage(self.changes, self.requests, manager=self.manager, origin=self.origin, kinds=self.kinds)

    def replay(self) -> Iterator[tuple[Change, Latest]]:
        """For the harness. Each change, with the whole fleet as it stood just after it. The mapping is reused."""
        latest: dict[Slot, Change] = {}
        for change in self.changes:
            if change.deleted:
                latest.pop(change.slot, None)
            else:
                latest[change.slot] = change
            yield change, latest

    def final(self) -> Latest:
        """For the harness. The last change to each object that still exists."""
        last = {change.slot: change for change in self.changes}
        return {slot: change for slot, change in last.items() if not change.deleted}

    def job_kind(self, obj: Obj) -> JobKind | None:
        """For the harness. The kind of a job that stands by itself. None for anything else, such as a job's child."""
        return None if self.kinds.of(controller_of(obj)) else self.kinds.of(obj)


Invariant = Callable[[Timeline], Iterable[Violation]]
