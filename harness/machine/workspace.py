"""One run's private folder and processes, and clearing up after runs that were killed together with their reapers.

Run as a module, it kills the programs of the workspace that it is given.
"""

import fcntl
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from harness.errors import InfrastructureError
from harness.machine.process import LoggedProcess

PREFIX = "mkharness-"
LOCK = "alive.lock"
_PROCESSES = "processes.v1"


def is_alive(workspace: Path) -> bool:
    """A live run holds its lock. When in doubt, it is alive."""
    try:
        with (workspace / LOCK).open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return False


def note_process(workspace: Path, pid: int) -> None:
    with suppress(OSError, psutil.Error), (workspace / _PROCESSES).open("a", encoding="ascii") as notes:
        notes.write(f"{pid} {_birth(psutil.Process(pid))}\n")


def remove_abandoned() -> None:
    for lock in Path(tempfile.gettempdir()).glob(f"{PREFIX}*/{LOCK}"):
        with suppress(OSError):
            if lock.parent.lstat().st_uid == os.getuid() and not is_alive(lock.parent):
                _kill_programs_of(lock.parent)
                shutil.rmtree(lock.parent)


def noted_processes(workspace: Path) -> list[psutil.Process]:
    """Those that still exist, in the order in which they started."""
    found = []
    with suppress(FileNotFoundError):
        for line in (workspace / _PROCESSES).read_text("ascii", "replace").splitlines():
            pid, _, birth = line.partition(" ")
            with suppress(ValueError, psutil.Error):
                found += [process] if _birth(process := psutil.Process(int(pid))) == birth else []
    return found


def _kill_programs_of(workspace: Path) -> None:
    for program in noted_processes(workspace):
        with suppress(psutil.Error):
            for process in [program, *program.children(recursive=True)]:
                with suppress(psutil.Error):
                    process.kill()


def _birth(process: psutil.Process) -> str:
    """It tells a process from a later one that was given the same id, even if the clock has been set."""
    return f"{process.create_time() - psutil.boot_time():.2f}"


class Workspace:
    """Only its owner can enter the folder. It goes, with every process, when the run ends or is killed."""

    def __init__(self, prefix: str = PREFIX) -> None:
        remove_abandoned()
        try:
            self.folder = Path(tempfile.mkdtemp(prefix=prefix))
            self._lock = (self.folder / "new.lock").open("wb")
        except OSError as error:
            raise InfrastructureError(
                f"cannot create a temporary folder: {error}. Free some room, or set TMPDIR."
            ) from None
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        # Named only once it is held, so that no other run can take this one for abandoned.
        (self.folder / "new.lock").rename(self.folder / LOCK)
        self._reaper = self._start_reaper(
            [sys.executable, "-I", "-S", Path(__file__).with_name("reaper.py"), self.folder]
        )

    def new_folder(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.folder))

    def spawn(
        self,
        name: str,
        command: Sequence[str | Path],
        *,
        log: Path,
        environment: Mapping[str, str],
        cwd: Path | None = None,
    ) -> LoggedProcess:
        """Start a program with exactly this environment, appending its output to `log`."""
        try:
            output = log.open("ab")
        except OSError as error:
            raise InfrastructureError(f"cannot start {name}: {error}. Free some room, or set TMPDIR.") from None
        with output:
            child = self.start(name, command, output=output.fileno(), environment=environment, cwd=cwd or log.parent)
        return LoggedProcess(name, child, log)

    def start(
        self,
        name: str,
        command: Sequence[str | Path],
        *,
        output: int | None,
        environment: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        pass_fds: Sequence[int] = (),
    ) -> subprocess.Popen[bytes]:
        """Start a program that ends with the run. With no `output` or `environment`, it shares this process's."""
        try:
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=environment,
                cwd=cwd,
                pass_fds=pass_fds,
                process_group=self._reaper.pid,
            )
        except OSError as error:
            raise InfrastructureError(f"cannot start {name} ({command[0]}): {error.strerror}") from None
        note_process(self.folder, child.pid)
        return child

    def if_killed(self, command: Sequence[str]) -> None:
        """Have the reaper run this command, unless the run lives to call `close`."""
        _tell(self._reaper, command)

    def close(self) -> None:
        # This returns when the last holder of the reaper's output has exited.
        self._reaper.communicate(b"\n")
        self._lock.close()

    def _start_reaper(self, command: Sequence[str | Path]) -> subprocess.Popen[bytes]:
        reaper = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, process_group=0
        )
        # For a program that has left the reaper's process group.
        _tell(reaper, [sys.executable, "-m", __name__, str(self.folder)])
        return reaper


def _tell(reaper: subprocess.Popen[bytes], command: Sequence[str]) -> None:
    assert reaper.stdin
    reaper.stdin.write(json.dumps(command).encode() + b"\n")
    reaper.stdin.flush()


if __name__ == "__main__":
    _kill_programs_of(Path(sys.argv[1]))
