"""Hunting planted races. tests/explore/table.py measures all six."""

import json
from dataclasses import replace

from harness.bundles.formats import Failure
from harness.explore.hunt import save, search
from harness.explore.replay.attempts import read_source, replay
from harness.explore.runners import Runners
from harness.explore.shrink import shrink
from harness.explore.trial import Trial
from harness.links.faults import Fault
from tests.records import FLAKES, mkharness


def test_the_command_finds_a_race_and_writes_the_one_fault_that_it_takes(tmp_path):
    test = f"{FLAKES / 'test_races.py'}::test_lost_response[racy]"

    code, output = mkharness(tmp_path, "hunt", test, "--out=found", "--seed=1", "-n1")

    assert code == 1, output
    (fault,) = json.loads((tmp_path / "found" / "plan.json").read_text())["faults"]
    assert (fault["verb"], fault["name"], fault["cluster"]) == ("create", "goods", "worker1")
    assert "failed the same way in 5 of 5 runs" in output
    assert "Reproduce: mkharness replay found/plan.json" in output
    assert "goods-again" in (tmp_path / "found" / "bundle" / "timeline.html").read_text()


def test_trials_on_warm_clusters(tmp_path, subtests, monkeypatch):
    for name in ("PYTEST_XDIST_WORKER", "PYTEST_XDIST_WORKER_COUNT", "PYTEST_CURRENT_TEST"):
        monkeypatch.delenv(name, raising=False)
    files = [str(FLAKES / name) for name in ("test_races.py", "stalls.py")]
    with Runners(files, cwd=tmp_path) as runners:

        def named(name):
            return next(test for test in runners.tests if test.endswith(name))

        def replayed(source, test, times):
            said = []
            return len(replay(runners, source, named(test), times=times, say=said.append).same), "\n".join(said)

        outcome = search(runners, [named("crash_between_writes[racy]")], runs=50, seed=1, say=print)
        save(shrink(runners, outcome.found, print).result, tmp_path / "found")
        source = read_source(tmp_path / "found")

        with subtests.test("a plan fails the racy reconciler, and not its mended twin"):
            assert [(each.action, each.verb) for each in source.trial.faults] == [("crash", "patch")]
            assert replayed(source, "crash_between_writes[racy]", 2)[0] == 2
            assert replayed(source, "crash_between_writes[mended]", 1) == (0, "run 1 of 1: passed")

        with subtests.test("another failure does not count"):
            other = source.origin.model_copy(update={"failure": Failure(signature="other", message="")})
            count, said = replayed(replace(source, origin=other), "crash_between_writes[racy]", 1)
            assert count == 0
            assert "failed in another way" in said

        with subtests.test("a replay says where it left the recorded order"):
            (clean,) = runners.run([Trial(test=named("crash_between_writes[mended]"))])
            order = replace(source, trial=Trial(test="", order=clean.bundle.folder))
            assert "diverged" not in replayed(order, "crash_between_writes[mended]", 1)[1]
            assert "diverged: step " in replayed(order, "a_hold_is_no_timeout", 1)[1]

        with subtests.test("a replay keeps to the order when a controller takes the workers the other way round"):
            (clean,) = runners.run([Trial(test=named("either_worker_will_do"))])
            (tmp_path / "reversed").touch()
            (mirrored,) = runners.run([Trial(test=clean.trial.test, order=clean.bundle.folder)])
            early, swapped = mirrored.bundle.manifest.divergence
            assert "there came first the create of configmaps offer on worker2" in early
            assert "worker2 was chosen" in swapped

        with subtests.test("nothing is found in a sound reconciler"):
            outcome = search(runners, [named("lost_response[mended]")], runs=8, seed=1, say=print)
            assert outcome.found is None
            assert outcome.fired >= 8

        with subtests.test("a hold that outlasts a wait is no timeout"):
            hold = Fault(action="hold", client="executor", verb="patch", quiet=2.5, times=1)
            (held,) = runners.run([Trial(test=named("a_hold_is_no_timeout"), faults=(hold,))])
            assert (held.failure, held.fired) == (None, (hold,))

        with subtests.test("a conflict is the apiserver's own"):
            conflict = Fault(action="conflict", client="test", verb="update", times=1)
            (refused,) = runners.run([Trial(test=named("updates_once"), faults=(conflict,))])
            assert "the object has been modified" in refused.failure.message

        with subtests.test("a skipped test is no finding"):
            (skipped,) = runners.run([Trial(test=named("skipped"))])
            assert (skipped.bundle, skipped.skip_reason) == (None, "Skipped: not here")

        with subtests.test("a test that hangs is stopped, and leaves its bundle"):
            runners._idle.queue[0]._limit = 3
            (hung,) = runners.run([Trial(test=named("hangs"))])
            assert "the test hung" in hung.failure.message
