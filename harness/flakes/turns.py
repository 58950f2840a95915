"""Which step of a recorded order each piece of a replay's traffic stands for. Use it on the loop thread only."""

import asyncio
from collections import defaultdict
from itertools import takewhile
from typing import NamedTuple

from harness.flakes.points import EVENT, Point
from harness.flakes.script import Step, with_clusters_swapped
from harness.links.records import TEST_CLIENT, Delivery, Request

CONFLICT = 409
# A request that followed an event this closely, in seconds, was probably decided on without it.
_TOO_SOON_TO_BE_CAUSED = 0.003


class Arrival(NamedTuple):
    point: Point
    traffic: Request | Delivery
    turn: asyncio.Future[None]

    def let_go(self) -> bool:
        """False if the client has gone meanwhile."""
        if self.turn.done():
            return False
        self.turn.set_result(None)
        return True


class Turns:
    def __init__(self, script: list[Step]) -> None:
        self.script = script
        self.next = 0
        self.waiting: dict[int, Arrival] = {}
        self.unrecorded: list[Arrival] = []
        """They wait for the record's end, since they may have come after the failure."""
        self.hurried: str | None = None
        """A client that is late with a write. Its reads go freely, so that none waits for the turn of a later one."""
        self._taken: set[int] = set()
        self._repeated: set[int] = set()
        self._test_at = -1
        self._index()

    def admit(self, arrival: Arrival) -> None:
        """Have it wait for its step, or let it go at once."""
        point, index = arrival.point, self._step_for(arrival.point)
        if index is None and point.client != TEST_CLIENT and (point.is_write or self._is_news(point)):
            self.unrecorded.append(arrival)
        elif index is None or (point.client == self.hurried and not point.is_write and point.verb != EVENT):
            arrival.let_go()
        elif index < self.next:
            self._taken.add(index)
            arrival.let_go()
        else:
            self.waiting[index] = arrival
            if point.client == TEST_CLIENT:
                self._test_at = max(self._test_at, index)

    def take(self, index: int) -> Arrival:
        self._taken.add(index)
        return self.waiting.pop(index)

    def is_passed_over(self) -> bool:
        """Whether the next step will not come any more."""
        point = self.script[self.next].point
        is_left_behind = point.client == TEST_CLIENT and not point.is_write and self.next < self._test_at
        return self.next in self._taken or (is_left_behind and self.next not in self.waiting)

    def awaits_crossing_request(self) -> bool:
        """Whether the next step is an event, and a request that crossed it in the record has yet to come."""
        event = self.script[self.next]
        return event.point.verb == EVENT and any(
            step.point.client == event.point.client and step.point.verb != EVENT and self._is_open(index)
            for index, step in takewhile(
                lambda each: each[1].time - event.time < _TOO_SOON_TO_BE_CAUSED,
                enumerate(self.script[self.next :], self.next),
            )
        )

    def answered(self, index: int, write: Request) -> None:
        """A controller's write may meet a conflict in only one of the record and the replay."""
        step = self.script[index]
        if step.firm and write.code == CONFLICT and index not in self._repeated:
            self._repeated.add(index)
            self._taken.remove(index)
            self.next = min(self.next, index)
        elif step.refused and 0 < write.code < 300 and (retry := self._step_for(step.point)) is not None:
            self._taken.add(retry)

    def hurry(self, client: str) -> None:
        self.hurried = client
        self._admit_again()

    def swap(self, one: str, other: str) -> None:
        """From here on, each of two clusters plays the other's part."""
        self.script = [with_clusters_swapped(step, one, other) for step in self.script]
        self._index()
        self._admit_again()

    def _index(self) -> None:
        self._steps: defaultdict[Point, list[int]] = defaultdict(list)
        for index, step in enumerate(self.script):
            self._steps[step.point].append(index)
        self._targets = {step.point.target for step in self.script}

    def _admit_again(self) -> None:
        arrivals = [*self.waiting.values(), *self.unrecorded]
        self.waiting, self.unrecorded = {}, []
        for arrival in arrivals:
            self.admit(arrival)

    def _is_news(self, point: Point) -> bool:
        return point.verb == EVENT and point.target in self._targets

    def _is_open(self, index: int) -> bool:
        return index not in self._taken and index not in self.waiting

    def _step_for(self, point: Point) -> int | None:
        unclaimed = list(filter(self._is_open, self._steps[point]))
        if point.client != TEST_CLIENT:
            due = [index for index in unclaimed if index >= self.next or self.script[index].firm]
            return min(due or unclaimed, default=None)
        if point.is_write:
            return min(unclaimed, default=None)
        # A test may poll more or less often than it did, but cannot get past a write of its own.
        poll = next((index for index in unclaimed if index >= max(self._test_at, self.next)), None)
        before = (self.script[index].point for index in range(self._test_at + 1, poll or 0) if self._is_open(index))
        return None if any(each.client == TEST_CLIENT and each.is_write for each in before) else poll
