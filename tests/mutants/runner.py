"""A copy of the project, and a pytest process in it whose planes stay warm from one mutant to the next."""

import shutil
import sys
import threading
from multiprocessing.connection import Connection

from harness.errors import InfrastructureError
from harness.machine.ports import connect
from harness.machine.process import wait_until
from tests.inner import environment
from tests.mutants.protocol import SOCKET, CannotJudge, Outcome, Result

_FOLDERS = ("harness", "clusters", "suites", "tests/mutants")
_FILES = ("pyproject.toml", "tests/__init__.py")
_ATTEMPTS = 3


def copy_project(root, target):
    for name in _FOLDERS:
        shutil.copytree(root / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in _FILES:
        shutil.copy(root / name, target / name)
    return target


class Runner:
    def __init__(self, workspace, root, options):
        self._workspace = workspace
        self._options = options
        self._folder = copy_project(root, workspace.new_folder("copy"))
        self._process = self._pipe = self._on_disk = self._loaded = None
        self._lock = threading.Lock()
        self._closed = False

    def start(self):
        """The tests' ids."""
        (socket := self._folder / SOCKET).unlink(missing_ok=True)
        command = [sys.executable, "-B", "-m", "pytest", "-q", "-c", "pyproject.toml", "-p", "tests.mutants.plugin"]
        # Its own temporary files are in the workspace too, so they go however it ends.
        variables = environment(PYTHONPATH=self._folder, TMPDIR=self._folder)
        with self._lock:
            if self._closed:
                raise CannotJudge("the run has ended")
            self._process = self._workspace.spawn(
                "pytest", [*command, "--fleet-suites", *self._options], log=self._folder / "log", environment=variables
            )
        try:
            wait_until(lambda: self._connect(socket), "the suites to be collected", [self._process])
        except InfrastructureError as error:
            raise CannotJudge(str(error)) from None
        self._loaded = self._on_disk
        return self._pipe.recv()

    def run(self, test, mutant, timeout, *, measured=False):
        """With `mutant` None, on the reference as it is. A failure of the infrastructure is never the result."""
        self._write(mutant)
        for _ in range(_ATTEMPTS):
            try:
                self._pipe.send((test, timeout, self._loaded is not mutant, measured))
                result, self._loaded = self._pipe.recv(), mutant
            except (EOFError, OSError):
                result = Result(Outcome.INFRASTRUCTURE, f"pytest ended:\n{self._process.log_tail()}")
            if result.outcome is not Outcome.INFRASTRUCTURE:
                return result
            self._write(None)
            self.restart()
            self._write(mutant)
        raise CannotJudge(f"the infrastructure failed {_ATTEMPTS} times in {test}:\n{result.text}")

    def restart(self):
        self._process.kill()
        self.start()

    def close(self):
        with self._lock:
            self._closed = True
            if self._process:
                self._process.kill()

    def _connect(self, socket):
        try:
            self._pipe = Connection(connect(socket).detach())
        except OSError:
            return False
        return True

    def _write(self, mutant):
        if self._on_disk:
            (self._folder / self._on_disk.path).write_text(self._on_disk.before)
        if mutant:
            (self._folder / mutant.path).write_text(mutant.after)
        self._on_disk = mutant
