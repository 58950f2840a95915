"""A small process that outlives a killed run just long enough to clear up after it.

It leads the process group that every child of the run joins, and reads a pipe that only the run holds open.
However the run ends, the pipe closes. It is run as a script, and imports nothing from the harness.

Each line in the pipe is a command to run if the run is killed. An empty line is the run ending in good order.

With `--kept` it has no pipe, and waits until no run holds the workspace or may still come for it.
"""

import contextlib
import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
import time

LEASE, IDLE = "lease", "idle.json"
_LONGEST_NAP = 2.0


def _wait_for_the_run() -> list[list[str]]:
    commands: list[list[str]] = []
    for line in sys.stdin.buffer:
        if not line.strip():
            return []
        commands.append(json.loads(line))
    return commands


def _seconds_left(folder: str) -> float:
    try:
        with open(os.path.join(folder, IDLE), "rb") as record:
            return float(json.load(record)["until"]) - time.time()
    except FileNotFoundError:
        return 0


def _wait_until_unwanted(folder: str) -> list[list[str]]:
    """It returns with the lease, so that no run can take what is about to end."""
    with contextlib.suppress(OSError):
        lease = os.open(os.path.join(folder, LEASE), os.O_RDONLY)
        fcntl.flock(lease, fcntl.LOCK_EX)
        while _seconds_left(folder) > 0:
            fcntl.flock(lease, fcntl.LOCK_UN)
            while (left := _seconds_left(folder)) > 0:
                time.sleep(min(left, _LONGEST_NAP))
            fcntl.flock(lease, fcntl.LOCK_EX)
    return []


def main(folder: str, *options: str) -> None:
    commands = _wait_until_unwanted(folder) if "--kept" in options else _wait_for_the_run()
    group = os.getpid()
    if os.fork():
        os._exit(0)
    # The child steps out of the group, so that it survives killing it.
    os.setsid()
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    for command in commands:
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            subprocess.run(command, timeout=60)
    # A process that is still dying may add a file while the folder is being removed.
    for _ in range(50):
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.exists(folder):
            return
        time.sleep(0.1)


if __name__ == "__main__":
    main(*sys.argv[1:])
