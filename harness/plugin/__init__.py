"""The pytest plugin. Nothing heavy is imported until a test asks for a fleet."""

import pytest

from harness.plugin import (
    fixtures,
    flakes,
    kinds,
    kueue,
    leaks,
    options,
    parallel,
    reporting,
    results,
    skips,
    verdict,
)
from harness.plugin.ci import ordering

# Extensions nest in this order, so a bundle is written after the leak detectors have had their say.
_FEATURES = (kinds, parallel, flakes, leaks, results)


def pytest_addoption(parser: pytest.Parser) -> None:
    options.add_options(parser)
    for feature in _FEATURES:
        feature.add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "fleet(topology=, workers=, worker_lost_timeout=, ...): choose the `fleet` fixture's clusters"
    )
    options.read_settings(config)
    for part in (fixtures, kueue, verdict, ordering, reporting.Reporting(config), skips.Skips()):
        config.pluginmanager.register(part)
    for feature in _FEATURES:
        feature.register(config)


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> int | None:
    """Only for the bundled suites: how a user's other tests are run is none of our business."""
    return ordering.workers_that_fit(config) if config.getoption("fleet_suites") else None
