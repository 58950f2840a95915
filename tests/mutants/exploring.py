"""Whether `mkharness explore` kills one mutant, with no help from the suites."""

import shutil
import subprocess
import sys

from harness.explore.scenarios.journal import FILE, Journal
from tests.inner import environment, pytest_command
from tests.mutants.judging import Fate, Verdict
from tests.mutants.protocol import CannotJudge
from tests.mutants.runner import copy_project

_MKHARNESS = (sys.executable, "-c", "from harness.cli import main; main()")


def explore(workspace, snapshot, mutant, minutes, seed):
    """A finding counts if its steps pass on the unmutated copy."""
    folder = copy_project(snapshot, workspace.new_folder("copy"))
    (folder / mutant.path).write_text(mutant.after)
    said, out = [], folder / "found"
    command = [*_MKHARNESS, "explore", f"--minutes={minutes}", f"--seed={seed}", f"--out={out}"]
    with subprocess.Popen(
        command,
        cwd=folder,
        env=environment(PYTHONPATH=folder),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        try:
            for line in process.stdout:
                if line.startswith("Found: ") and not any(each.startswith("Found: ") for each in said):
                    process.terminate()
                said.append(line)
        except KeyboardInterrupt:
            process.terminate()
            raise
    verdict = _verdict(snapshot, out, process.returncode, "".join(said))
    shutil.rmtree(folder)
    return verdict


def _verdict(snapshot, out, code, said):
    journal = Journal.model_validate_json((out / FILE).read_bytes()) if (out / FILE).exists() else None
    if code == 0:
        return Verdict(Fate.SURVIVED, f"{journal.runs} runs")
    if code != 1 or not journal.findings[0].scenario.steps:
        return Verdict(Fate.CANNOT_START, said.strip().splitlines()[-1][:200])
    finding = journal.findings[0]
    command = pytest_command(f"--rootdir={out}", *out.glob(f"*_{finding.name}.py"))
    done = subprocess.run(command, cwd=out, env=environment(PYTHONPATH=snapshot), capture_output=True, text=True)
    if "is broken: " in done.stdout or done.returncode > 1:
        raise CannotJudge(f"{done.stdout}\n\nA scenario fails on the unmutated copy. Correct that first.")
    return Verdict(Fate.KILLED, f"run {finding.origin}: {finding.symptom.text[:160]}")
