"""Job kinds of the user's own, and the `job_kind` fixture that runs a test for every kind."""

import sys
from typing import TYPE_CHECKING

import pytest

from harness.errors import HarnessError
from harness.plugin.options import Option, declare, given
from harness.plugin.verdict import reported_plainly

if TYPE_CHECKING:
    from harness.jobs.kind import JobKind
    from harness.jobs.registry import Kinds

_KINDS = pytest.StashKey["Kinds"]()
_OPTION = Option("--fleet-kind", "MODULE:CLASS", "a job kind of your own; repeatable", repeatable=True)


def add_options(parser: pytest.Parser) -> None:
    declare(parser, [_OPTION])


def register(config: pytest.Config) -> None:
    config.pluginmanager.register(sys.modules[__name__])
    if given(config, [_OPTION]):
        kinds_of(config)


def kinds_of(config: pytest.Config) -> "Kinds":
    from harness.jobs.registry import known_kinds

    if _KINDS not in config.stash:
        try:
            config.stash[_KINDS] = known_kinds(given(config, [_OPTION]).get("kind", ()), _OPTION.flag)
        except HarnessError as error:
            raise pytest.UsageError(str(error)) from None
    return config.stash[_KINDS]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    # The name may be taken by a fixture or a parameter of the user's own, in a project that merely has us installed.
    if "_every_job_kind" in metafunc.fixturenames:
        kinds = list(kinds_of(metafunc.config))
        metafunc.parametrize("_every_job_kind", kinds, ids=[kind.name.lower() for kind in kinds])


@pytest.fixture
def job_kind(request: pytest.FixtureRequest, _every_job_kind: "JobKind") -> "JobKind":
    """Runs the test for each job kind. One that the system under test lacks is skipped, with the reason."""
    from harness.plugin.resolution import resolver
    from harness.systems.system import require_kind

    with reported_plainly():
        require_kind(resolver(request.config).of(request.node).systems, _every_job_kind.name)
    return _every_job_kind
