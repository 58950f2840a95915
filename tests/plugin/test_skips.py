"""A run that checks nothing, or is given what nothing reads, fails. No cluster boots here."""

import pytest

from tests.inner import ROOT, run_pytest

CASES = """
import pytest

@pytest.mark.fleet(kinds=["Job"])
def test_kind(job_kind):
    pass

@pytest.mark.skip(reason="mine")
def test_own():
    pass

@pytest.mark.fleet(feature_gates={"SomeGate": True})
def test_gate(fleet):
    pass

@pytest.fixture
def only_on_kueue(fleet_has_kueue):
    if not fleet_has_kueue:
        pytest.skip("needs Kueue")

@pytest.mark.fleet(kueue_config={"manageJobsWithoutQueueName": True})
def test_guarded(only_on_kueue, fleet):
    pass
"""
SKIPPED, PASSING = "test_it.py::test_kind[rayjob]", "test_it.py::test_kind[job]"
NOTHING_RAN = "every selected test was skipped"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "test_it.py").write_text(CASES)
    return tmp_path


@pytest.mark.parametrize("options", [[], ["-n1"]], ids=["alone", "xdist"])
def test_a_run_that_the_harness_left_no_test_fails(folder, options):
    run = run_pytest(folder, SKIPPED, "test_it.py::test_own", *options)

    assert run.exit_code == 1, run.output
    assert NOTHING_RAN in run.output
    assert "1 test skipped: RayJob is not tested on reference controllers" in run.output
    assert "leaves it out; add it there" in run.output


def test_other_runs_with_skips_pass(folder):
    some_ran = run_pytest(folder, SKIPPED, PASSING)
    own_skips = run_pytest(folder, "-k", "own or guarded")

    assert (some_ran.exit_code, own_skips.exit_code) == (0, 0), some_ran.output + own_skips.output
    assert "1 test skipped: RayJob" in some_ran.output
    assert "what the harness skipped" not in own_skips.output


def test_a_skip_in_the_bundled_suites_is_the_harnesss(folder):
    (folder / "test_it.py").write_text(
        "from types import SimpleNamespace\n"
        "from suites.outages import test_restarts as suite\n"
        "def test_it():\n"
        "    test = suite.test_a_job_runs_once_though_the_manager_never_hears_that_it_made_a_copy\n"
        "    test(SimpleNamespace(kueue_version='v0.19.2'), None, 'crash', 'job')\n"
    )
    run = run_pytest(folder, PYTHONPATH=ROOT)

    assert (run.exit_code, NOTHING_RAN in run.output) == (1, True), run.output


def test_a_topology_for_kueue_is_an_error_on_the_reference(folder):
    run = run_pytest(folder, "-k", "test_gate")

    assert run.cases["test_gate"].outcome == "error"
    assert "feature_gates: is for a real Kueue" in run.cases["test_gate"].text


@pytest.mark.parametrize(
    "options", [["--kueue-config=test_it.py"], ["-okueue_feature_gates=A=true", "-n1"]], ids=["flag", "ini on xdist"]
)
def test_an_option_for_kueue_is_an_error_without_one(folder, options):
    run = run_pytest(folder, PASSING, *options)

    assert run.exit_code != 0, run.output
    assert "is for a real Kueue, and none is given; pass --kueue VERSION" in run.output


def test_a_kueue_that_no_test_would_run_is_an_error(folder):
    (folder / "test_it.py").write_text("def test_it(fleet): pass")
    run = run_pytest(folder, "--fleet-topology=bare", "--kueue-binary=test_it.py")

    assert run.exit_code == pytest.ExitCode.USAGE_ERROR, run.output
    assert "the topology bare: has `system: none`, so no Kueue would run" in run.output
