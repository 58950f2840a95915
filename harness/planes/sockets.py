"""HTTP over a socket file."""

import os
import socket
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import urllib3
from urllib3.connection import HTTPConnection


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


class _SocketConnection(HTTPConnection):
    def __init__(self, *arguments: Any, path: Path, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._path = path

    def _new_conn(self) -> socket.socket:
        return connect(self._path)


class SocketPool(urllib3.HTTPConnectionPool):
    """Give it the socket as `path`."""

    ConnectionCls = _SocketConnection
