"""The order of a recorded run's traffic, and which recorded message each piece of a replay's traffic stands for."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise, takewhile
from typing import NamedTuple

from harness.bundles.bundle import Bundle
from harness.bundles.traffic_points import EVENT, Point, in_the_body, point_of
from harness.history.changes import Change
from harness.links.records import TEST_CLIENT, Delivery, Request

# These never reached an apiserver, so a replay has nothing to wait for.
_NOT_PASSED_ON = (0, 429, 500)


@dataclass(frozen=True)
class RecordedMessage:
    point: Point
    time: float
    pause: float
    """Since the step before."""
    firm: bool
    """A watch event, or a write that changed something. Reads and vain attempts vary from run to run."""
    refused: bool


def ordered_point(traffic: Request | Delivery) -> Point | None:
    point = point_of(traffic)
    return None if point is None or point.is_bookkeeping else point


def script_of(bundle: Bundle) -> list[RecordedMessage]:
    """Reads are steps too: what a read saw depends on its place among the writes."""
    body = in_the_body(bundle, bundle.recorded)
    changed = {(each.cluster, each.revision) for each in in_the_body(bundle, bundle.events) if isinstance(each, Change)}
    requests = [each for each in body if isinstance(each, Request) and each.code not in _NOT_PASSED_ON]
    # The last events of the set-up may come on either side of its end.
    deliveries = [each for each in body if isinstance(each, Delivery) and (each.cluster, each.revision) in changed]
    timed: list[tuple[float, Request | Delivery]] = [*_as_served(requests), *((each.time, each) for each in deliveries)]
    steps: list[RecordedMessage] = []
    for time, traffic in sorted(timed, key=lambda pair: pair[0]):
        if point := ordered_point(traffic):
            refused = isinstance(traffic, Request) and traffic.code >= 400
            firm = not refused and (point.verb == EVENT or point.is_write)
            if firm and point.is_write and traffic.revision:
                # A write that changes nothing is answered with the revision of an earlier one.
                firm = (traffic.cluster, traffic.revision) in changed
                changed.discard((traffic.cluster, traffic.revision))
            pause = time - (steps[-1].time if steps else bundle.manifest.began or 0.0)
            steps.append(RecordedMessage(point, time, pause, firm, refused))
    return steps


def with_only(script: list[RecordedMessage], is_wanted: Callable[[Point], bool]) -> list[RecordedMessage]:
    """Each step that stays takes over the pauses of those before it that go."""
    kept = [step for step in script if is_wanted(step.point)]
    return [*kept[:1], *(replace(step, pause=step.time - before.time) for before, step in pairwise(kept))]


def with_clusters_swapped(step: RecordedMessage, one: str, other: str) -> RecordedMessage:
    swapped = {one: other, other: one}
    name, at, home = step.point.client.partition("@")
    cluster = swapped.get(step.point.cluster, step.point.cluster)
    return replace(step, point=step.point._replace(client=name + at + swapped.get(home, home), cluster=cluster))


def _as_served(answered: list[Request]) -> list[tuple[float, Request]]:
    """Two requests about one object can be served in another order than they were sent. Revisions tell which."""
    by_object: defaultdict[tuple[str, ...], list[tuple[int, bool, Request]]] = defaultdict(list)
    for request in answered:
        earlier = by_object[request.cluster, request.resource, request.namespace, request.name]
        # An answer with no revision, such as a 409, was served after whatever was answered before it.
        revision = request.revision or max((each[0] for each in earlier[-10:]), default=0)
        made_it = (
            request.is_write and request.revision and (revision, False) not in (each[:2] for each in earlier[-10:])
        )
        earlier.append((revision, not made_it, request))
    timed = []
    for requests in by_object.values():
        floor = 0.0
        for *_, request in sorted(requests, key=lambda each: (*each[:2], each[2].time)):
            time = max(request.time, floor + 1e-6)
            timed.append((time, request))
            floor = max(floor, time) if request.name else floor
    return timed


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


class OrderMatcher:
    """Use it on the loop thread only."""

    def __init__(self, script: list[RecordedMessage]) -> None:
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
