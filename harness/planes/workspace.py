"""One run's private folder, and the processes that it starts."""

import fcntl
import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from harness.errors import InfrastructureError
from harness.planes import abandoned
from harness.planes.abandoned import LOCK, PREFIX, note_process, remove_abandoned
from harness.planes.process import LoggedProcess


class Workspace:
    """Only its owner can enter the folder. It goes, with every process, when the run ends or is killed."""

    def __init__(self) -> None:
        remove_abandoned()
        try:
            self.folder = Path(tempfile.mkdtemp(prefix=PREFIX))
            self._lock = (self.folder / "new.lock").open("wb")
        except OSError as error:
            raise InfrastructureError(
                f"cannot create a temporary folder: {error}. Free some room, or set TMPDIR."
            ) from None
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        # Named only once it is held, so that no other run can take this one for abandoned.
        (self.folder / "new.lock").rename(self.folder / LOCK)
        self._warden = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("warden.py"), self.folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        # For a program that has left the warden's process group.
        self.if_killed([sys.executable, "-m", abandoned.__name__, str(self.folder)])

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
                process_group=self._warden.pid,
            )
        except OSError as error:
            raise InfrastructureError(f"cannot start {name} ({command[0]}): {error.strerror}") from None
        note_process(self.folder, child.pid)
        return child

    def if_killed(self, command: Sequence[str]) -> None:
        """Have the warden run this command, unless the run lives to call `close`."""
        assert self._warden.stdin
        self._warden.stdin.write(json.dumps(command).encode() + b"\n")
        self._warden.stdin.flush()

    def close(self) -> None:
        # This returns when the last holder of the warden's output has exited.
        self._warden.communicate(b"\n")
        self._lock.close()
