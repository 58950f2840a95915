"""Connecting to a socket file."""

import os
import socket
import sys
from contextlib import ExitStack
from pathlib import Path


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
