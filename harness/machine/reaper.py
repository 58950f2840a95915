"""A small process that outlives a killed run just long enough to clear up after it.

It leads the process group that every child of the run joins, and reads a pipe that only the run holds open.
However the run ends, the pipe closes. It is run as a script, and imports nothing from the harness.

Each line in the pipe is a command to run if the run is killed. An empty line is the run ending in good order.
"""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time


def main(folder: str) -> None:
    commands: list[list[str]] = []
    for line in sys.stdin.buffer:
        if not line.strip():
            commands.clear()
            break
        commands.append(json.loads(line))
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
    main(sys.argv[1])
