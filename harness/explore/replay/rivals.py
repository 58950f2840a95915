"""Having each job go to the worker that had it in the record. No order can, if a Go map made the choice."""

import asyncio
from contextlib import suppress

from harness.explore.replay.matcher import RecordedMessage, ordered_point
from harness.links.injector import Stopwatch
from harness.links.interceptor import Interceptor
from harness.links.records import TEST_CLIENT, Request

_LONGEST_LAG = 5.0


class LaggingRivals(Interceptor):
    """A worker that lost an offer in the record does not act on it until it has been withdrawn."""

    def __init__(self, script: list[RecordedMessage], workers: list[str], stalled: Stopwatch) -> None:
        self._stalled = stalled
        self._withdrawn = {target: asyncio.Event() for target in _lost_offers(script, workers)}

    async def before_request(self, request: Request) -> None:
        point = ordered_point(request)
        if not point or not (withdrawn := self._withdrawn.get(point.target)):
            return
        if point.is_write and point.client.endswith(f"@{point.cluster}"):
            with self._stalled, suppress(TimeoutError):
                await asyncio.wait_for(withdrawn.wait(), _LONGEST_LAG)
            withdrawn.set()
        elif point.verb == "delete":
            withdrawn.set()


def _lost_offers(script: list[RecordedMessage], workers: list[str]) -> set[tuple[str, str, str]]:
    """Those that were deleted while another worker kept its own."""
    offered: dict[tuple[str, str], set[str]] = {}
    lost: set[tuple[str, str, str]] = set()
    for point in (step.point for step in script if step.point.cluster in workers and step.point.client != TEST_CLIENT):
        holders = offered.setdefault((point.resource, point.name), set())
        if point.verb == "create" and not any(each[1:] == point.target[1:] for each in lost):
            holders.add(point.cluster)
        elif point.verb == "delete" and {point.cluster} < holders:
            holders.remove(point.cluster)
            lost.add(point.target)
    return lost
