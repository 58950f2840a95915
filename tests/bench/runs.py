"""One metered pytest run."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from tests.bench.meter import megabytes
from tests.inner import ROOT, environment

CASE = "tests/cases/bench.py::test_"


def row(measure, value, unit, base=None, of="", target=None):
    figures = {"measure": measure, "value": round(value, 2), "unit": unit, "target": target}
    return figures | ({"ratio": round(value / base, 3), "of": of} if base else {})


@dataclass
class Run:
    seconds: float
    peak_mb: float
    lines: list

    def took(self, *phases):
        """For each test that passed, less each process's first, which boots its planes."""
        firsts = list({line["process"]: line for line in reversed(self.lines)}.values())
        warm = [line for line in self.lines if line["outcome"] == "passed" and line not in firsts]
        return [sum(line[phase] for phase in phases or ("setup", "call", "teardown")) for line in warm]

    def figure(self, name):
        return median(line[name] for line in self.lines)


def fifths(items):
    return [items[len(items) * part // 5 : len(items) * (part + 1) // 5] for part in range(5)]


def metered(*arguments, rounds=1, memory=False, fails=False, root=ROOT, **variables):
    """A failure that was not asked for ends the measurement, since the time of a failed test means nothing."""
    with TemporaryDirectory() as folder:
        figures, log = Path(folder, "figures"), Path(folder, "log")
        command = [sys.executable, "-m", "pytest", "-q", "-p", "tests.bench.meter", f"--meter={figures}"]
        started, peak = time.monotonic(), 0
        with log.open("w") as output:
            command += [f"--meter-rounds={rounds}", *arguments]
            child = subprocess.Popen(command, cwd=root, env=environment(PYTHONPATH=root, **variables), stdout=output)
        while memory and child.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, megabytes(psutil.Process(child.pid)))
            with suppress(subprocess.TimeoutExpired):
                child.wait(2)
        if child.wait() != int(fails):
            sys.exit(f"pytest {' '.join(arguments)} failed:\n{log.read_text()}")
        return Run(time.monotonic() - started, peak, [json.loads(each) for each in figures.read_text().splitlines()])
