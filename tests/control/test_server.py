import errno
import os
import shutil
import socket
import stat
import tempfile
from contextlib import ExitStack, closing

import pytest

from harness.control.server import ControlServer
from harness.machine.workspace import Workspace

NOBODY = 65534


@pytest.fixture(params=[0, 100], ids=["short-tmpdir", "long-tmpdir"])
def server(request, monkeypatch):
    """In a temporary folder that anyone can enter, and with no umask, so that only the harness keeps others out."""
    with ExitStack() as stack:
        stack.callback(os.umask, os.umask(0))
        stack.callback(shutil.rmtree, shared := tempfile.mkdtemp("x" * request.param, dir="/tmp"))
        os.chmod(shared, 0o777)
        monkeypatch.setattr(tempfile, "tempdir", shared)
        server = stack.enter_context(closing(ControlServer(stack.enter_context(closing(Workspace())))))
        yield server
    assert not server.path.parent.exists()


def connect_as(user, path):
    """The error number, from a process that has become that user."""
    if not (child := os.fork()):
        status = 255
        try:
            os.setgroups([])
            os.setgid(user)
            os.setuid(user)
            status = socket.socket(socket.AF_UNIX).connect_ex(str(path))
        finally:
            os._exit(status)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def test_the_socket_and_its_folder_are_private(server):
    assert [stat.S_IMODE(each.stat().st_mode) for each in (server.path, server.path.parent)] == [0o600, 0o700]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to become another user")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_another_user_cannot_open_it(server):
    assert (connect_as(0, server.path), connect_as(NOBODY, server.path)) == (0, errno.EACCES)
