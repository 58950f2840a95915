"""What is kept holds no credential, and a disk that takes nothing changes no verdict."""

import json
import re
import shutil
from pathlib import Path

import pytest

from harness.bundles.bundle import open_bundle
from harness.history.changes import Change
from tests.browser import text_of
from tests.inner import run_pytest
from tests.records import FLAKES, mkharness


def spilt_in(folder, output):
    spilt = (folder / "spilt").read_text().split()
    files = [path for path in folder.rglob("*") if path.is_file() and path.name != "spilt"]
    texts = {"the output": output} | {path: text_of(path) for path in files}
    assert spilt
    # Each end of a value counts too, since pytest cuts out the middle. All signed tokens start alike.
    ends = [end for each in spilt for end in (each[:11], each[-11:]) if not end.startswith(("eyJ", "ZXlK"))]
    return [(where, end) for where, text in texts.items() for end in ends if end in text]


def test_no_credential_is_kept_however_a_test_ends(tmp_path, subtests):
    options = ["-n1", "-rA", "--showlocals", "-ojunit_logging=all", "--fleet-results=results.json"]

    run = run_pytest(tmp_path, FLAKES / "indiscreet.py", *options)

    def bundle(test):
        [folder] = tmp_path.glob(f"fleet-artifacts/{test}-??????")
        return open_bundle(folder)

    with subtests.test("in any file"):
        assert len((tmp_path / "spilt").read_text().splitlines()) == 10, run.output
        assert spilt_in(tmp_path, run.output) == []

    with subtests.test("yet logs are kept"):
        for test in ("test_passes", "test_fails", "test_is_killed"):
            [log] = tmp_path.glob(f"fleet-artifacts/{test}-*/logs/parrot@manager.log")
            assert "repeating (withheld) (withheld)" in log.read_text()

    with subtests.test("and the history keeps its structure"):
        for test in ("test_fails", "test_fails_in_its_set_up", "test_is_killed"):
            changes = {each.key.name: each for each in bundle(test).events if isinstance(each, Change)}
            assert changes["early"].object["data"] == {"text": "(withheld)"}
            assert bundle(test).manifest.clusters == ["manager", "worker1"]

    with subtests.test("a finding's signature is that of the finding"):
        failure = bundle("test_has_a_controller_that_raises").manifest.failure
        assert "RuntimeError" in failure.signature
        assert not failure.infrastructure

    with subtests.test("a rerun leaves the first attempt's bundle"):
        first = bundle("test_passes_when_it_is_run_again")
        assert (first.manifest.outcome, (first.folder / "timeline.html").exists()) == ("failed", True)
        assert "execution_count" in (first.folder / "logs" / "pytest.log").read_text()


def test_a_hunt_repeats_nothing_that_a_killed_test_printed(tmp_path):
    code, output = mkharness(tmp_path, "hunt", f"{FLAKES / 'indiscreet.py'}::test_is_killed", "-s", "--out=found")

    assert code == 1, output
    assert "ended abruptly" in json.loads((tmp_path / "found" / "plan.json").read_text())["failure"]["message"]
    assert spilt_in(tmp_path, output) == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_artifacts_that_cannot_be_written_change_no_verdict(tmp_path):
    shutil.copy(FLAKES / "no_room.py", tmp_path / "test_it.py")
    (tmp_path / "results.json").mkdir()

    run = run_pytest(tmp_path, "-Werror::pytest.PytestWarning", "--fleet-results=results.json")

    assert run.exit_code == 1, run.output
    assert not re.search("INTERNALERROR|Traceback|E +OSError", run.output), run.output
    passed = [name for name, case in run.cases.items() if case.outcome == "passed"]
    assert (passed, len(run.cases)) == (["test_passes[none]", "test_passes[runs out]"], 6)
    assert "DATA RACE" in run.cases["test_races[none]"].text
    assert "DATA RACE" in run.cases["test_races[runs out]"].text
    for notice in ("no failure bundle", "order of the tests was not recorded", "results were not recorded"):
        assert notice in run.output
    assert [each for each in tmp_path.rglob("bundle.json") if not each.stat().st_size] == []
    assert list(tmp_path.rglob("*.partial")) == []
