"""Watching a run from outside: its output, its processes and its ports."""

import json
import shutil
import sys
from contextlib import suppress

import psutil
import tenacity

from harness.downloads.conda import Pin, fetch
from tests.inner import CASES

MKHARNESS = (sys.executable, "-c", "from harness.cli import main; main()")
PROMISED_SECONDS = 10
_TOOLS = {
    "kubectl": ("kubernetes-client", "1.34.3", "1d64241b9bc5bd6513094543b98e19ce80918b9df392cee6e001aebaafadcc8e"),
    "actionlint": ("actionlint", "1.7.12", "1fff5ee0d83045ef90104ca83f52b4c44feb4ab2036fc7903fe9733f50721209"),
}


def tool(name):
    return fetch(Pin("linux-64", *_TOOLS[name]), [name]) / name


def copy_case(name, folder):
    return shutil.copy(CASES / "platform" / f"{name}.py", folder / f"test_{name}.py")


def until(look, seconds=300):
    """What `look` gives once it is true, or the last thing that it gave."""
    return tenacity.Retrying(
        stop=tenacity.stop_after_delay(seconds),
        wait=tenacity.wait_fixed(0.05),
        retry=tenacity.retry_if_not_result(bool),
        retry_error_callback=lambda state: state.outcome.result(),
    )(look)


def alive(processes):
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def names(processes):
    found = []
    for process in alive(processes):
        with suppress(psutil.NoSuchProcess):
            found.append(process.name())
    return sorted(found)


def assert_nothing_left(processes, folder):
    until(lambda: not alive(processes) and not workspaces(folder), PROMISED_SECONDS)
    assert (alive(processes), workspaces(folder)) == ([], [])


def workspaces(folder):
    return sorted(folder.glob("tmp/mkharness-*"))


class Started:
    def __init__(self, child, log):
        self.child = child
        self._log = log
        self._process = psutil.Process(child.pid)
        self._seen = {self._process}

    @property
    def output(self):
        return self._log.read_text()

    def processes(self):
        with suppress(psutil.NoSuchProcess):
            self._seen.update(self._process.children(recursive=True))
        return list(self._seen)

    def wait_for(self, look):
        """Every process that it starts meanwhile is noted."""

        def look_once():
            self.processes()
            # Asked first, so that the look sees all that an ended run did.
            ended = self.child.poll() is not None
            found = look()
            assert found or not ended, self.output
            return found

        found = until(look_once)
        assert found, self.output
        return found

    def wait_holding(self, folder):
        """What the test in cases/platform/holding.py says of itself, once it has its fleet."""
        self.wait_for((folder / "holding.json").exists)
        self.processes()
        return json.loads((folder / "holding.json").read_text())

    def finish(self):
        self.wait_for(lambda: self.child.poll() is not None)
        return self.child.returncode

    def end(self):
        for process in alive(self.processes()):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        self.child.wait()
