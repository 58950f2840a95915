"""The pytest plugin. Nothing heavy is imported until a test asks for a fleet."""

import pytest

from harness.paths import bundled_root
from harness.plugin import bundles, fixtures, hooks, leaks, options, order_record, results, trials, verdict
from harness.plugin.ci import hangs, ordering, orphans, remote, shards
from harness.plugin.failure_index import FailureIndex
from harness.plugin.reporting import Reporting
from harness.plugin.scrubbing import ReportScrubber
from harness.plugin.skips import Skips


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    for part in (options, trials, order_record):
        part.add_options(parser)


def pytest_configure(config: pytest.Config) -> None:
    """A mistake in an option ends the run here, before anything has booted."""
    config.addinivalue_line(
        "markers", "fleet(topology=, workers=, worker_lost_timeout=, ...): choose the `fleet` fixture's clusters"
    )
    settings = options.settings_of(config)
    if settings.suites and config.args_source is not pytest.Config.ArgsSource.ARGS:
        config.args = [str(bundled_root() / "suites")]
    with options.ending_the_run():
        if options.shapes_the_fleet(settings):
            _ = options.resolver_of(config).default
        for plugin in (fixtures, verdict, ordering, Reporting(config), Skips(), orphans.Orphans(config)):
            config.pluginmanager.register(plugin)
        for part in (shards, remote, hangs):
            part.register(config)
        # A report passes these in this order, so the bundle gets it scrubbed, and with its final outcome.
        config.pluginmanager.register(ReportScrubber())
        config.pluginmanager.register(bundles.Bundles(config))
        config.pluginmanager.register(FailureIndex(config))
        for part in (trials, order_record, leaks, results):
            part.register(config)


@pytest.hookimpl(optionalhook=True, tryfirst=True)
def pytest_xdist_auto_num_workers(config: pytest.Config) -> int | None:
    """Only for the bundled suites: how a user's other tests are run is none of our business."""
    return ordering.workers_that_fit(config) if options.settings_of(config).suites else None
