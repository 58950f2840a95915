"""Clearing up after runs that were killed, even together with their wardens.

Run as a module, it kills the programs of the workspace that it is given.
"""

import fcntl
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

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


def _kill_programs_of(workspace: Path) -> None:
    notes = workspace / _PROCESSES
    for line in notes.read_text("ascii", "replace").splitlines() if notes.exists() else ():
        pid, _, birth = line.partition(" ")
        with suppress(ValueError, psutil.Error):
            if _birth(program := psutil.Process(int(pid))) == birth:
                for process in [program, *program.children(recursive=True)]:
                    with suppress(psutil.Error):
                        process.kill()


def _birth(process: psutil.Process) -> str:
    """It tells a process from a later one that was given the same id, even if the clock has been set."""
    return f"{process.create_time() - psutil.boot_time():.2f}"


if __name__ == "__main__":
    _kill_programs_of(Path(sys.argv[1]))
