"""Recording the order of the tests on each xdist worker, and running them in a given order, for `mkharness bisect`."""

import argparse
import json
import os
import re
from collections.abc import Generator
from pathlib import Path

import pytest

from harness.bundles.stored_options import harmless, joined, to_type
from harness.documents import FORMAT_VERSION
from harness.explore.order import REPLAY_OPTION, SINGLE_PROCESS, Order, new_record, write_order
from harness.plugin.notices import notify
from harness.plugin.options import settings_of

_STARTED = pytest.StashKey[list[str]]()


def add_options(parser: pytest.Parser) -> None:
    parser.addoption(REPLAY_OPTION, type=Path, help=argparse.SUPPRESS)


def register(config: pytest.Config) -> None:
    config.pluginmanager.register(ProcessOrder(config))
    if config.getoption(REPLAY_OPTION):
        # The recorded command may have --lf or --stepwise, and a trial must neither obey nor rewrite their lists.
        for name in ("lfplugin", "lfplugin-collwrapper", "stepwiseplugin"):
            config.pluginmanager.set_blocked(name)
    # The controller hears of every test, even of one whose worker crashed.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(OrderRecord(config))


def ran_before(item: pytest.Item) -> list[str]:
    """The ids of the tests that this process ran before the running one, oldest first."""
    return item.config.stash[_STARTED][:-1]


def _arguments_to_keep(config: pytest.Config) -> list[str]:
    """Of the options that `bisect` has no use for, only the names: a value may be a credential."""
    invocation = config.invocation_params
    words = [each for each in joined(map(str, invocation.args)) if each.startswith("-")]
    used = {*harmless(words), *to_type(words)}
    kept = [each if each in used else re.sub(r"^(--[^=]+)=.*|^(-\w).+", r"\1\2=", each, flags=re.S) for each in words]
    return [*kept, f"--rootdir={os.path.relpath(config.rootpath, invocation.dir)}"]


class ProcessOrder:
    def __init__(self, config: pytest.Config) -> None:
        self._started = config.stash[_STARTED] = []

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._started.append(nodeid)


class OrderRecord:
    def __init__(self, config: pytest.Config) -> None:
        settings, invocation = settings_of(config), config.invocation_params
        self._artifacts = settings.artifacts
        self._order = Order(FORMAT_VERSION, str(invocation.dir), _arguments_to_keep(config), settings.seed)
        self._grouped = config.getoption("dist", None) == "loadgroup"
        self._replay: Path | None = config.getoption(REPLAY_OPTION)
        # A project that only has the plugin installed must not find a folder of ours after each failure.
        self._wanted = bool(config.getoption("fleet_artifacts") or config.getini("fleet_artifacts"))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Generator[None, None, None]:
        """The last word, and from all that was collected, whatever else shuffles or deselects."""
        collected = {item.nodeid: item for item in items} if self._replay else {}
        yield
        if self._replay:
            items[:] = [collected[test] for test in json.loads(self._replay.read_bytes()) if test in collected]

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        node = getattr(report, "node", None)
        tests = self._order.workers.setdefault(node.gateway.id if node else SINGLE_PROCESS, [])
        # xdist adds a test's group to its id, which a single process does not.
        test = re.sub(r"@[^\]@:]*$", "", report.nodeid) if node and self._grouped else report.nodeid
        if tests[-1:] != [test]:
            tests.append(test)
        if report.failed:
            self._order.failed.setdefault(test, str(report.when))
        self._wanted |= any(name == "fleet_system" for name, _ in report.user_properties)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if self._replay or (self._wanted and self._order.failed):
            try:
                write_order(new_record(self._artifacts), self._order)
            except OSError as error:
                notify(session.config, f"the order of the tests was not recorded: {error}; check --fleet-artifacts")
