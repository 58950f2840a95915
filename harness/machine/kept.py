"""Workspaces that outlast their run, and the lease by which one run at a time holds each."""

import fcntl
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO, Self

import psutil

from harness.machine.process import UNKNOWN_EXIT, tail_of, wait_until
from harness.machine.reaper import IDLE, LEASE
from harness.machine.workspace import PREFIX, Workspace, note_process, noted_processes

_PREFIX = f"{PREFIX}warm-"
_UNWANTED = "unwanted"


def kept_folders() -> list[Path]:
    """This user's own. Anyone may make a folder of such a name, but not in another's name."""
    found = []
    for folder in sorted(Path(tempfile.gettempdir()).glob(f"{_PREFIX}*")):
        with suppress(OSError):
            status = folder.lstat()
            if status.st_uid == os.getuid() and not status.st_mode & 0o077 and (folder / LEASE).exists():
                found.append(folder)
    return found


def idle_record(folder: Path) -> dict[str, Any] | None:
    """What the last holder left. There is none while a run holds the workspace, or if that run was killed."""
    try:
        record: dict[str, Any] = json.loads((folder / IDLE).read_bytes())
    except FileNotFoundError:
        return None
    return record


def end_when_given_back(folder: Path) -> None:
    with suppress(FileNotFoundError):
        (folder / _UNWANTED).touch()


class Lease:
    """The system lets go of it when its holder dies, and the workspace's reaper then ends the workspace."""

    def __init__(self, folder: Path, lock: BinaryIO) -> None:
        self.folder = folder
        self._lock = lock

    @classmethod
    def take(cls, folder: Path) -> Self | None:
        try:
            lock = (folder / LEASE).open("rb")
        except FileNotFoundError:
            return None
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock.close()
            return None
        return cls(folder, lock)

    def claim(self) -> dict[str, Any] | None:
        """Its record, which is gone from then on."""
        record = idle_record(self.folder)
        (self.folder / IDLE).unlink(missing_ok=True)
        return record

    def give_back(self, record: dict[str, Any], seconds: float) -> None:
        """It ends by itself unless it is taken again within `seconds`."""
        if (self.folder / _UNWANTED).exists():
            self.end()
            return
        with self._lock:
            (draft := self.folder / "draft").write_text(json.dumps({**record, "until": time.time() + seconds}), "utf-8")
            draft.rename(self.folder / IDLE)

    def end(self) -> None:
        with closing(self._lock):
            # The reaper, which was noted first, goes last: it would finish the work if this process were killed.
            for process in reversed(noted_processes(self.folder)):
                KeptProcess("a kept program", process, self.folder).kill()
            shutil.rmtree(self.folder, ignore_errors=True)


class KeptProcess:
    """A `Program` that need not be this process's child."""

    def __init__(self, name: str, process: psutil.Process, log: Path) -> None:
        self.name, self.pid, self.log = name, process.pid, log
        self._process = process

    def exit_code(self) -> int | None:
        with suppress(psutil.NoSuchProcess):
            if self._process.status() != psutil.STATUS_ZOMBIE:
                return None
        return UNKNOWN_EXIT

    def log_tail(self) -> str:
        return tail_of(self.log) if self.log.is_file() else ""

    def kill(self) -> None:
        with suppress(psutil.NoSuchProcess, psutil.TimeoutExpired):
            self._process.kill()
            wait_until(lambda: self.exit_code() is not None, f"{self.name} to end", [])
            self._process.wait(0)


class KeptWorkspace(Workspace):
    """Its reaper follows the lease in place of this process, and keeps the descriptors `held` open until it ends."""

    def __init__(self, held: Sequence[int]) -> None:
        self._held = held
        super().__init__(_PREFIX)

    def keep(self, name: str, command: Sequence[str | Path], *, log: Path, environment: dict[str, str]) -> KeptProcess:
        return KeptProcess(name, _disowned(self.spawn(name, command, log=log, environment=environment)._child), log)

    def _start_reaper(self, command: Sequence[str | Path]) -> subprocess.Popen[bytes]:
        lock = (draft := self.folder / "draft").open("wb")
        fcntl.flock(lock, fcntl.LOCK_EX)
        draft.rename(self.folder / LEASE)
        self.lease = Lease(self.folder, lock)
        with self._lock:
            reaper = subprocess.Popen(
                [*command, "--kept"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                cwd="/",
                pass_fds=[self._lock.fileno(), *self._held],
                process_group=0,
            )
        note_process(self.folder, _disowned(reaper).pid)
        return reaper


def _disowned(child: subprocess.Popen[bytes]) -> psutil.Process:
    child.returncode = 0  # Or Python would warn that it still runs.
    return psutil.Process(child.pid)
