import signal
import subprocess
from contextlib import ExitStack, contextmanager

import pytest
from hypothesis import HealthCheck, settings

from harness.lifecycle.opening import run_fleet
from harness.plugin.fixtures import host_of
from harness.plugin.options import resolver_of, settings_of
from harness.verdict import Problems
from tests.inner import environment
from tests.processes import Started

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture
def fleets(request, tmp_path, monkeypatch):
    """Makes fleets one after another, as successive tests get them. A verdict is given only by `judge`."""
    host, resolver = host_of(request.config), resolver_of(request.config)
    # Tests compare these fleets' planes, whatever earlier tests have made them grow to.
    monkeypatch.setattr(host.pool._renewal, "step", lambda idle: {})

    @contextmanager
    def make(**overrides):
        spec = resolver.resolve(resolver.topology(overrides, "the test"))
        name = request.node.nodeid
        with run_fleet(host, spec, name=name, seed=0, problems=Problems(), evidence=lambda: tmp_path) as run:
            yield run.fleet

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


@pytest.fixture
def release(request):
    if not (version := settings_of(request.config).kueue):
        pytest.skip("needs --kueue VERSION")
    return version
