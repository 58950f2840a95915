"""One run's private folder, and the processes that it starts."""

import fcntl
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from harness.errors import InfrastructureError
from harness.planes.process import Process

_PREFIX = "mkharness-"
_LOCK = "alive.lock"


class Workspace:
    """Only its owner can enter the folder. It goes, with every process, when the run ends or is killed."""

    def __init__(self) -> None:
        _remove_abandoned()
        try:
            self.folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
            self._lock = (self.folder / "new.lock").open("wb")
        except OSError as error:
            raise InfrastructureError(
                f"cannot create a temporary folder: {error}. Free some room, or set TMPDIR."
            ) from None
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        # Named only once it is held, so that no other run can take this one for abandoned.
        (self.folder / "new.lock").rename(self.folder / _LOCK)
        self._warden = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("warden.py"), self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,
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
    ) -> Process:
        """Start a program with exactly this environment, appending its output to `log`."""
        try:
            with log.open("ab") as output:
                child = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    env=environment,
                    cwd=cwd or log.parent,
                    process_group=self._warden.pid,
                )
        except OSError as error:
            raise InfrastructureError(f"cannot start {name} ({command[0]}): {error.strerror}") from None
        return Process(name, child, log)

    def close(self) -> None:
        # This closes the warden's pipe, and returns when the last holder of its output has exited.
        self._warden.communicate()
        self._lock.close()


def _remove_abandoned() -> None:
    """Remove the folders of runs whose warden was killed with them. A live run holds its lock."""
    for folder in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*"):
        with suppress(OSError), (folder / _LOCK).open("rb") as lock:
            if folder.lstat().st_uid == os.getuid():
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(folder)
