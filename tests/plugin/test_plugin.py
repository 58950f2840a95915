"""What a pytest run shows."""

import re
import shutil
import subprocess
import sys

import pytest

import harness
from tests.inner import CASES, environment, run_pytest


def test_a_run_reports_what_was_tested_and_what_the_fleet_found(tmp_path):
    shutil.copy(CASES / "core" / "reports.py", tmp_path / "test_reports.py")

    run = run_pytest(tmp_path, "--fleet-seed=7")

    assert "fleet: reference controllers (not Kueue); Kubernetes 1." in run.output
    assert "no evidence about Kueue" in run.output.partition("what was tested")[2]
    passed = run.cases["test_passes"]
    assert (passed.outcome, passed.properties["fleet_seed"]) == ("passed", "7")
    assert passed.properties["fleet_system"] == "reference controllers (not Kueue)"
    assert passed.properties["fleet_kubernetes"].startswith("1.")
    for name, outcome, text in (
        ("test_reconciler_raises_unnoticed", "failure", 'raise RuntimeError("planted")'),
        ("test_fault_never_fires", "failure", "the fault `answer resource=secrets` never fired"),
        ("test_kind_left_out", "failure", "kinds: leaves out the RayJob in the manifest; add it"),
        ("test_kind_that_the_system_lacks", "skipped", "Pod is not tested on reference controllers (not Kueue): they"),
    ):
        assert run.cases[name].outcome == outcome
        assert text in run.cases[name].text


@pytest.mark.parametrize(
    ("marker", "arguments", "message"),
    [
        ("workers=99", [], "test_it: @pytest.mark.fleet: workers: give a count"),
        ("", ["--fleet-topology=mine.yaml"], "mine.yaml: wokers: is not a known field"),
        ("", ["-o", "fleet_isolation=none"], "fleet_isolation: 'none' is not allowed; choose from rewind, fresh"),
    ],
    ids=["marker", "file", "ini"],
)
def test_a_mistake_is_reported_before_anything_boots(tmp_path, marker, arguments, message):
    (tmp_path / "mine.yaml").write_text("wokers: 3\n")
    (tmp_path / "test_it.py").write_text(f"import pytest\n@pytest.mark.fleet({marker})\ndef test_it(fleet): pass\n")

    run = run_pytest(tmp_path, *arguments, MKHARNESS_CACHE=tmp_path / "cache")

    assert run.exit_code in (pytest.ExitCode.USAGE_ERROR, pytest.ExitCode.INTERRUPTED)
    assert message in run.output
    assert not list(tmp_path.glob("cache/*/*"))


def test_a_run_with_no_fleet_loads_nothing_heavy(tmp_path):
    heavy = ("kubernetes", "pydantic", "cryptography", "uvloop", "testcontainers", "rattler", "tenacity", "jinja2")
    (tmp_path / "test_it.py").write_text(f"import sys\ndef test_it(): assert not sys.modules.keys() & {set(heavy)}\n")

    run = run_pytest(tmp_path, "-p", "no:hypothesispytest")

    assert run.exit_code == 0, run.output


def test_the_public_names_are_exactly_these():
    assert sorted(harness.__all__) == sorted(
        [
            *("Fleet", "Cluster", "Job", "Node", "AdmissionCheck", "Controller", "jobs", "open_fleet"),
            *("Fault", "ActiveFault", "State", "History", "Change", "Timeline", "Violation"),
            *("Client", "Reconciler", "Watch", "Trigger", "Webhook", "Admission", "Denied", "Key", "owner_key"),
            *("Sample", "run_canaries"),
            *("dig", "condition", "is_true", "set_condition", "parse_quantity"),
            *("HarnessError", "InputError", "InfrastructureError", "FleetError", "WaitTimeoutError"),
            *("RequestError", "UnreachableError", "ApiError", "NotFoundError", "ConflictError"),
        ]
    )
    assert all(getattr(harness, name) for name in harness.__all__)


def test_the_public_names_of_jobs_are_exactly_these():
    assert sorted(harness.jobs.__all__) == sorted(
        [
            *("rayjob", "raycluster", "trainjob", "training_runtime", "job", "jobset", "pod_template"),
            *("rayservice", "jaxjob", "appwrapper", "externaljob"),
            *("pod", "pod_group", "deployment", "statefulset", "leaderworkerset"),
            *("pytorchjob", "tfjob", "mpijob", "xgboostjob", "paddlejob", "mxjob"),
            *("sparkapplication", "flinkdeployment", "volcanojob"),
            *("JobKind", "ReplicaSpecsKind", "StateFieldKind", "States"),
            *("Component", "Example", "Outcome", "Phase", "Reader", "Resource"),
        ]
    )


@pytest.mark.fleet("bare", workers=1)
def test_a_fleet_with_no_system_does_not_claim_the_reference(fleet):
    assert fleet.system == "no built-in system"


def test_every_command_is_in_the_help():
    command = [sys.executable, "-c", "from harness.cli import main; main()", "--help"]

    shown = subprocess.run(command, env=environment(), capture_output=True, text=True, check=True).stdout

    listed = set(re.findall(r"^  (\w+)", shown.partition("Commands:")[2], re.MULTILINE))
    assert "..." not in shown.partition("Commands:")[2]
    commands = "run check up exec explore hunt replay bisect compare page components warm doctor"
    assert listed == {*commands.split()}


def test_run_leaves_out_what_is_deselected(tmp_path):
    left_out = "suites/dispatch/test_cleanup.py"
    command = [sys.executable, "-c", "from harness.cli import main; main()", "run", "--collect-only", "-q"]

    listed = subprocess.check_output(
        [*command, "suites/dispatch", "--deselect", left_out], env=environment(), cwd=tmp_path, text=True
    )

    assert "suites/dispatch/test_placement.py::" in listed
    assert left_out not in listed
