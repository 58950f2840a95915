"""`hunt` and `replay` give no all-clear for what they could not judge, and lose no finding."""

import json
from dataclasses import replace

import pytest

from harness import HarnessError
from harness.bundles.formats import Origin
from harness.bundles.provenance import replay_command
from harness.bundles.stored_options import harmless, joined, lacking
from harness.cli.trials import keep, start_runners
from harness.explore.hunt import plan_of, search
from harness.explore.replay.attempts import Source, replay
from harness.explore.runners import Runners
from harness.explore.trial import Trial
from harness.links.faults import Fault
from harness.machine.capacity import Capacity
from harness.settings import Settings
from tests.records import FLAKES, mkharness

FIRES = Fault(action="delay", client="test", verb="create", seconds=0.01)
NEVER_FIRES = Fault(action="delay", client="test", verb="delete", seconds=0.01)


def test_runs_that_show_nothing(tmp_path, subtests, monkeypatch, capsys):
    for name in ("PYTEST_XDIST_WORKER", "PYTEST_XDIST_WORKER_COUNT", "PYTEST_CURRENT_TEST"):
        monkeypatch.delenv(name, raising=False)
    with Runners([str(FLAKES / "unjudged.py"), "--fleet-leaks=warn"], cwd=tmp_path) as runners:
        test, excused, quiet = runners.tests
        (tmp_path / "mode").write_text("fails")
        (failed,) = runners.run([Trial(test=test, faults=(FIRES,))])
        origin = plan_of(failed)
        source = Source(origin, Trial(test=test, faults=(FIRES,)), "")

        def doubt(mode, **changes):
            (tmp_path / "mode").write_text(mode)
            return replay(runners, replace(source, **changes), test, times=1, say=print).doubt

        with subtests.test("a pass under the same faults is an all-clear"):
            assert origin.options == ["--fleet-leaks=warn"]
            assert doubt("passes") == ""

        with subtests.test("another failure is none"):
            assert "failed in another way, such as: RuntimeError: something else" in doubt("fails otherwise")

        with subtests.test("nor is a pass without one of the faults, unless the record lacked it too"):
            both = Trial(test=test, faults=(FIRES, NEVER_FIRES))
            assert "in no run did all of the faults fire" in doubt("passes", trial=both)
            assert doubt("passes", trial=both, idle=(NEVER_FIRES,)) == ""

        with subtests.test("nor one without the record's inputs"):
            other = origin.model_copy(update={"options": ["--fleet-kind=acme:Job"]})
            assert "made with --fleet-kind=acme:Job" in doubt("passes", origin=other)

        with subtests.test("nor a skip"), pytest.raises(HarnessError, match=r"was skipped: .*not today"):
            doubt("skips")

        with subtests.test("Kueue's record is not replayed on anything else"):
            other = origin.model_copy(update={"versions": {"system": "Kueue v0.1.0"}, "options": ["--kueue-image=k"]})
            with pytest.raises(HarnessError, match=r"the record is of Kueue v0.1.0, .*; add --kueue-image=k"):
                doubt("fails", origin=other)

        for unjudged, why in ((excused, "could not judge 2 runs.*xfail"), (quiet, "no fault fired in 2 runs")):
            (tmp_path / "has-run").unlink(missing_ok=True)
            with subtests.test(why), pytest.raises(HarnessError, match=why):
                search(runners, [unjudged], runs=2, seed=1, say=print)

        with subtests.test("a finding that cannot be written is printed"):
            capsys.readouterr()
            assert not keep(failed, tmp_path / "mode" / "found")
            printed = json.loads(capsys.readouterr().out.partition("plan.json:\n")[2])
            assert (printed["test"], printed["faults"][0]["verb"]) == (test, "create")


def test_a_replay_that_could_not_judge_exits_with_2(tmp_path):
    (tmp_path / "mode").write_text("passes")
    plan = {"test": f"{FLAKES / 'unjudged.py'}::test_it", "faults": [NEVER_FIRES.model_dump(exclude_unset=True)]}
    (tmp_path / "plan.json").write_text(json.dumps(plan))

    code, output = mkharness(tmp_path, "replay", "plan.json", "--times=1")

    assert (code, "could not judge" in output) == (2, True), output


@pytest.mark.parametrize(("room", "count"), [(Capacity(1, 64), 1), (Capacity(64, 8.5), 2), (Capacity(4, 64), 4)])
def test_there_are_as_many_runners_as_the_cgroup_allows(monkeypatch, room, count):
    monkeypatch.setattr("harness.machine.capacity.capacity", lambda: room)
    monkeypatch.setattr("harness.explore.runners._Runner.start", lambda _: ["test_it.py::test_it"])

    with start_runners("test_it.py", [], runs=100, jobs=None, limit=1) as runners:
        assert runners.count == count


def test_the_command_to_reproduce_has_every_option_that_changes_the_run(tmp_path):
    chosen = {"backend": "container", "image": "planes:1", "isolation": "fresh", "kueue_image": "kueue:1"}
    origin = Origin(options=Settings(**chosen, kind=("acme:Job",)).recorded(tmp_path))

    assert replay_command(tmp_path / "bundle", origin, tmp_path).split()[3:] == [
        "--fleet-isolation=fresh",
        "--fleet-backend=container",
        "--fleet-image=planes:1",
        "--kueue-image=kueue:1",
        "--fleet-kind=acme:Job",
    ]


def test_options_are_understood_however_they_were_spaced():
    recorded = list(
        joined(["--fleet-timeout", "5", "-p", "no:x", "-p", "mine", "--fleet-suites", "--kueue-image", "k"])
    )

    assert harmless(recorded) == ["--fleet-timeout=5", "-pno:x"]
    assert (lacking(recorded, []), lacking(recorded, ["--kueue-binary", "b"])) == (["--kueue-image=k"], [])
