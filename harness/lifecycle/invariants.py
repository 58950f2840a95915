"""Running the invariants over a test's history."""

import traceback
from collections.abc import Coroutine, Generator, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import zip_longest
from typing import Any, NamedTuple, cast

from harness.controllers.controllers import Controllers
from harness.errors import InputError, WaitTimeoutError
from harness.history.changes import Change
from harness.history.invariant_types import Invariant, Timeline, Violation
from harness.history.invariants import BUILT_IN
from harness.history.waiting import Waiter
from harness.links.records import Note, Request
from harness.systems.spec import FleetSpec
from harness.topology.topology import Topology
from harness.verdict import Problem, Problems, Rank

SKIP_ALL = "all"


class Broken(NamedTuple):
    problem: Problem
    may_clear: bool


class Invariants:
    def __init__(self, spec: FleetSpec, waiter: Waiter, controllers: Controllers, problems: Problems) -> None:
        self._spec = spec
        self._waiter = waiter
        self._members = controllers.members
        self._problems = problems
        skipped = spec.topology.skip_invariants
        everything = () if SKIP_ALL in skipped else (*BUILT_IN, *spec.topology.invariants)
        self._checked = [each for each in everything if name_of(each) not in skipped]
        for name in skipped:
            check = "all invariants" if name == SKIP_ALL else f"invariant {name}"
            problems.waive(check, "skip_invariants names it")

    def broken(self) -> list[Broken]:
        """As the history stands now. It reports nothing."""
        return self._find({})

    def check(self, *, settle: bool) -> None:
        """Report what is broken. What may yet clear is waited for if `settle`, and else passed over."""
        found: list[Broken] = []
        waivers: dict[str, str] = {}

        def is_decided() -> bool:
            waivers.clear()
            news = [each for each in self._find(waivers) if each.problem not in self._problems]
            lasting = [each for each in news if not each.may_clear]
            found[:] = lasting or (news if settle else [])
            return bool(lasting) or not found

        with suppress(WaitTimeoutError):
            self._waiter.until(is_decided)
        for each in found:
            self._problems.add(each.problem)
        for check, reason in waivers.items():
            self._problems.waive(check, reason)

    def _find(self, waivers: dict[str, str]) -> list[Broken]:
        """What only a killed controller could have cleared goes into `waivers` instead."""
        timeline = self.timeline()
        killed = {f"{name}@{cluster}" for (name, cluster), each in self._members.items() if not each.running}
        by_invariant: list[list[Broken]] = []
        for invariant in self._checked:
            name = name_of(invariant)
            broken: list[Broken] = []
            by_invariant.append(broken)
            try:
                for violation in _violations(invariant, timeline):
                    needed = violation.depends_on or [each.writer for each in violation.evidence]
                    if violation.may_clear and (missed := killed.intersection(needed)):
                        waivers.setdefault(f"invariant {name}", f"{min(missed)} was left killed: {violation.message}")
                    else:
                        problem = problem_of(f"invariant {name}", violation, self._waiter.history.started)
                        broken.append(Broken(problem, violation.may_clear))
            except KeyboardInterrupt:
                raise
            except BaseException as error:  # pytest's skip and xfail are no Exceptions.
                headline = f"invariant {name} could not be checked"
                cause = str(error) if isinstance(error, _NoInvariantError) else _trace(error)
                broken.append(Broken(Problem(Rank.MISUSE, f"{headline}: {cause}", key=headline), may_clear=False))
        # A report shows only its first few findings, so each invariant has its turn.
        return [each for turn in zip_longest(*by_invariant) for each in turn if each]

    def timeline(self) -> Timeline:
        topology, events = self._spec.topology, self._waiter.history.events()
        return Timeline(
            changes=[each for each in events if isinstance(each, Change)],
            requests=[each for each in events if isinstance(each, Request)],
            notes=[each for each in events if isinstance(each, Note)],
            manager=topology.manager.name,
            workers=[each.name for each in topology.workers],
            origin=self._spec.manager.origin,
            kinds=self._spec.judged_kinds,
            uncounted=self._spec.manager.uncounted,
            operators=self._spec.execution.operator_names,
        )


def problem_of(rule: str, violation: Violation, started: float) -> Problem:
    proof = [f"  {change.time - started:7.3f} s  {change}" for change in violation.evidence]
    headline = f"{rule} is broken: {violation.message}"
    return Problem(Rank.INVARIANT, "\n".join([headline, *proof]), key=headline)


class _NoInvariantError(Exception):
    def __init__(self, deed: str, value: object) -> None:
        super().__init__(f"it {deed} {value!r:.80}; write a plain `def` that yields a Violation for each breach")


def _violations(invariant: Invariant, timeline: Timeline) -> Iterator[Violation]:
    def given() -> Iterator[object]:
        result: Any = invariant(timeline)
        if isinstance(result, Coroutine):
            result.close()
        if not isinstance(result, Iterable) or isinstance(result, str | bytes | Mapping):
            raise _NoInvariantError("returned", result)
        if (dropped := (yield from cast(Generator[object, None, object], result))) is not None:
            raise _NoInvariantError("is a generator, and returned", dropped)

    for each in given():
        if not isinstance(each, Violation):
            raise _NoInvariantError("gave", each)
        yield each


def _trace(error: BaseException) -> str:
    return f"it raised {type(error).__name__}\n{''.join(traceback.format_exception(error)).rstrip()}"


def check_skipped_names(topology: Topology, source: str) -> None:
    known = [SKIP_ALL, *(name_of(each) for each in (*BUILT_IN, *topology.invariants))]
    if unknown := [name for name in topology.skip_invariants if name not in known]:
        problem = f"{unknown[0]!r} is not an invariant; choose from {', '.join(known)}"
        raise InputError(source, problem, field="skip_invariants")


def name_of(invariant: Invariant) -> str:
    return getattr(invariant, "__name__", type(invariant).__name__)
