"""The search itself, against a rule that says which scenarios fail."""

import itertools

import pytest

from harness.bundles.formats import Failure
from harness.explore.scenarios.known_bugs import known_bugs, match
from harness.explore.scenarios.moves import IDLE
from harness.explore.scenarios.runs import AsTest, Outcome
from harness.explore.scenarios.scenario import Overrides, Scenario, Step
from harness.explore.scenarios.shrinking import CONFIRMATIONS, Case
from harness.explore.scenarios.symptoms import Symptom, symptoms_of
from tests.inner import ROOT

STUCK = Symptom("stuck", "alpha is stuck", "alpha")
LONG = Scenario(overrides=Overrides(dispatcher="incremental", worker_lost_timeout=2)).with_steps(
    [
        Step(move="quota", on="other", value=0),
        Step(move="submit", job="alpha", kind="Job", variant="two pods", priority="low"),
        Step(move="submit", job="bravo", kind="RayJob"),
        Step(move="stall", value="startup"),
        Step(move="annotate", job="alpha", depth=1),
        Step(move="cut", on="one", depth=1),
        Step(move="delete", job="bravo", depth=2),
        Step(move="deactivate", job="alpha", depth=2),
        Step(move="quota", on="manager", value=3),
    ]
)


def deactivated_during_a_cut(scenario):
    cuts = [each.depth for each in scenario.steps if each.move == "cut"]
    inside = any(each.move == "deactivate" and cuts and each.depth > cuts[0] for each in scenario.steps)
    return inside and scenario.overrides.worker_lost_timeout


def inquire(fails, is_time_short=lambda: False, scenario=LONG):
    case, orders, outcomes = Case(STUCK, scenario, is_time_short), [], None
    inquiry = case.inquire()
    while True:
        try:
            wanted = inquiry.send(outcomes)
        except StopIteration as end:
            return case, end.value, orders
        orders += wanted
        outcomes = [Outcome(each.scenario, {STUCK.gist: STUCK} if fails(each) else {}) for each in wanted]


def test_only_what_the_failure_needs_is_left():
    case, confirmed, orders = inquire(lambda order: deactivated_during_a_cut(order.scenario))

    assert [each for each in case.best.steps if each.move != IDLE] == [
        Step(move="quota", on="other", value=0),  # Without it, `one` would have the job only by chance.
        Step(move="submit", job="alpha", kind="Job"),
        Step(move="cut", on="one"),
        Step(move="deactivate", job="alpha", depth=1),
    ]
    assert case.best.overrides == Overrides(worker_lost_timeout=2)
    assert (confirmed.scenario, case.is_shrunk) == (case.best, True)
    assert orders[-CONFIRMATIONS:] == [AsTest(case.best)] * CONFIRMATIONS


def test_a_last_step_goes_that_only_an_earlier_candidate_needed():
    def fails(order):
        has_last = any(each.on == "manager" for each in order.scenario.steps)
        return deactivated_during_a_cut(order.scenario) and (has_last or not order.scenario.overrides.dispatcher)

    case, _, _ = inquire(fails)

    assert [each.move for each in case.best.steps if each.move != IDLE][-1] == "deactivate"


def test_a_test_that_passes_once_is_not_confirmed():
    turns = itertools.cycle([True] * (CONFIRMATIONS - 1) + [False])

    _, confirmed, _ = inquire(lambda order: not isinstance(order, AsTest) or next(turns))

    assert confirmed is None


def test_a_failure_that_never_comes_again_is_not_shrunk():
    case, confirmed, _ = inquire(lambda _: False)

    assert (case.best, confirmed) == (LONG, None)


def test_when_time_is_short_it_confirms_what_it_has():
    case, confirmed, orders = inquire(lambda _: True, lambda: True, LONG.with_steps(LONG.steps[:4]))

    assert (confirmed is not None, case.is_shrunk, len(orders)) == (True, False, 1 + CONFIRMATIONS)


def test_a_long_scenario_is_not_made_a_test_for_lack_of_time():
    case, confirmed, _ = inquire(lambda _: True, lambda: True)

    assert (confirmed, case.is_cut_short) == (None, True)


def gists(message):
    return list(symptoms_of(Failure(signature="", message=message), ["east", "east-2"]))


def test_a_symptom_is_the_same_for_any_job_and_worker():
    first = gists("promise job_runs is broken: Job default/alpha is never offered to east, which has room\n  proof")
    second = gists("E  promise job_runs is broken: RayJob team-a/delta is never offered to east-2, which has room")

    assert first == second == ["promise job_runs is broken: JOB is never offered to WORKER, which has room"]


def test_each_finding_of_a_run_is_a_symptom_of_its_own():
    crash = "kueue@east reported trouble:\npanic: nil map at 0xc000123\ngoroutine 7"

    assert gists(f"{crash}\n\ninvariant nothing_orphaned is broken: Workload default/job-alpha-1f2e3 was left") == [
        "kueue@WORKER reported trouble: panic: nil map at #",
        "invariant nothing_orphaned is broken: WORKLOAD was left",
    ]


@pytest.mark.parametrize(("version", "is_known"), [("v0.18.1", True), ("v0.19.2", False), (None, False)])
def test_a_bug_is_known_only_on_a_kueue_without_its_fix(version, is_known):
    gist, steps = "invariant foreign_objects_untouched is broken", (Step(move="namesake", job="alpha", on="one"),)

    assert bool(match(known_bugs(), version, gist, Scenario(steps=steps))) == is_known
    assert match(known_bugs(), version, gist, LONG) is None


def test_each_known_bug_is_in_the_manual():
    manual = (ROOT / "docs" / "kueue.md").read_text()

    assert [each.title for each in known_bugs() if f"| {each.title}" not in manual] == []
