"""How the plugin's other parts take part in a test that has a fleet."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

import pytest

from harness.verdict import Problems

if TYPE_CHECKING:
    from harness.explore.trial import Trial
    from harness.fleet.fleet import Fleet
    from harness.lifecycle.run import Rig

Extension = Callable[[pytest.Item, "Rig"], AbstractContextManager[object]]
"""Entered before any controller starts, and left once the rig has closed. The first added is the outermost."""

EXTENSIONS = pytest.StashKey[list[Extension]]()
RIG = pytest.StashKey["Rig"]()
FLEET: "pytest.StashKey[Fleet]" = pytest.StashKey()
HAD_FLEET = pytest.StashKey[bool]()
"""On an item, from the moment that it asks for a fleet."""
PROBLEMS = pytest.StashKey[Problems]()
"""On every item, new for each attempt at it. What is reported there fails the test."""
WHEN_READY = pytest.StashKey[list[Callable[["Fleet"], object]]]()
"""On an item, for extensions to add to: called once the fleet is ready, just before the test gets it."""
TRIAL: "pytest.StashKey[Trial]" = pytest.StashKey()
"""On an item that a hunt, a replay or chaos is running."""


def add_extension(config: pytest.Config, extension: Extension) -> None:
    config.stash.setdefault(EXTENSIONS, []).append(extension)
