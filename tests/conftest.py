import signal
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from harness import Fleet
from harness.lifecycle.run import Rig
from harness.plugin.fixtures import host_of
from harness.plugin.resolution import resolver
from harness.verdict import Problems
from tests.inner import environment
from tests.processes import Started

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture
def fleets(request, tmp_path):
    """Makes fleets one after another, as successive tests get them. A verdict is given only by `judge`."""
    lab, resolving = host_of(request.config), resolver(request.config)

    @contextmanager
    def make(**overrides):
        resolved = resolving._resolve(overrides, [Path(__file__).parent], "the test")
        rig = Rig(lab, resolved.topology, resolved.systems, Problems(), test=request.node.nodeid, evidence=tmp_path)
        try:
            fleet = Fleet(rig, resolving.kinds, 0)
            fleet._start()
            yield fleet
        finally:
            rig.close()

    return make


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
