"""What is left unchecked is listed, and an invariant that cannot check is an error."""

import pytest

from harness import FleetError, Violation, jobs
from tests.history.invariants.scene import Scene
from tests.objects import config_map, judge, run_of


def test_killing_the_controller_that_would_clean_up_waives_that_alone(fleets):
    with fleets(topology="bare", skip_invariants=["quota_comes_back"]) as fleet:
        s = Scene(fleet)
        s.hub.create(jobs.job("train"))
        s.to_one.create(jobs.job("train"))
        s.hub.delete("Job", "train")
        s.one.create(config_map("theirs"))
        s.to_one.delete("ConfigMap", "theirs")
        s.hub.controller("dispatcher").kill()
        with pytest.raises(FleetError, match="foreign_objects_untouched") as verdict:
            judge(fleet)

    assert "nothing_orphaned" not in str(verdict.value)
    waivers = run_of(fleet).problems.waivers
    assert list(waivers) == ["invariant quota_comes_back", "invariant nothing_orphaned"]
    assert waivers["invariant nothing_orphaned"].startswith("dispatcher@manager was left killed: Job default/train")


async def is_async(timeline):
    return []


async def yields_asynchronously(timeline):
    yield Violation("never seen", [])


def returns_true(timeline):
    return True


def returns_nothing(timeline):
    Violation("dropped", [])


def returns_empty_text(timeline):
    return ""


def yields_text(timeline):
    yield "something is wrong"


def returns_from_a_generator(timeline):
    yield from ()
    return False


def asserts(timeline):
    assert not timeline.workers
    yield from ()


def skips(timeline):
    pytest.skip("not today")


def gives_no_changes_as_evidence(timeline):
    yield Violation("wrong", ["text"])


def returns_an_empty_list(timeline):
    return []


def finds_much(timeline):
    return [Violation(f"breach {number}", []) for number in range(9)]


def finds_one(timeline):
    return [Violation("breach", [])]


def test_an_invariant_that_could_check_nothing_is_an_error(fleets):
    useless = [is_async, yields_asynchronously, returns_true, returns_nothing, returns_empty_text, yields_text]
    useless += [returns_from_a_generator, asserts, skips, gives_no_changes_as_evidence]
    with fleets(topology="bare", invariants=[*useless, returns_an_empty_list]) as fleet, pytest.raises(FleetError):
        judge(fleet)

    headlines = [each.text.partition(":")[0] for each in run_of(fleet).problems.standing()]
    assert headlines == [f"invariant {each.__name__} could not be checked" for each in useless]


def test_one_invariants_findings_do_not_crowd_out_anothers(fleets):
    with fleets(topology="bare", invariants=[finds_much, finds_one]) as fleet, pytest.raises(FleetError) as verdict:
        judge(fleet)

    assert "invariant finds_one is broken" in str(verdict.value)
