"""Whether a fleet's controllers are still at work on what has happened."""

import time
from collections.abc import Callable

from harness.history.changes import Change
from harness.history.ordering import Event
from harness.links.records import TEST_CLIENT, Request

# Heartbeats, and counts that are rewritten after every step. They cause nothing.
_CHATTER = ("Event", "Lease", "ClusterQueue", "LocalQueue", "events", "leases", "clusterqueues", "localqueues")


class Activity:
    def __init__(self, is_holding: Callable[[], bool], has_work: Callable[[float], bool]) -> None:
        """`is_holding` says whether a fault is keeping something waiting, which no wait could outlast.

        `has_work` says whether a Python controller is reconciling, or has asked to be called within so many seconds.
        """
        self._is_holding = is_holding
        self._has_work = has_work
        self._last = self.last_change = time.monotonic()

    def hear(self, event: Event) -> None:
        if isinstance(event, Change):
            counts = event.object["kind"] not in _CHATTER
        else:
            counts = isinstance(event, Request) and event.client != TEST_CLIENT and event.resource not in _CHATTER
        if counts:
            self._last = time.monotonic()
        if counts and isinstance(event, Change):
            self.last_change = self._last

    def is_at_work(self, *, within: float) -> bool:
        return not self._is_holding() and self._has_work(within)

    def has_been_quiet(self, seconds: float) -> bool:
        return time.monotonic() - self._last >= seconds
