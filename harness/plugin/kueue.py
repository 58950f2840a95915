"""Whether a test, or a whole run, has a real Kueue."""

from contextlib import suppress

import pytest

from harness.errors import HarnessError
from harness.plugin.options import SETTINGS
from harness.plugin.verdict import reported_plainly


@pytest.fixture
def fleet_has_kueue(request: pytest.FixtureRequest) -> bool:
    """Whether this test's fleet runs a real Kueue. Nothing boots, so a fixture can skip or mark the test first."""
    with reported_plainly():
        return _has_kueue(request.node)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session: pytest.Session, config: pytest.Config, items: list[pytest.Item]) -> None:
    """Only now is it known whether some test's topology brings a Kueue for the options. None is deselected yet."""
    settings = config.stash[SETTINGS]
    if not (settings.kueue_binary or settings.kueue_config or settings.kueue_feature_gates):
        return
    from harness.plugin.resolution import resolver
    from harness.systems.spec import unread_options

    if not (error := unread_options(settings, resolver(config).default().topology)):
        return
    for item in items:
        with suppress(HarnessError):  # The test itself reports it.
            if _has_kueue(item):
                return
    if not hasattr(config, "workerinput"):
        raise pytest.UsageError(str(error))
    session.shouldfail = str(error)  # xdist would take an exception for a crash.


def _has_kueue(item: pytest.Item) -> bool:
    from harness.plugin.resolution import resolver
    from harness.systems.spec import has_kueue

    return has_kueue(resolver(item.config).of(item).systems)
