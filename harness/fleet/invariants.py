"""Running the invariants over a test's history."""

from contextlib import suppress
from typing import NamedTuple

from harness.errors import InputError, WaitTimeoutError
from harness.fleet.crew import DEFAULT_ORIGIN, Crew
from harness.fleet.rig import Rig
from harness.fleet.topology import Topology
from harness.history.invariant import Invariant, Timeline, Violation
from harness.history.invariants import BUILT_IN
from harness.jobs.registry import Kinds
from harness.kube.objects import dig
from harness.verdict import Problem, Rank

SKIP_ALL = "all"


class Broken(NamedTuple):
    problem: Problem
    may_clear: bool


class Invariants:
    def __init__(self, rig: Rig, crew: Crew, kinds: Kinds) -> None:
        self._rig = rig
        self._crew = crew
        self._kinds = kinds

    def broken(self) -> list[Broken]:
        """As the history stands now. It reports nothing."""
        rig, topology = self._rig, self._rig.topology
        configured = dig(rig.systems[topology.manager.name].config, "multiKueue.origin", DEFAULT_ORIGIN)
        timeline = Timeline(
            changes=rig.history.changes(),
            manager=topology.manager.name,
            workers=[each.name for each in topology.workers],
            origin=topology.origin or configured,
            kinds=self._kinds,
        )
        skipped = set(topology.skip_invariants)
        invariants = [each for each in (*BUILT_IN, *topology.invariants) if not {SKIP_ALL, name_of(each)} & skipped]
        can_settle = all(controller.running for controller in self._crew.members.values())
        return [
            Broken(self._problem(each, violation), violation.may_clear)
            for each in invariants
            for violation in each(timeline)
            if can_settle or not violation.may_clear
        ]

    def check(self, *, settle: bool) -> None:
        """Report what is broken. What may yet clear is waited for if `settle`, and else passed over."""
        found: list[Broken] = []

        def is_decided() -> bool:
            news = [each for each in self.broken() if each.problem not in self._rig.problems]
            lasting = [each for each in news if not each.may_clear]
            found[:] = lasting or (news if settle else [])
            return bool(lasting) or not found

        with suppress(WaitTimeoutError):
            self._rig.waiter.until(is_decided)
        for each in found:
            self._rig.problems.add(each.problem)

    def _problem(self, invariant: Invariant, violation: Violation) -> Problem:
        proof = [f"  {change.time - self._rig.history.started:7.3f} s  {change}" for change in violation.evidence]
        headline = f"invariant {name_of(invariant)} is broken: {violation.message}"
        return Problem(Rank.INVARIANT, "\n".join([headline, *proof]), key=headline)


def check_skipped_names(topology: Topology, source: str) -> None:
    known = [SKIP_ALL, *(name_of(each) for each in (*BUILT_IN, *topology.invariants))]
    if unknown := [name for name in topology.skip_invariants if name not in known]:
        problem = f"{unknown[0]!r} is not an invariant; choose from {', '.join(known)}"
        raise InputError(source, problem, field="skip_invariants")


def name_of(invariant: Invariant) -> str:
    return getattr(invariant, "__name__", type(invariant).__name__)
