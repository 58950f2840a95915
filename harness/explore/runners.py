"""pytest processes that stay warm, and run one trial after another."""

import itertools
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from multiprocessing import Pipe
from pathlib import Path
from queue import LifoQueue
from typing import Any, Self

from harness.bundles.bundle import open_bundle
from harness.bundles.recorder import adopt
from harness.errors import HarnessError, InfrastructureError
from harness.explore.trial import SERVE_OPTION, Result, Trial, TrialStatus
from harness.machine.workspace import Workspace
from harness.paths import MANIFEST

LONGEST_TRIAL = 600.0
_LINES_SHOWN = 30
_TIME_TO_END = 30.0
# Only the process itself knew its Secrets, so of its last words only the interpreter's stacks may be repeated.
_STACKS = re.compile(r'Fatal Python error: [\w ]+$|(?:Current t|T)hread 0x.*|  File ".*", line \d+,? in \S+$', re.M)


class Runners:
    """`arguments` are pytest's, and choose the tests. The trials' bundles last as long as this does."""

    def __init__(
        self, arguments: Sequence[str], count: int = 1, *, limit: float = LONGEST_TRIAL, cwd: Path | None = None
    ) -> None:
        self.count = count
        self._numbers = itertools.count(1)
        # Last in, first out: a runner that has booted its clusters is used before one that has not.
        self._idle: LifoQueue[_Runner] = LifoQueue()
        with ExitStack() as stack:
            # Its reaper ends the runners if this process is killed, and theirs then end their clusters.
            workspace = stack.enter_context(closing(Workspace()))
            self.folder = workspace.folder
            self._threads = stack.enter_context(ThreadPoolExecutor(count, thread_name_prefix="mkharness-trial"))
            for number in range(count):
                runner = _Runner(workspace, arguments, self.folder / f"runner-{number}", limit, cwd)
                stack.callback(runner.close)
                self._idle.put(runner)
            self.tests = runner.start()
            """Those that were collected, and that have a fleet."""
            self._closing = stack.pop_all()

    def run(self, trials: Iterable[Trial]) -> Iterator[Result]:
        """Results as they come. A trial is only taken from `trials` once a runner is free for it."""
        remaining = iter(trials)
        running: set[Future[Result]] = set()
        while True:
            for trial in itertools.islice(remaining, self.count - len(running)):
                running.add(self.submit(trial))
            if not running:
                return
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (each.result() for each in done)

    def submit(self, trial: Trial) -> Future[Result]:
        evidence = self.folder / f"trial-{next(self._numbers)}"
        return self._threads.submit(self._run, replace(trial, evidence=evidence), evidence)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def _run(self, trial: Trial, evidence: Path) -> Result:
        runner = self._idle.get()
        try:
            verdict = runner.run(trial)
        finally:
            self._idle.put(runner)
        if verdict.skipped:
            return Result(trial, None, verdict.text)
        if not (evidence / MANIFEST).exists():
            raise HarnessError(f"{trial.test} did not get as far as its fleet:\n{verdict.text}")
        result = Result(trial, adopt(evidence, verdict.text) if verdict.died else open_bundle(evidence))
        if result.failure and result.failure.infrastructure:
            raise InfrastructureError(result.failure.message)
        if not result.failure and (verdict.text or (result.bundle and result.bundle.manifest.outcome != "passed")):
            problem = f"a run of {trial.test} could not be recorded in {self.folder}; free some room, or set TMPDIR"
            raise InfrastructureError(f"{problem}\n{verdict.text}".strip())
        return result


class _Runner:
    def __init__(
        self, workspace: Workspace, arguments: Sequence[str], folder: Path, limit: float, cwd: Path | None
    ) -> None:
        self._workspace = workspace
        self._arguments = [f"--basetemp={folder}-tmp", *arguments, "-n0", "-q", f"--fleet-artifacts={folder}"]
        self._log = folder.with_suffix(".log")
        self._limit = limit
        self._cwd = cwd
        self._process: subprocess.Popen[bytes] | None = None
        self._busy = self._closed = False

    def start(self) -> list[str]:
        if self._closed:
            raise HarnessError("the trials have been stopped")
        self._pipe, theirs = Pipe()
        command = [sys.executable, "-m", "pytest", *self._arguments, f"{SERVE_OPTION}={theirs.fileno()}"]
        with theirs, self._log.open("wb") as log:
            self._process = self._workspace.start(
                "pytest", command, output=log.fileno(), cwd=self._cwd, pass_fds=[theirs.fileno()]
            )
        try:
            tests: list[str] = self._receive()
        except (EOFError, OSError):
            said = "\n".join(self._end().strip().splitlines()[-_LINES_SHOWN:])
            raise HarnessError(f"pytest could not collect the test:\n{said}") from None
        return tests

    def run(self, trial: Trial) -> TrialStatus:
        if self._process is None:
            self.start()
        try:
            self._pipe.send(trial)
            verdict: TrialStatus = self._receive()
        except TimeoutError:
            return self._death(f"the test hung, and was stopped after {self._limit:g} s")
        except (EOFError, OSError):
            return self._death("the test's process ended abruptly")
        return verdict

    def close(self) -> None:
        """A trial that is under way is of no more interest. Its clusters end with its process."""
        self._closed = True
        if process := self._process:
            if not self._busy:
                self._pipe.close()
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_TIME_TO_END)
            process.kill()
            process.wait()

    def _receive(self) -> Any:
        self._busy = True
        if not self._pipe.poll(self._limit):
            raise TimeoutError
        message = self._pipe.recv()
        self._busy = False
        return message

    def _death(self, what: str) -> TrialStatus:
        return TrialStatus(died=True, text="\n".join([what, *_STACKS.findall(self._end())[:_LINES_SHOWN]]))

    def _end(self) -> str:
        """End the process, and give its output."""
        process, self._process = self._process, None
        self._pipe.close()
        if process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(2)
            process.kill()
            process.wait()
        return self._log.read_text("utf-8", "replace")
