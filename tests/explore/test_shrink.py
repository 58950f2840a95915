"""Shrinking, on scripted outcomes. test_hunt.py does it on clusters."""

from harness import Fault, State
from harness.explore.shrink import CONFIRMATIONS, shrink
from harness.explore.trial import Result, Trial
from tests.records import bundle_of

BYSTANDER, CULPRIT = (Fault(action="hold", until=State(kind="Job", fields={"status.x": [n]})) for n in (1, 2))


class Scripted:
    """The test fails under the culprit, and by chance in its first run without."""

    def __init__(self, failure):
        self.failure = failure
        self.chances = [failure]

    def run(self, trials):
        for trial in trials:
            by_chance = self.chances.pop() if self.chances and CULPRIT not in trial.faults else None
            yield Result(trial, self.failure if CULPRIT in trial.faults else by_chance)


def test_a_failure_by_chance_does_not_cost_the_fault_that_matters(tmp_path):
    runners = Scripted(bundle_of(tmp_path, []))

    shrunk = shrink(runners, Result(Trial(test="", faults=(BYSTANDER, CULPRIT)), runners.failure), print)

    assert runners.chances == []
    assert (shrunk.result.trial.faults, shrunk.reproduced) == ((CULPRIT,), CONFIRMATIONS)
