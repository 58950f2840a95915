"""`eventually` and `consistently`."""

import re

import pytest

from harness import WaitTimeoutError, jobs

from .objects import config_map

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
    monkeypatch.setattr("harness.fleet.waiting._POLL", 3600)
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
