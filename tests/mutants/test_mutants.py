"""`make mutants` itself."""

import signal
import subprocess
import sys

import psutil
import pytest

from harness.machine.process import wait_until
from tests.inner import ROOT, environment
from tests.mutants.campaign import judge_all
from tests.mutants.choosing import likeliest_first
from tests.mutants.judging import Fate, judge
from tests.mutants.mutations import mutants_of
from tests.mutants.population import drawn, population
from tests.mutants.protocol import CannotJudge, Outcome, Result

PASSED, FAILED, NO_FLEET = Outcome.PASSED, Outcome.FAILED, Outcome.NO_FLEET
SOURCE = '''\
def copy(self, worker, again: "bool"):
    """Not a constant."""
    if again and not self.done:
        worker.client.create("é", 3)
    self.done = self.client
'''
ONE_TEST = "suites/mirroring/test_status.py::test_success_is_mirrored[rayjob]"


def changed_line(mutant):
    [line] = [each[1:].strip() for each in mutant.diff().splitlines()[2:] if each.startswith("+")]
    return line


def test_each_kind_of_change_is_made_in_one_place():
    assert [changed_line(each) for each in mutants_of("a.py", SOURCE)] == [
        "if (not (again)) and not self.done:",
        "if again and (not (not self.done)):",
        'self.client.create("é", 3)',
        "pass",
        'worker.client.create("mutant", 3)',
        'worker.client.create("é", 4)',
        "pass",
        "self.done = worker.client",
    ]


def test_the_population_compiles_has_distinct_names_and_is_drawn_by_the_seed():
    mutants = population(ROOT)

    for mutant in mutants:
        compile(mutant.after, mutant.name, "exec")
    assert len({each.name for each in mutants if each.after != each.before}) == len(mutants)
    assert drawn(mutants, 7) == drawn(population(ROOT), 7) != drawn(mutants, 8)


def covering(*lines, seconds=1):
    return Result(PASSED, "", seconds, frozenset(("a.py", line - 1, line) for line in lines))


def test_only_tests_that_reach_a_mutant_are_run_and_one_of_each_family_comes_first():
    baseline = {"slow": covering(4, seconds=9), "quick[a]": covering(4), "quick[b]": covering(4), "other": covering(5)}
    mutant = next(each for each in mutants_of("a.py", SOURCE) if each.name == "a.py:4:8:drop")

    assert list(likeliest_first(mutant, baseline, ())) == ["quick[a]", "slow", "quick[b]"]


class Scripted:
    """A runner whose outcomes are given."""

    def __init__(self, *outcomes):
        self.outcomes = list(outcomes)
        self.runs = []

    def run(self, test, mutant, timeout):
        self.runs.append((mutant, timeout))
        return Result(self.outcomes.pop(0))

    def restart(self):
        pass


@pytest.mark.parametrize(
    ("outcomes", "fate"),
    [
        ([PASSED], Fate.SURVIVED),
        ([FAILED, FAILED, PASSED], Fate.KILLED),
        ([NO_FLEET, NO_FLEET, PASSED], Fate.CANNOT_START),
        ([FAILED, PASSED], Fate.SURVIVED),
        ([FAILED, FAILED, FAILED, PASSED], Fate.SURVIVED),
    ],
    ids=["unnoticed", "killed", "no fleet", "slow once", "slow unmutated too"],
)
def test_only_a_failure_that_the_mutant_causes_kills_it(outcomes, fate):
    runner = Scripted(*outcomes)

    assert judge(runner, "mutant", ["test"], 9).fate is fate
    assert runner.runs == [("mutant", 3), ("mutant", 9), (None, 9), (None, 9)][: len(outcomes)]


def test_a_test_that_keeps_failing_unmutated_ends_the_run():
    with pytest.raises(CannotJudge, match="fails on the unmutated copy"):
        judge(Scripted(*[FAILED] * 4), "mutant", ["test"], 9)


def test_a_mutant_that_cannot_start_is_replaced_by_the_next():
    first, second, *_ = mutants = mutants_of("a.py", SOURCE)
    runner, seen = Scripted(NO_FLEET, NO_FLEET, PASSED, PASSED), []

    verdicts = judge_all([runner], mutants, 1, {"test": covering(3)}, 9, lambda mutant, _: seen.append(mutant))

    assert (seen, list(verdicts)) == ([first, second], [second])


def start(folder, *arguments):
    command = [sys.executable, "-m", "tests.mutants", "--jobs=1", *arguments]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, cwd=ROOT, env=environment(TMPDIR=folder), **output)


def test_a_run_counts_the_killed_and_shows_the_survivors(tmp_path):
    lines = ['self.workload["mutant"]["clusterName"] = worker.name', 'self._retry("mutant")']
    names = {changed_line(each): each.name for each in population(ROOT) if each.name.startswith("dispatch_step.py")}

    run = start(tmp_path, *(f"--only={names[line]}" for line in lines), ONE_TEST)
    output, _ = run.communicate()

    assert (run.returncode, output.splitlines()[-1]) == (0, "2 mutants: 1 killed, 1 survived"), output
    assert [line[1:].strip() for line in output.splitlines() if line.startswith("+ ")] == ['self._retry("mutant")']
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("option", "why"),
    [("--unknown", "unrecognized"), ("-knothing", "none was selected"), ("--only=nothing", "no mutant is named")],
)
def test_a_run_that_cannot_judge_fails_with_no_count(tmp_path, option, why):
    run = start(tmp_path, option, ONE_TEST)
    output, _ = run.communicate()

    assert run.returncode == 1
    assert why in output
    assert " killed" not in output


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL], ids=lambda each: each.name)
def test_an_interrupted_run_leaves_nothing(tmp_path, ending):
    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    def a_plane_runs():
        assert run.poll() is None, run.stdout.read()
        return list(tmp_path.glob("*/copy-*/*/plane-*/*.log"))

    with start(tmp_path, ONE_TEST) as run:
        wait_until(a_plane_runs, "a control plane to start", [])
        processes = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(ending)

    assert len(processes) >= 3
    wait_until(lambda: all(map(is_gone, processes)) and not any(tmp_path.iterdir()), "all to go", [], timeout=30)
