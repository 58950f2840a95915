"""The one way for a test to expect a finding."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from harness.errors import FleetError, WaitTimeoutError
from harness.history.waiting import Waiter
from harness.verdict import Problem, Problems, Rank

Findings = Callable[[], Iterable[tuple[Problem, bool]]]
"""Gives what would be reported if the test ended now, each with whether it may yet clear."""


@contextmanager
def expecting(
    pattern: re.Pattern[str], timeout: float | None, unreported: Findings, problems: Problems, waiter: Waiter
) -> Iterator[None]:
    __tracebackhide__ = True

    def has_come(*, settled: bool = False) -> bool:
        for problem, may_clear in unreported():
            if problem.matches(pattern) and (settled or not may_clear):
                problems.add(problem)
        return problems.expect(pattern)

    def conclude() -> None:
        # Another thread may be just about to find it.
        try:
            waiter.until(has_come, timeout)
        except WaitTimeoutError:
            if not has_come(settled=True):
                text = f"expect_problem: no finding matches {pattern.pattern!r}; correct it, or remove the block"
                problems.report(Rank.MISUSE, text)

    try:
        yield
    except FleetError:
        if not has_come():
            raise
    except AssertionError:
        conclude()  # A known bug may both break an invariant and fail an xfailed body.
        raise
    else:
        conclude()
    waiter.raise_findings()
