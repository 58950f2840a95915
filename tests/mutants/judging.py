"""Whether the tests kill one mutant."""

from dataclasses import dataclass
from enum import Enum

from tests.mutants.protocol import CannotJudge, Outcome

# Most of a kill is a wait running out, so a first look gets only this share of the timeout.
_FIRST_LOOK = 1 / 3


class Fate(Enum):
    KILLED = "killed"
    SURVIVED = "survived"
    CANNOT_START = "cannot start"


@dataclass(frozen=True)
class Verdict:
    fate: Fate
    why: str
    """The test that failed, or what was tried."""


def judge(runner, mutant, tests, timeout):
    """A failure counts if it happens again with the whole timeout, and the unmutated copy passes right afterwards."""
    count, unconfirmed = 0, []
    for test in tests:
        count += 1
        if runner.run(test, mutant, timeout * _FIRST_LOOK).outcome is Outcome.PASSED:
            continue
        again = runner.run(test, mutant, timeout)
        if again.outcome is Outcome.PASSED:
            unconfirmed.append(test)
        elif _passes_unmutated(runner, test, timeout):
            return Verdict(Fate.CANNOT_START if again.outcome is Outcome.NO_FLEET else Fate.KILLED, test)
        else:
            unconfirmed.append(test)
    tried = f"{count} tests reach it" if count else "no test reaches it"
    return Verdict(Fate.SURVIVED, tried + "".join(f"; an unconfirmed failure of {test}" for test in unconfirmed))


def _passes_unmutated(runner, test, timeout):
    if runner.run(test, None, timeout).outcome is Outcome.PASSED:
        return True
    runner.restart()
    if (result := runner.run(test, None, timeout)).outcome is not Outcome.PASSED:
        raise unmutated_failure(test, result)
    return False


def unmutated_failure(test, result):
    remedy = "Correct it, or if the machine is too slow, raise --timeout or lower --jobs"
    return CannotJudge(f"{result.text}\n\n{test} fails on the unmutated copy. {remedy}.")
