"""A running program, and waiting for it to become ready."""

import subprocess
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import psutil
import tenacity

from harness.errors import InfrastructureError
from harness.machine.capacity import disk_shortage

START_TIMEOUT = 180.0
UNKNOWN_EXIT = 256
"""Only a parent learns how a process ended."""
_TAIL_BYTES = 6000
_TAIL_LINES = 25


class Program(Protocol):
    """What a backend hands back for each part of a control plane."""

    @property
    def name(self) -> str: ...

    @property
    def pid(self) -> int: ...

    @property
    def log(self) -> Path: ...

    def exit_code(self) -> int | None:
        """None while it runs."""

    def log_tail(self) -> str: ...

    def kill(self) -> None:
        """End it at once, and return when it is gone. A graceful apiserver stop waits on open watches."""


class Process:
    def __init__(self, name: str, child: subprocess.Popen[bytes], log_tail: Callable[[], str]) -> None:
        self.name = name
        self._log_tail = log_tail
        self.pid = child.pid
        self._child = child

    def exit_code(self) -> int | None:
        return self._child.poll()

    def wait(self) -> int:
        return self._child.wait()

    def log_tail(self) -> str:
        return self._log_tail()

    def kill(self) -> None:
        if self.exit_code() is not None:
            return
        descendants = []
        with suppress(psutil.NoSuchProcess):
            descendants = psutil.Process(self.pid).children(recursive=True)
        self._child.kill()
        for descendant in descendants:
            with suppress(psutil.NoSuchProcess):
                descendant.kill()
        self._child.wait()


class LoggedProcess(Process):
    def __init__(self, name: str, child: subprocess.Popen[bytes], log: Path) -> None:
        super().__init__(name, child, lambda: tail_of(log))
        self.log = log


def last_lines(output: str) -> str:
    return "\n".join(output[-_TAIL_BYTES:].splitlines()[-_TAIL_LINES:])


def tail_of(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        lines = [last_lines(file.read().decode(errors="replace"))]
    if full := disk_shortage(log.parent):
        lines.append(f"(The log may be cut short, because {full})")
    return "\n".join(lines)


def exit_report(program: Program | Process) -> str | None:
    """What to tell the user if the program has exited."""
    if (code := program.exit_code()) is None:
        return None
    how = "" if code == UNKNOWN_EXIT else f" with code {code}"
    return f"{program.name} exited{how}. The end of its log:\n{program.log_tail()}"


def private_megabytes(pids: Iterable[int]) -> int:
    """What these processes hold, less the pages of files, such as their programs' code."""
    total = 0
    for pid in pids:
        with suppress(psutil.Error):
            memory = psutil.Process(pid).memory_info()
            total += memory.rss - getattr(memory, "shared", 0)
    return total // 10**6


def wait_until(
    ready: Callable[[], object],
    what: str,
    programs: Iterable[Program | Process],
    *,
    timeout: float = START_TIMEOUT,
    interval: float = 0.02,
) -> None:
    """Poll `ready`, racing it against the exit of `programs` so that a crash is never shown as a timeout."""
    programs = list(programs)

    def attempt() -> bool:
        for program in programs:
            if death := exit_report(program):
                raise InfrastructureError(f"while waiting for {what}: {death}")
        return bool(ready())

    try:
        tenacity.Retrying(
            stop=tenacity.stop_after_delay(timeout),
            wait=tenacity.wait_exponential(multiplier=0.001, max=interval),
            retry=tenacity.retry_if_result(lambda done: not done),
        )(attempt)
    except tenacity.RetryError:
        log = f" The end of {programs[-1].name}'s log:\n{programs[-1].log_tail()}" if programs else ""
        raise InfrastructureError(f"gave up after {timeout:g} s of waiting for {what}.{log}") from None
