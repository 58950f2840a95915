"""Which failures are put down to one cause, and how those that have a test steer the search."""

import random

import pytest

from harness.explore.scenarios.coverage import Chooser, Coverage, Option, Rut, appeal
from harness.explore.scenarios.findings import Findings
from harness.explore.scenarios.runs import Outcome
from harness.explore.scenarios.scenario import Scenario, Step
from harness.explore.scenarios.shrinking import Case
from harness.explore.scenarios.symptoms import Symptom
from harness.explore.scenarios.writing import Folder

PLAIN = Step(move="submit", job="alpha", kind="Job")
WITH_A_TTL = PLAIN.model_copy(update={"variant": "a TTL"})
SUCCEED, FAIL, SUSPEND = (Step(move=each, job="alpha") for each in ("succeed", "fail", "suspend"))


def confirmed(tmp_path, *failures, version=None, is_shrunk=True):
    findings = Findings([], Folder(tmp_path, "a system", "default", []), version, lambda _: None)
    for gist, steps in failures:
        symptom = Symptom(gist, gist, "alpha")
        outcome = Outcome(Scenario(steps=steps), {gist: symptom})
        findings.take(outcome, 1, is_new=True)
        if finding := findings.next_to_inquire(has_time=False):
            case = Case(symptom, outcome.scenario, lambda: False)
            case.is_shrunk = is_shrunk
            findings.conclude(finding, case, outcome)
    return findings.all


@pytest.mark.parametrize(
    ("second", "causes"),
    [
        (("lost", (WITH_A_TTL, FAIL, SUSPEND)), 1),
        (("stuck", (WITH_A_TTL, FAIL)), 1),
        (("stuck", (PLAIN, FAIL)), 2),
        (("lost", (PLAIN, SUSPEND)), 2),
    ],
    ids=["more steps", "another symptom of the same steps", "another symptom and other steps", "other steps"],
)
def test_a_cause_has_one_test(tmp_path, second, causes):
    found = confirmed(tmp_path, ("lost", (WITH_A_TTL, SUCCEED)), second)

    assert len(found) == len(list(tmp_path.glob("test_*.py"))) == causes
    assert sum(each.seen for each in found) == 2


@pytest.mark.parametrize(("is_shrunk", "mark"), [(True, "# Known: The TTL"), (False, "# Perhaps known: The TTL")])
def test_only_the_fewest_steps_show_a_bug_to_be_known(tmp_path, is_shrunk, mark):
    confirmed(tmp_path, ("finished_stays_finished", (WITH_A_TTL, FAIL)), version="v0.19.2", is_shrunk=is_shrunk)

    [test] = tmp_path.glob("test_*.py")
    assert mark in test.read_text()


def test_a_step_is_avoided_only_if_it_would_complete_a_failure_that_has_its_test():
    ruts = [Rut(Scenario(steps=(WITH_A_TTL, SUCCEED)).recipe, seen=9)]

    def share_of_endings(submission):
        before, dice = Scenario(steps=(submission,)).recipe, random.Random(1)
        options = [
            Option(it.move, it.move, it, appeal(ruts, before, before | {it.ingredient})) for it in (FAIL, SUSPEND)
        ]
        return sum(Chooser(Coverage(), dice).choose("", options) == FAIL for _ in range(400)) / 400

    assert share_of_endings(WITH_A_TTL) < 0.05 < 0.4 < share_of_endings(PLAIN)
