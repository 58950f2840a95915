"""The comparison can fail, and its table is kept true."""

import ast
from pathlib import Path

import pytest

from harness import WaitTimeoutError, jobs
from harness.execution.standins import jobset_children
from harness.jobs.kinds.batch_job import BatchJob

from .differences import DIFFERENCES, judged
from .test_rayjob_states import SCENARIOS

HERE = Path(__file__).parent


class HastyJob(BatchJob):
    """It gives the conditions of success in the wrong order, and miscounts."""

    def simulate(self, job, phase, message):
        super().simulate(job, phase, message)
        if phase is jobs.Phase.SUCCEEDED:
            job["status"]["conditions"].reverse()
            job["status"]["succeeded"] += 1


def test_wrong_states_and_a_wrong_status_are_found(against):
    both = against(own_kinds=(f"{__name__}:HastyJob",))
    both.create(jobs.job("train"))
    both.wait_running()
    both.agree()
    both.end()
    both.wait_finished()

    with pytest.raises(WaitTimeoutError) as raised:
        both.agree(timeout=0)

    assert "states is 'Complete > SuccessCriteriaMet' on the stand-ins" in str(raised.value)
    assert "status.succeeded is 2 on the stand-ins, and 1 on the real side" in str(raised.value)


def test_a_missing_child_and_a_wrong_label_are_found(against, monkeypatch):
    monkeypatch.setattr(jobset_children, "headless_service", lambda jobset: None)
    monkeypatch.setattr(jobset_children, "_group", lambda entry: "wrong")
    both = against("jobset")
    both.create(jobs.jobset("train"))
    both.wait_running()

    with pytest.raises(WaitTimeoutError) as raised:
        both.agree(timeout=0)

    assert "Service train is None on the stand-ins, and 'present' on the real side" in str(raised.value)
    assert "Job train-workers-0: metadata.labels.jobset.sigs.k8s.io/group-name is 'wrong'" in str(raised.value)


def test_a_difference_must_show_in_its_scenario_and_nowhere_else():
    scenario, found = "test_a_claim_is_mounted_but_not_made", {"PersistentVolumeClaim data-train": (None, "present")}

    assert judged(found, scenario) == []
    assert judged({}, scenario) == ["PersistentVolumeClaim data-train no longer differs; take it out of the table"]
    assert len(judged(found, "test_another")) == 1


def test_each_difference_is_shown_by_a_scenario_that_exists():
    modules = [ast.parse(each.read_text()) for each in HERE.glob("test_*.py")]
    names = {each.name for module in modules for each in module.body if isinstance(each, ast.FunctionDef)}
    names |= {f"test_path[{name}]" for name, _, _ in SCENARIOS}

    assert {scenario for each in DIFFERENCES for scenario in each.shown_by} - names == set()


def test_the_manual_lists_exactly_these_differences():
    table = (HERE.parents[2] / "docs" / "standins.md").read_text().partition("## Differences")[2]

    rows = [line.split("|")[1].strip() for line in table.splitlines() if line.startswith("| ")]

    assert rows[1:] == [each.title for each in DIFFERENCES]
