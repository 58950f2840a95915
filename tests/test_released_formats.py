"""What release 0.1.0 stored still opens. That release wrote or read each file in cases/released: never edit them."""

import shutil

import pytest

from harness import jobs
from tests.inner import CASES, run_pytest
from tests.records import mkharness

RELEASED = CASES / "released"


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "project")


@pytest.mark.fleet(RELEASED / "topology.yaml")
def test_a_topology_gives_its_fleet(fleet):
    job = fleet.submit(jobs.job("train", requests={"cpu": 1}))

    assert (fleet.manager.name, job.wait_running().name, job.namespace) == ("hub", "east", "team")
    assert job.on("east")["metadata"]["labels"]["kueue.x-k8s.io/multikueue-origin"] == "lab"
    assert job.workload["spec"]["queueName"] == "research"


@pytest.mark.parametrize(
    ("stored", "method"), [("plan.json", "is answered with 500"), ("bundle", "Enforcing the recorded order of")]
)
def test_a_plan_and_a_bundle_bring_their_failures_about_again(project, stored, method):
    code, output = mkharness(project, "replay", stored, "--times=1")

    assert (code, method in output, "reproduced 1 of 1" in output) == (1, True, True), output


def test_an_order_record_is_bisected(project):
    code, output = mkharness(project, "bisect", "test_victim", "--from=.")

    assert code == 0, output
    assert output.endswith("none can be left out:\n  test_sample.py::test_culprit\n")


def test_results_are_compared(project):
    code, output = mkharness(project, "compare", "results.json", "results.json")

    assert code == 1, output
    assert "A: no built-in system, 4 tests" in output
    assert "Failed on both, so not compared:\n  test_sample.py::test_refused\n  test_sample.py::test_victim" in output


def test_durations_balance_shards(project):
    run = run_pytest(project, "--collect-only", "-q", "--fleet-shard=1/2", "--fleet-durations=durations.json")

    chosen = [line.partition("::")[2] for line in run.output.splitlines() if "::" in line]
    # With no durations, it would have test_refused.
    assert (run.exit_code, chosen) == (0, ["test_answered", "test_victim"])
