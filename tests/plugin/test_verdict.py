"""Nothing erases a finding."""

import re
import shutil

import pytest

from harness import FleetError, InfrastructureError
from harness.verdict import Problem, Problems, Rank, decide
from tests.inner import CASES, run_pytest

RED = {
    "caught": "RuntimeError: planted",
    "skipped_afterwards": "RuntimeError: planted",
    "xfailed_afterwards": "RuntimeError: planted",
    "xfailed": "RuntimeError: planted",
    "xfailed_in_teardown": "raised ValueError while closing",
    "xfailed_misspelling": "there is no kind 'ConfigMaap'",
    "xfailed_with_a_broken_invariant": "invariant no_config_maps is broken",
    "rerun": "found in an earlier attempt",
    "expecting_another_finding": "RuntimeError: planted",
    "expecting_in_vain": "no finding matches 'planted'",
    "never_entered": "fleet.stall('startup') was never entered",
    "client_that_never_ran": "there is no client 'nobody'",
    "half_of_a_pinned_plan": "`answer resource=secrets` never fired",
    "history_cut_short": "the history of worker1 is cut short",
    "link_task_dies": "the harness raised RuntimeError while running the links",
}


def test_no_way_of_ending_a_test_erases_a_finding(tmp_path):
    shutil.copy(CASES / "core" / "verdicts.py", tmp_path / "test_verdicts.py")

    run = run_pytest(tmp_path, "-rfE")

    red = set(re.findall(r"^(?:FAILED|ERROR) \S+::test_(\w+)", run.output, re.MULTILINE))
    assert red == {f"red_{name}" for name in RED}, run.output
    for name, cause in RED.items():
        assert cause in run.cases[f"test_red_{name}"].text, name
    assert [run.cases[f"test_green_{name}"].outcome for name in ("expected", "known_bug")] == ["passed", "skipped"]
    assert re.search(r"checks that were waived.*\n.*nothing_orphaned.*\n.*test_green_waived", run.output)


@pytest.mark.parametrize("ranks", [ranks for first in list(Rank)[1:] for ranks in [[Rank.LEAK, first], [first]]])
def test_the_likeliest_cause_comes_first_and_the_bodys_error_last(ranks):
    error = decide([Problem(rank, rank.name) for rank in ranks], "its own")

    assert isinstance(error, FleetError)
    assert str(error).startswith(ranks[-1].name)
    assert str(error).endswith("its own")


def test_trouble_with_the_machine_is_all_that_is_said_and_cannot_be_expected():
    problems = Problems()
    problems.report(Rank.CONTROLLER, "it died of that")
    problems.report(Rank.INFRASTRUCTURE, "etcd died")
    problems.expect(re.compile("died"))

    error = decide(problems.standing(), "its own")

    assert (type(error), str(error)) == (InfrastructureError, "etcd died")
    assert decide([], "its own") is None
