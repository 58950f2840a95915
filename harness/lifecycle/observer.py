"""How bundles, leak checks and plans take part in a fleet's life. It is cheap to import."""

from __future__ import annotations

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.lifecycle.run import FleetRun


class Observer:
    """`run_fleet` calls these in this order. One that is a `ClientTracer` too sees each use of a client."""

    def observe(self, run: FleetRun) -> AbstractContextManager[object]:
        """Entered once the planes are up and before any controller starts. Left once the fleet has closed."""
        return nullcontext()

    def ready(self, run: FleetRun) -> None:
        """The fleet is wired and Active, and the test is about to get it."""

    def closing(self, run: FleetRun) -> None:
        """The controllers have stopped, and the clusters still answer."""
