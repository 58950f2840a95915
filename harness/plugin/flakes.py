"""Bundles, plans, chaos, and keeping a failed test's clusters."""

import argparse

import pytest

from harness.errors import HarnessError
from harness.explore.trial import SERVE_OPTION
from harness.plugin import bundles, keep, options, trials, withholding
from harness.plugin.extensions import add_extension

_SWITCHES = (
    ("fleet_chaos", "run each test under a few seeded faults, aimed by a clean run of it"),
    ("fleet_keep", "pause at a failure with the clusters alive, and print kubectl commands for them"),
)


def add_options(parser: pytest.Parser) -> None:
    group = options.declare(parser, ())
    for key, help in _SWITCHES:
        group.addoption(f"--{key.replace('_', '-')}", action="store_true", help=help)
        parser.addini(key, help, type="bool")
    parser.addoption(SERVE_OPTION, type=int, help=argparse.SUPPRESS)


def register(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{trials.PLAN_MARKER}(path): run the test under the faults of a plan.json")
    config.pluginmanager.register(reports := withholding.Withholding())
    add_extension(config, reports.from_first_link)
    config.pluginmanager.register(bundles.Bundles(config))
    config.pluginmanager.register(_PlanCheck())
    add_extension(config, bundles.recording)
    add_extension(config, trials.perturbing)
    chaos, keeps = (config.getoption(key) or config.getini(key) for key, _ in _SWITCHES)
    if (descriptor := config.getoption(SERVE_OPTION)) is not None:
        if config.getoption("fleet_keep"):
            raise pytest.UsageError(
                f"--fleet-keep: pin the plan with @pytest.mark.{trials.PLAN_MARKER}, and use pytest"
            )
        config.pluginmanager.register(trials.Server(descriptor))
        return
    if chaos:
        config.pluginmanager.register(trials.Chaos())
    if keeps:
        config.pluginmanager.register(keep.Keep(config))


class _PlanCheck:
    def pytest_generate_tests(self, metafunc: pytest.Metafunc) -> None:
        """A mistake in a pinned plan is an error of collection, so it shows before anything boots."""
        if metafunc.definition.get_closest_marker(trials.PLAN_MARKER):
            try:
                trials.pinned_faults(metafunc.definition)
            except HarnessError as error:
                raise pytest.Collector.CollectError(str(error)) from None
