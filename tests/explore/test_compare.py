"""`mkharness compare`."""

import subprocess
import sys

import pytest

from harness import InputError
from harness.explore.compare.differences import not_ignored, object_differences, outcome_differences
from harness.explore.compare.results import Result, Results, read_results
from harness.explore.compare.snapshot import snapshot
from harness.history.changes import slot_of
from tests.inner import environment


def mkharness(folder, *arguments):
    command = [sys.executable, "-c", "from harness.cli import main; main()", "compare", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)


def run_of(winner, suffix, time, *conditions):
    workload = {
        "apiVersion": "kueue.x-k8s.io/v1beta2",
        "kind": "Workload",
        "metadata": {"name": f"job-x-{suffix}", "uid": f"{suffix}000-0000-0000-0000-{'0' * 12}", "generation": time},
        "status": {
            "clusterName": winner,
            "conditions": [
                {"type": type, "reason": reason, "lastTransitionTime": f"2026-01-0{time}T00:00:00Z"}
                for type, reason in conditions
            ],
        },
    }
    objects = snapshot({slot_of(each, workload): workload for each in ("manager", winner)}, "manager", ["w1", "w2"])
    return Results(tests={name: Result(outcome="passed", objects=objects) for name in ("one", "two")})


def test_names_uids_times_order_and_the_winner_are_masked():
    a = run_of("w1", "abc12", 1, ("Admitted", "Yes"), ("Finished", "Failed"))
    b = run_of("w2", "0ffe7", 2, ("Finished", "Failed"), ("Admitted", "Yes"))

    assert object_differences(a, b) == []


def test_one_cause_is_one_difference_and_can_be_ignored():
    a, b = (run_of("w1", "abc12", 1, ("Finished", reason)) for reason in ("Failed", "Succeeded"))

    [found] = object_differences(a, b)

    assert (found.subject, found.tests) == ("Workload status.conditions[Finished].reason", {"one", "two"})
    assert found.values == ('"Failed"', '"Succeeded"')
    assert not_ignored([found], ["Workload *[Finished]*"]) == []
    assert not_ignored([found], ["Workload *[Admitted]*"]) == [found]


def test_a_test_that_one_side_lacks_or_fails_is_a_difference():
    a = Results(tests={"x": Result(outcome="passed"), "y": Result(outcome="passed")})
    b = Results(tests={"x": Result(outcome="failed", detail="boom")})

    assert [each.values for each in outcome_differences(a, b)] == [("passed", "failed boom"), ("passed", "not run")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 2}', "version: this release reads format 1, not 2"),
        ('{"version": 1, "tes', "give a file that --fleet-results wrote"),
        ('{"version": 1, "tests": {"x": {}}}', "tests.x.outcome"),
    ],
)
def test_a_wrong_results_file_is_named(tmp_path, text, message):
    (path := tmp_path / "a.json").write_text(text)

    with pytest.raises(InputError, match=f"a.json: .*{message}"):
        read_results(path)


def test_a_run_is_compared_with_stored_results(tmp_path):
    test = "suites/mirroring/test_status.py::test_success_is_mirrored[rayjob]"
    (tmp_path / "old.json").write_text(Results(tests={test: Result(outcome="skipped")}).model_dump_json())

    done = mkharness(tmp_path, "old.json", "reference", test, "--out", "out")

    assert done.returncode == 1, done.stdout + done.stderr
    assert "B: reference controllers (not Kueue), 1 tests" in done.stdout
    assert f"Outcomes: 1 difference\n  {test}\n      A: skipped\n      B: passed" in done.stdout
    objects = read_results(tmp_path / "out" / "b.json").tests[test].objects
    assert objects["manager RayJob default/train"]["status.jobStatus"] == ['"SUCCEEDED"']
    assert mkharness(tmp_path, "out/b.json", "out/b.json").returncode == 0


def test_a_missing_system_is_named_before_anything_runs(tmp_path):
    done = mkharness(tmp_path, "reference", "bin/kueue,kueue.yaml")

    assert (done.returncode, done.stdout) == (2, "")
    assert "bin/kueue: does not exist" in done.stderr


def stored(**outcomes):
    tests = {name: Result(outcome=outcome, wants_fleet=name != "plain") for name, outcome in outcomes.items()}
    return Results(tests=tests)


@pytest.mark.parametrize(
    ("results", "options", "code", "said"),
    [
        (stored(), [], 2, "it ran no test"),
        (stored(x="skipped", y="xfailed", z="not run"), [], 2, "no test of a fleet passed on both"),
        (stored(x="skipped", plain="passed"), [], 2, "no test of a fleet passed on both"),
        (stored(x="passed"), ["--ignore=*"], 2, "no test of a fleet passed on both"),
        (stored(x="passed").model_copy(update={"unfinished": "it stopped"}), [], 2, "could not be judged: it stopped"),
        (stored(x="passed"), ["--kueue-binary", "a.json"], 2, "would apply to both sides"),
        (stored(x="passed", y="skipped"), [], 0, "Judged on neither, so not compared:\n  y: skipped"),
    ],
    ids=["empty", "none ran", "no fleet", "all ignored", "unfinished", "one binary", "some skipped"],
)
def test_no_difference_counts_only_where_something_was_compared(tmp_path, results, options, code, said):
    (tmp_path / "a.json").write_text(results.model_dump_json())

    done = mkharness(tmp_path, "a.json", "a.json", *options)

    assert (done.returncode, said in done.stdout + done.stderr) == (code, True), done.stdout + done.stderr


@pytest.mark.parametrize(
    ("ending", "said"),
    [("os._exit(1)", "ended without results"), ("pytest.exit('enough', 0)", "it stopped after 1 of 2 tests")],
)
def test_a_side_that_ends_early_is_not_judged_by_an_earlier_runs_results(tmp_path, ending, said):
    (tmp_path / "test_it.py").write_text(f"import os, pytest\ndef test_one(): pass\ndef test_two(): {ending}\n")
    for name in ("old.json", "b.json"):
        (tmp_path / name).write_text(stored(x="passed").model_dump_json())

    done = mkharness(tmp_path, "old.json", "reference", "test_it.py", "--out=.", "-pno:hypothesispytest")

    assert (done.returncode, said in done.stderr) == (2, True), done.stdout + done.stderr
