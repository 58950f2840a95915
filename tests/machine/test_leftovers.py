"""However a run ends, it leaves no process and no file."""

import os
import signal
import sys

import psutil
import pytest

from harness.machine.workspace import LOCK, note_process
from tests.inner import pytest_command
from tests.processes import alive, assert_nothing_left, copy_case, names, until, workspaces

CONTROL_PLANES = {"etcd", "kube-apiserver", "kube-controller-manager"}
A_WORKSPACE = """
import sys
from harness.machine.workspace import Workspace
workspace = Workspace()
workspace.spawn("sleep", ["sleep", "600"], log=workspace.folder / "log", environment={})
print("holding", flush=True)
{}
"""


@pytest.fixture
def holding(start, tmp_path):
    def begin(*arguments):
        copy_case("holding", tmp_path)
        run = start(*pytest_command("--rootdir=.", *arguments))
        said = run.wait_holding(tmp_path)
        assert {*names(run.processes())} >= CONTROL_PLANES
        assert [str(each) for each in workspaces(tmp_path)] == [said["workspace"]]
        return run, said["pid"]

    return begin


def test_ctrl_c(holding, tmp_path):
    run, _ = holding()

    os.killpg(run.child.pid, signal.SIGINT)

    assert_nothing_left(run.processes(), tmp_path)
    assert run.finish() == pytest.ExitCode.INTERRUPTED
    assert list((tmp_path / "tmp").iterdir()) == []


def test_sigterm_while_the_clusters_boot(start, tmp_path):
    copy_case("holding", tmp_path)
    run = start(*pytest_command("--rootdir=."))
    run.wait_for(lambda: "kube-apiserver" in names(run.processes()))

    run.child.terminate()

    assert_nothing_left(run.processes(), tmp_path)


def test_sigkill_of_the_controller(holding, tmp_path):
    run, _ = holding("-n1")

    run.child.kill()

    assert_nothing_left(run.processes(), tmp_path)


def test_sigkill_of_a_worker_fails_its_test_and_the_run_goes_on(holding, tmp_path):
    run, pid = holding("-n1")
    worker = psutil.Process(pid)
    its_own = [worker, *worker.children(recursive=True)]

    worker.kill()

    assert_nothing_left(its_own, tmp_path)
    assert run.finish() == pytest.ExitCode.TESTS_FAILED
    assert "1 failed, 1 passed" in run.output
    assert list(tmp_path.glob("fleet-artifacts/*/timeline.html"))
    assert_nothing_left(run.processes(), tmp_path)


def test_the_next_run_clears_up_after_a_dead_run_and_not_after_a_live_one(start, tmp_path):
    def begin(then):
        run = start(sys.executable, "-c", A_WORKSPACE.replace("\n{}\n", f"\n{then}\n"))
        run.wait_for(lambda: "holding" in run.output)
        return run

    live = begin("import time; time.sleep(600)")
    [kept] = workspaces(tmp_path)
    dead = begin("import time; time.sleep(600)")
    [abandoned] = set(workspaces(tmp_path)) - {kept}
    [program] = [each for each in alive(dead.processes()) if each.name() == "sleep"]
    # The reaper first, as the kernel's out-of-memory killer might.
    for process in sorted(set(alive(dead.processes())) - {program}, key=lambda each: each.pid == dead.child.pid):
        process.kill()
    dead.finish()
    assert alive([program])
    assert (abandoned / LOCK).exists()
    # A later process that was given the id of one of the dead run's.
    note_process(abandoned, live.child.pid)
    [notes] = abandoned.glob("processes*")
    notes.write_text(notes.read_text().rstrip() + "1\nnot a line\n")
    before = names(live.processes())

    begin("workspace.close()").finish()

    assert workspaces(tmp_path) == [kept]
    assert until(lambda: not alive([program]))
    assert names(live.processes()) == before
