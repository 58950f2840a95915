"""Loopback ports that no parallel run can take, and socket files."""

import os
import socket
import sys
from contextlib import ExitStack
from pathlib import Path

LOOPBACK = "127.0.0.1"


class ReservedPort:
    """A free port that stays ours until `release`, whether or not anything is listening on it.

    Linux lets a server with SO_REUSEADDR (every Go and asyncio server) listen beside a socket that is only
    bound, while it keeps that port out of what it hands to others. Elsewhere the port is merely free now.
    """

    def __init__(self, held_by_another_process: int = 0) -> None:
        self._socket = socket.socket()
        if not held_by_another_process:
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self._socket.bind((LOOPBACK, 0))
        self.number: int = held_by_another_process or self._socket.getsockname()[1]
        if held_by_another_process or sys.platform != "linux":
            self.release()

    @property
    def descriptors(self) -> list[int]:
        """A process that inherits these keeps the port reserved."""
        return [each for each in [self._socket.fileno()] if each >= 0]

    @property
    def url(self) -> str:
        return f"https://{LOOPBACK}:{self.number}"

    def release(self) -> None:
        self._socket.close()


def connect(path: Path) -> socket.socket:
    with ExitStack() as always, ExitStack() as on_failure:
        connection = on_failure.enter_context(socket.socket(socket.AF_UNIX))
        if sys.platform == "linux":
            # A socket's address holds about 100 bytes, which a long TMPDIR would exceed.
            always.callback(os.close, folder := os.open(path.parent, os.O_RDONLY))
            path = Path(f"/proc/self/fd/{folder}", path.name)
        connection.connect(str(path))
        on_failure.pop_all()
    return connection
