"""The one way for a test to expect a finding."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from harness.controllers.controllers import Controllers
from harness.errors import FleetError, WaitTimeoutError
from harness.lifecycle.invariants import Invariants
from harness.lifecycle.run import Rig
from harness.verdict import Rank


@contextmanager
def expecting(
    rig: Rig, crew: Controllers, invariants: Invariants, pattern: re.Pattern[str], timeout: float | None
) -> Iterator[None]:
    __tracebackhide__ = True

    def has_come(*, settled: bool = False) -> bool:
        crew.settle()
        for problem, may_clear in [*invariants.broken(), *((each, False) for each in rig.strays.unread())]:
            if problem.matches(pattern) and (settled or not may_clear):
                rig.problems.add(problem)
        return rig.problems.expect(pattern)

    def conclude() -> None:
        # Another thread may be just about to find it.
        try:
            rig.waiter.until(has_come, timeout)
        except WaitTimeoutError:
            if not has_come(settled=True):
                text = f"expect_problem: no finding matches {pattern.pattern!r}; correct it, or remove the block"
                rig.problems.report(Rank.MISUSE, text)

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
    rig.check()
