"""What has been found wrong in one test, and the one place that turns that into its verdict."""

import re
import threading
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

from harness.errors import FleetError, HarnessError, InfrastructureError

_MOST_SHOWN = 4


class Rank(IntEnum):
    """Each is more likely to be the cause of those below it than their effect."""

    INFRASTRUCTURE = auto()
    CONTROLLER = auto()
    MISUSE = auto()
    """The test used the harness in a way that checks nothing."""
    INVARIANT = auto()
    FAULT = auto()
    LEAK = auto()


@dataclass(frozen=True)
class Problem:
    rank: Rank
    text: str
    client: str = ""
    key: str = ""
    """What makes two reports the same finding, where their texts may differ."""

    @property
    def identity(self) -> str:
        return self.key or self.text

    def matches(self, pattern: re.Pattern[str]) -> bool:
        """Trouble with the machine says nothing about the system under test, so no test can expect it."""
        return self.rank is not Rank.INFRASTRUCTURE and bool(pattern.search(self.text))


def raised(who: str, doing: str, error: BaseException) -> Problem:
    trace = "".join(traceback.format_exception(error)).rstrip()
    client = who if "@" in who else ""
    return Problem(Rank.CONTROLLER, f"{who} raised {type(error).__name__} while {doing}:\n{trace}", client)


class Problems:
    """Any thread may report. Nothing is ever taken out: a finding stands unless the test has expected it."""

    def __init__(self) -> None:
        self.on_report: Callable[[Problem], None] | None = None
        self.waivers: dict[str, str] = {}
        """The checks that were not made in full, each with the reason."""
        self.refusals: dict[str, None] = {}
        """What RBAC refused. A controller may do without it, so this explains a failure, and is none."""
        self.departures: dict[str, list[str]] = {}
        """Each way in which the fleet is not as the user's files say, with its clusters."""
        self._lock = threading.RLock()
        self._found: dict[str, Problem] = {}
        self._expected: set[str] = set()
        self._raised: set[str] = set()

    def report(self, rank: Rank, text: str, *, client: str = "", key: str = "") -> None:
        self.add(Problem(rank, text, client, key))

    def add(self, problem: Problem) -> None:
        """A repeat, as from a reconcile that raises every time, is dropped."""
        with self._lock:
            is_new = self._found.setdefault(problem.identity, problem) is problem
        if is_new and (listener := self.on_report):
            listener(problem)

    def waive(self, check: str, reason: str) -> None:
        with self._lock:
            self.waivers.setdefault(check, reason)

    def told_departures(self) -> list[str]:
        return [f"{', '.join(dict.fromkeys(clusters))}: {how}" for how, clusters in self.departures.items()]

    def expect(self, pattern: re.Pattern[str]) -> bool:
        """Excuse the findings so far that match, and say whether there was one."""
        with self._lock:
            matching = {identity for identity, each in self._found.items() if each.matches(pattern)}
            self._expected |= matching
        return bool(matching)

    def standing(self) -> list[Problem]:
        with self._lock:
            return [each for identity, each in self._found.items() if identity not in self._expected]

    def __contains__(self, problem: Problem) -> bool:
        return problem.identity in self._found

    def raise_new(self) -> None:
        """End a wait with its cause. Catching the error erases nothing."""
        __tracebackhide__ = True
        with self._lock:
            fresh = [each for each in self.standing() if each.identity not in self._raised]
            self._raised.update(each.identity for each in fresh)
        if error := decide(fresh):
            raise error


def decide(problems: Sequence[Problem], own_error: str = "", refusals: Iterable[str] = ()) -> HarnessError | None:
    """The error that fails a test with these findings. Without any, its body's `own_error` speaks for itself."""
    if not problems:
        return None
    ranked = sorted(problems, key=lambda each: each.rank)
    if ranked[0].rank is Rank.INFRASTRUCTURE:
        # Whatever else went wrong then is no evidence.
        return InfrastructureError(ranked[0].text)
    more = [f"... and {len(ranked) - _MOST_SHOWN} more"] if len(ranked) > _MOST_SHOWN else []
    refused = [f"Refused by RBAC: {each}" for each in list(refusals)[:_MOST_SHOWN]]
    own = [f"The test's own code failed too, perhaps because of that:\n{own_error}"] if own_error else []
    return FleetError("\n\n".join([*(each.text for each in ranked[:_MOST_SHOWN]), *more, *own, *refused]))
