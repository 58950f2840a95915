"""Run by tests/plugin/test_verdict.py. Each `test_red_*` tries to get a finding past the verdict."""

import contextlib
import itertools
import json

import pytest

from harness import FleetError, Violation
from harness.links.interceptor import Interceptor
from tests.objects import Copier, config_map, run_of

pytestmark = pytest.mark.fleet("bare", workers=1)
attempts = itertools.count()


class Faulty(Copier):
    def reconcile(self, key):
        if key.name == "a":
            raise RuntimeError("planted")


def crash(fleet):
    fleet.manager.start(Faulty)
    fleet.manager.create(config_map("a"))
    fleet.manager.wait("ConfigMap", "never")


def no_config_maps(timeline):
    for change in timeline.changes:
        if change.key.name == "a":
            yield Violation("there was a ConfigMap", [change])


def test_red_caught(fleet):
    with pytest.raises(FleetError):
        crash(fleet)


def test_red_skipped_afterwards(fleet):
    with contextlib.suppress(FleetError):
        crash(fleet)
    pytest.skip("never mind")


def test_red_xfailed_afterwards(fleet):
    with contextlib.suppress(FleetError):
        crash(fleet)
    pytest.xfail("never mind")


@pytest.mark.xfail
def test_red_xfailed(fleet):
    crash(fleet)


@pytest.mark.xfail
def test_red_xfailed_in_teardown(fleet):
    fleet.manager.start(type("Unclosable", (Copier,), {"close": lambda self: int("planted")}))
    raise AssertionError


@pytest.mark.xfail
def test_red_xfailed_misspelling(fleet):
    assert fleet.history.changes("ConfigMaap")


@pytest.mark.xfail(raises=AssertionError)
@pytest.mark.fleet(invariants=[no_config_maps])
def test_red_xfailed_with_a_broken_invariant(fleet):
    assert not fleet.manager.create(config_map("a"))


@pytest.mark.flaky(reruns=1)
def test_red_rerun(fleet):
    if next(attempts) == 0:
        crash(fleet)


def test_red_expecting_another_finding(fleet):
    with fleet.expect_problem("KeyError"):
        crash(fleet)


def test_red_expecting_in_vain(fleet):
    with contextlib.suppress(FleetError), fleet.expect_problem("planted", timeout=0):
        pass


@pytest.mark.fleet(operators=True)
def test_red_never_entered(fleet):
    fleet.stall("startup")


def test_red_client_that_never_ran(fleet):
    assert not fleet.history.requests(client="nobody")


@pytest.fixture
def plan(request, tmp_path):
    faults = [{"action": "delay", "client": "test", "seconds": 0.01}, {"action": "answer", "resource": "secrets"}]
    (tmp_path / "plan.json").write_text(json.dumps({"faults": faults}))
    request.applymarker(pytest.mark.fleet_plan(tmp_path / "plan.json"))


def test_red_half_of_a_pinned_plan(plan, fleet):
    fleet.manager.list("ConfigMap")


@pytest.mark.xfail
def test_red_history_cut_short(fleet):
    run_of(fleet).links.loop.call(run_of(fleet).watchers["worker1"]._task.cancel)
    raise AssertionError


def test_red_link_task_dies(fleet):
    class Broken(Interceptor):
        async def before_request(self, request):
            raise RuntimeError("planted")

    run_of(fleet).links.interceptors.append(Broken())
    with contextlib.suppress(Exception):
        fleet.manager.list("ConfigMap")
    fleet.manager.wait("ConfigMap", "never")


def test_green_expected(fleet):
    with fleet.expect_problem("RuntimeError: planted"):
        crash(fleet)


@pytest.mark.xfail(raises=AssertionError, strict=True)
@pytest.mark.fleet(invariants=[no_config_maps])
def test_green_known_bug(fleet):
    with fleet.expect_problem("no_config_maps"):
        assert not fleet.manager.create(config_map("a"))


@pytest.mark.fleet(skip_invariants=["nothing_orphaned"])
def test_green_waived(fleet):
    assert fleet.manager.create(config_map("a"))


def test_green_skipped_before_its_fault_fired(fleet):
    with fleet.inject("answer"):
        pytest.skip("never mind")
