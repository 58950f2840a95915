"""`eventually` and `consistently`."""

import re
import threading

import pytest

from harness import InputError, WaitTimeoutError, jobs
from tests.objects import Copier, config_map

bare = pytest.mark.fleet(topology="bare")


def test_a_failed_wait_says_what_it_waited_for_and_what_each_cluster_showed(fleet):
    for worker in fleet.workers:
        worker.set_quota(cpu=0)
    job = fleet.submit(jobs.rayjob("train"))
    fleet.eventually(lambda: all("status" in (job.workload_on(worker) or {}) for worker in fleet.workers))

    with pytest.raises(WaitTimeoutError) as caught:
        job.wait_running(timeout=0.05)

    headline, _, manager, first, second = re.split(r"Last seen:|  \w+:\n", str(caught.value))
    assert "waiting for RayJob default/train to run on a worker" in headline
    assert "RayJob default/train  suspend=True" in manager
    assert "insufficient quota for cpu" in first
    assert "insufficient quota for cpu" in second


@bare
@pytest.mark.parametrize("bug", [KeyError, TypeError, ZeroDivisionError])
def test_a_bug_in_a_check_is_not_retried(fleet, bug):
    calls = []

    def check():
        calls.append(1)
        raise bug

    for wait in (fleet.eventually, fleet.consistently):
        with pytest.raises(bug) as raised:
            wait(check)
        assert raised.traceback[-1].name == "check"
        assert not [frame for frame in raised.traceback if "tenacity" in str(frame.path)]
    assert len(calls) == 2


@bare
def test_a_check_passes_by_a_true_result_or_by_its_assertions(fleet):
    answers = iter([None, 0, [], "found"])
    results = iter([False, False, True])

    def asserting():
        assert next(results)

    def finding():
        return fleet.manager.find("ConfigMap", "absent")

    assert fleet.eventually(lambda: next(answers)) == "found"
    fleet.eventually(asserting)
    assert list(results) == []
    with pytest.raises(WaitTimeoutError, match="The last check gave None"):
        fleet.eventually(finding, timeout=0.01)
    with pytest.raises(WaitTimeoutError, match="not found"):
        fleet.eventually(lambda: fleet.manager.get("ConfigMap", "absent"), timeout=0.01)


@bare
def test_a_change_wakes_a_wait(fleet, monkeypatch):
    monkeypatch.setattr("harness.history.waiting._POLL", 3600)
    calls = []

    def changes_twice():
        calls.append(fleet.manager.create(config_map(f"c{len(calls)}")))
        return len(calls) == 3

    assert fleet.eventually(changes_twice, timeout=20)


@bare
def test_consistently_fails_as_soon_as_the_check_does(fleet):
    answers = iter([True, True, False])

    with pytest.raises(AssertionError, match="expected this to hold for 3600 s: nothing to happen"):
        fleet.consistently(lambda: next(answers), what="nothing to happen", seconds=3600)


@bare
@pytest.mark.parametrize("slow_by", ["working", "asking to be called again"])
def test_consistently_outlasts_a_slow_controller(fleet, monkeypatch, slow_by):
    monkeypatch.setattr("harness.lifecycle.progress._LOOK_WITH_USERS_CONTROLLERS", 0.1)
    asked = threading.Event()

    class Slow(Copier):
        def reconcile(self, key):
            if key.name == "a" and not asked.is_set():
                asked.set()
                if slow_by != "working":
                    return 0.6
                threading.Event().wait(0.6)
            return super().reconcile(key)

    fleet.manager.start(Slow)
    fleet.manager.create(config_map("a", **{"in": "1"}))
    fleet.eventually(asked.is_set)

    with pytest.raises(AssertionError, match="expected this to hold"):
        fleet.consistently(lambda: "out" not in fleet.manager.get("ConfigMap", "a")["data"])


@bare
def test_a_wait_on_an_object_takes_the_same_checks(fleet):
    fleet.manager.create(config_map("a", colour="green"))

    def is_green(obj):
        assert obj["data"]["colour"] == "green"

    assert fleet.manager.wait("ConfigMap", "a", is_green)["data"] == {"colour": "green"}
    with pytest.raises(InputError, match="always true"):
        fleet.manager.wait("ConfigMap", "a", lambda obj: (obj["data"]["colour"] == "red", "it is red"))


@bare
@pytest.mark.parametrize("seconds", [0, -1, float("nan"), "1", True])
def test_a_look_that_takes_no_time_is_refused(fleet, seconds):
    with pytest.raises(InputError, match="no length of time"):
        fleet.consistently(lambda: not fleet.manager.find("ConfigMap", "a"), seconds=seconds)
