"""How the plugin's parts take part in a test that has a fleet: one hook, and what is kept on the test's item."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import pytest

from harness.explore.trial import Trial
from harness.lifecycle.observer import Observer
from harness.verdict import Problems

if TYPE_CHECKING:
    from harness.lifecycle.run import FleetRun

RUN: "pytest.StashKey[FleetRun]" = pytest.StashKey()
"""While the test has its fleet."""
HAD_FLEET = pytest.StashKey[bool]()
"""From the moment that it asks for one."""
PROBLEMS = pytest.StashKey[Problems]()
"""On every item, new for each attempt at it. What is reported there fails the test."""
TRIAL = pytest.StashKey[Trial]()
"""On an item that a hunt, a replay or chaos is running."""


@pytest.hookspec
def pytest_fleet_observers(item: pytest.Item) -> Observer | None:
    """One more observer for the fleet that this test is about to get. It is not part of the public API."""


class WhenOpened(Observer):
    def __init__(self, callback: Callable[["FleetRun"], object]) -> None:
        self._callback = callback

    def observe(self, run: "FleetRun") -> AbstractContextManager[object]:
        self._callback(run)
        return super().observe(run)
