"""`mkharness explore`, from the command to the test that it writes."""

import json
import os
import signal
import subprocess

import pytest
from filelock import FileLock

from tests.inner import environment, run_pytest
from tests.processes import MKHARNESS, assert_nothing_left

TOPOLOGY = "{version: 1, workers: 1, kinds: [Job], reconcilers: [{factory: 'meddler:Meddler', clusters: [manager]}]}"
MEDDLER = '''
from harness import Watch


class Meddler:
    """It cannot bear a job on the worker."""

    def __init__(self, client):
        self.worker = client.peer("worker1")

    def watches(self):
        return [Watch("Job", client=self.worker)]

    def reconcile(self, key):
        if key.name != "local" and self.worker.find("Job", key.name):
            raise RuntimeError("nobody expected a copy")
'''


def findings_in(folder):
    return json.loads((folder / "explore.json").read_text()).get("findings", [])


def test_a_fault_in_the_users_controller_becomes_a_test_though_the_search_is_interrupted(start, tmp_path):
    project, elsewhere = tmp_path / "project", tmp_path / "elsewhere"
    project.mkdir()
    elsewhere.mkdir()
    (project / "fleet.yaml").write_text(TOPOLOGY)
    (project / "meddler.py").write_text(MEDDLER)
    command, out = (*MKHARNESS, "explore", "fleet.yaml", "--seed=1", "--jobs=1", "--out=found"), project / "found"

    def explore_until(text):
        run = start(*command, cwd=project)
        run.wait_for(lambda: text in run.output)
        os.killpg(run.child.pid, signal.SIGINT)
        assert run.finish() == 1, run.output
        assert_nothing_left(run.processes(), tmp_path)
        return run.output

    assert "Give the same --out to go on" in explore_until("Found: meddler@manager raised RuntimeError")
    assert [each.name for each in out.glob("*.py")] == ["unconfirmed_no_error.py"]
    assert "Found:" not in explore_until("Wrote found/test_")

    [test], [finding] = out.glob("*.py"), findings_in(out)
    assert test.read_text().endswith('    fleet.submit(jobs.job("alpha"))\n    fleet.assert_progress()\n')
    assert "nobody expected a copy" in (out / f"{finding['name']}.md").read_text()
    assert json.loads((out / finding["name"] / "bundle.json").read_text())["test"].startswith(f"found/{test.name}::")
    page = (out / finding["name"] / "timeline.html").read_text()
    assert f"found/{test.name}:{len(test.read_text().splitlines())}</h2>" in page
    assert f'href="./{finding["name"]}/timeline.html"' in (out / "index.html").read_text()
    [failed] = run_pytest(elsewhere, test).cases.values()
    assert "nobody expected a copy" in failed.text
    (project / "meddler.py").write_text(MEDDLER.replace("raise RuntimeError", "print"))
    assert run_pytest(elsewhere, test).exit_code == 0


def explore(folder, *arguments):
    done = subprocess.run(
        [*MKHARNESS, "explore", *arguments], cwd=folder, env=environment(), capture_output=True, text=True
    )
    return done.returncode, done.stdout + done.stderr


EXPLORATION = '{"format": "multikueue-harness/exploration", '


@pytest.mark.parametrize(
    ("files", "arguments", "told"),
    [
        ({}, ["--minutes=0"], "--minutes: give a number above 0"),
        ({}, ["bare"], "operators: is false, so no job would run"),
        ({"out": ""}, [], "out is no folder that you can write to"),
        ({"out/explore.json": EXPLORATION}, [], "is cut short"),
        ({"out/explore.json": EXPLORATION + '"version": 2}'}, [], "upgrade multikueue-harness"),
        ({"out/explore.json": EXPLORATION + '"subject": "Kueue v0.1.0"}'}, [], "is about Kueue v0.1.0, and not"),
    ],
)
def test_bad_input_is_named_and_nothing_is_lost(tmp_path, files, arguments, told):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)

    code, output = explore(tmp_path, "--out=out", *arguments)

    assert (code, told in output) == (2, True), output
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_two_explorations_do_not_share_a_folder(tmp_path):
    with FileLock(tmp_path / ".lock"):
        code, output = explore(tmp_path, "--out=.")

    assert (code, "another exploration is using" in output) == (2, True)
