"""Where the recorded order is not enough, a replay tries others near it."""

from dataclasses import replace

import pytest

from harness.explore.hunt import plan_of
from harness.explore.manners import MANNERS
from harness.explore.replay.attempts import Source, replay
from harness.explore.replay.deeds import Progress, deed_of, deeds_of
from harness.explore.replay.matcher import script_of
from harness.explore.runners import Runners
from harness.explore.trial import Trial
from harness.lifecycle.run import BODY_ENDED
from harness.links.records import Note
from tests.records import FLAKES, bundle_of, request


def test_a_replay_goes_on_by_itself(tmp_path, subtests, monkeypatch):
    for name in ("PYTEST_XDIST_WORKER", "PYTEST_XDIST_WORKER_COUNT", "PYTEST_CURRENT_TEST"):
        monkeypatch.delenv(name, raising=False)
    with Runners([str(FLAKES / "astray.py")], cwd=tmp_path) as runners:
        (tmp_path / "in-ci").touch()
        (tmp_path / "slow-manager").touch()
        timer, claim, offer = runners.run(Trial(test=test) for test in runners.tests)
        (tmp_path / "in-ci").unlink()
        (tmp_path / "slow-manager").rename(tmp_path / "slow-worker1")

        with subtests.test("it finds the manner that meets a timer, and keeps to it"):
            said, test = [], timer.trial.test
            source = Source(plan_of(timer), Trial(test=test, order=timer.bundle.folder), "")
            replay(runners, source, test, times=4, say=said.append)
            assert [each for each in said if each.startswith("run")] == [
                "run 1 of 4: passed",
                "run 2 of 4, from the test's last deed on, at the recorded pace: passed",
                "run 3 of 4, with only the writes in order, at the recorded pace: reproduced",
                "run 4 of 4, with only the writes in order, at the recorded pace: reproduced",
            ]

        with subtests.test("the worker that had the job gets it, though it is the slower one here"):
            (result,) = runners.run([Trial(test=offer.trial.test, order=offer.bundle.folder, manner=MANNERS[3])])
            assert "'worker2' == 'worker1'" in result.failure.headline

        assert "'worker1' == 'manager'" in claim.failure.headline
        for manner in (MANNERS[0], MANNERS[-1]):
            with subtests.test("it rejoins the order after a stretch that it cannot follow", manner=manner.words):
                (result,) = runners.run([Trial(test=claim.trial.test, order=claim.bundle.folder, manner=manner)])
                assert result.shows(claim.failure)


@pytest.mark.parametrize(("deed_on", "busiest", "expected"), [
    ("manager", "worker1", "worker1"),
    ("manager", "worker2", "worker2"),
    ("worker2", "worker1", "worker2"),
])  # fmt: skip
def test_a_run_rejoins_with_each_worker_in_the_part_that_it_has_now(tmp_path, deed_on, busiest, expected):
    deed = request(2, "delete", client="test", cluster="manager" if deed_on == "manager" else "worker1")
    the_end = Note(time=2.5, topic="step", text=f"{BODY_ENDED}failed")
    bundle = bundle_of(
        tmp_path, [request(1, "create", cluster="worker1"), deed, the_end, request(3, "patch", cluster="worker1")]
    )
    script = script_of(bundle)
    progress = Progress(script, deeds_of(bundle, script), ["worker1", "worker2"])
    progress.count_write(busiest)

    assert progress.reach(deed_of(replace(deed, name="another"))) is None
    rest = progress.reach(deed_of(replace(deed, cluster=deed_on)))

    assert [(step.point.verb, step.point.cluster) for step in rest] == [("delete", deed_on), ("patch", expected)]
    assert not progress.to_come
