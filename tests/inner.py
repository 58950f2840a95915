"""Running pytest in a process of its own, for tests of what a failing run reports.

Each run boots its own planes, which is slow: put many cases into one run, behind one test.
"""

import os
import subprocess
import sys
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).parent.parent
CASES = ROOT / "tests" / "cases"


@dataclass(frozen=True)
class Case:
    outcome: str
    """passed, failure, error or skipped."""
    text: str
    properties: dict


@dataclass(frozen=True)
class Run:
    exit_code: int
    output: str
    cases: dict
    """By test name."""


def environment(**extra):
    """Without the variables that would make the inner run take itself for a worker of the outer one."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    return {**inherited, "PYTHONPATH": str(ROOT), "PATH": path, **{name: str(value) for name, value in extra.items()}}


def pytest_command(*arguments):
    return [sys.executable, "-m", "pytest", "-c", os.devnull, "-p", "no:cacheprovider", *map(str, arguments)]


def run_pytest(folder, *arguments, **variables):
    """Run in `folder`, which also gets the artifacts."""
    report = folder / "report.xml"
    command = pytest_command(f"--rootdir={folder}", f"--junitxml={report}", *arguments)
    done = subprocess.run(command, cwd=folder, env=environment(**variables), capture_output=True, text=True)
    cases, problems = {}, {}
    for case in ElementTree.parse(report).iter("testcase") if report.exists() else ():
        # A test that fails, and then fails in its teardown, is listed twice.
        found = problems.setdefault(case.get("name"), [])
        found += [each for each in case if each.tag in ("failure", "error", "skipped")]
        properties = {each.get("name"): each.get("value") for each in case.iter("property")}
        text = "\n".join(f"{each.get('message')}\n{each.text}" for each in found)
        cases[case.get("name")] = Case(found[0].tag if found else "passed", text, properties)
    return Run(done.returncode, done.stdout + done.stderr, cases)
