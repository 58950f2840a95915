import signal
import subprocess
from contextlib import ExitStack

import pytest

from ..inner import environment
from .support import Started


@pytest.fixture
def start(tmp_path):
    """Starts a command in a session of its own, as a terminal would, with `tmp_path/tmp` for its temporary files."""
    (tmp_path / "tmp").mkdir()
    with ExitStack() as stack:
        started = []

        def start(*command, cwd=tmp_path, **variables):
            log = tmp_path / f"output-{len(started)}.log"
            with log.open("wb") as output:
                child = subprocess.Popen(
                    list(map(str, command)),
                    cwd=cwd,
                    env=environment(TMPDIR=tmp_path / "tmp", **variables),
                    stdin=subprocess.DEVNULL,
                    # A shell's background job ignores Ctrl-C, and its children inherit that.
                    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                )
            started.append(Started(child, log))
            stack.callback(started[-1].end)
            return started[-1]

        yield start


@pytest.fixture
def no_engine(tmp_path):
    """Variables that lead Docker's clients to a socket that does not exist, whatever this user has configured."""
    return {"DOCKER_HOST": f"unix://{tmp_path}/none.sock", "HOME": tmp_path, "DOCKER_AUTH_CONFIG": ""}
