"""Making a run's traffic follow a recorded order. Use it on the loop thread only."""

import asyncio
import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from harness.bundles.recorder import DIVERGED
from harness.bundles.traffic_points import EVENT, Point
from harness.explore.replay.matcher import CONFLICT, Arrival, OrderMatcher, RecordedMessage, ordered_point
from harness.history.history import History
from harness.history.ordering import Event
from harness.links.injector import Stopwatch
from harness.links.interceptor import Interceptor
from harness.links.loop import in_background
from harness.links.records import TEST_CLIENT, Delivery, Request

_HARMLESS_DIVERGENCES, _MOST_DIVERGENCES = 3, 12
# A link cannot see a client work on an event, so it gives it the time that it had in the record.
_LONGEST_PAUSE = 0.1
_LONGEST_RECORDED_PAUSE = 10.0
# How long a step may be overdue. It is counted in ticks, which stretch on a busy machine.
_TICK, _TICKS_OF_PATIENCE = 0.02, 50


class OrderEnforcer(Interceptor):
    """One step goes at a time. When one does not come, the order gives way by as little as it can."""

    def __init__(
        self,
        script: list[RecordedMessage],
        workers: Iterable[str],
        history: History,
        stalled: Stopwatch,
        *,
        is_paced: bool = False,
    ) -> None:
        self._longest_pause = _LONGEST_RECORDED_PAUSE if is_paced else _LONGEST_PAUSE
        self._history = history
        self._stalled = stalled
        self._matcher = OrderMatcher(script)
        self._divergences = 0
        self._may_swap = set(workers)
        self._under_way: Request | Delivery | None = None
        self._refusals: list[Arrival] = []
        self._news = asyncio.Event()
        self._task = in_background(self._enforce())
        history.subscribe(self._hear)

    @property
    def is_astray(self) -> bool:
        return self._divergences > _HARMLESS_DIVERGENCES

    def stop(self) -> None:
        self._task.cancel()

    async def before_request(self, request: Request) -> None:
        await self._wait_for_turn(request)

    async def before_delivery(self, delivery: Delivery) -> None:
        await self._wait_for_turn(delivery)

    async def after_request(self, request: Request) -> None:
        """A refusal waits until the retry is due. An early retry would miss events that the recorded one covered."""
        point = ordered_point(request)
        if point and request.code == CONFLICT and request.client != TEST_CLIENT and not self._task.done():
            await self._park(self._refusals.append, point, request)

    async def _wait_for_turn(self, traffic: Request | Delivery) -> None:
        if (point := ordered_point(traffic)) and not self._task.done():
            await self._park(self._matcher.admit, point, traffic)

    async def _park(self, keep: Callable[[Arrival], None], point: Point, traffic: Request | Delivery) -> None:
        keep(arrival := Arrival(point, traffic, asyncio.get_running_loop().create_future()))
        if not arrival.turn.done():
            self._news.set()
            with self._stalled:
                await arrival.turn

    def _hear(self, event: Event) -> None:
        if event is self._under_way:
            self._under_way = None
            self._news.set()

    async def _enforce(self) -> None:
        matcher = self._matcher
        try:
            last = time.monotonic()
            while matcher.next < len(matcher.script) and self._divergences < _MOST_DIVERGENCES:
                step = matcher.script[matcher.next]
                await self._until(lambda: bool(matcher.waiting or matcher.unrecorded or self._refusals))
                await self._prompt(step.point)
                patience = _TICKS_OF_PATIENCE + int(step.pause / _TICK)
                await self._until(lambda: matcher.next in matcher.waiting or matcher.is_passed_over(), patience)
                if matcher.next in matcher.waiting:
                    await self._until(lambda: not matcher.awaits_crossing_request(), _TICKS_OF_PATIENCE // 5)
                    await asyncio.sleep(max(0.0, last + min(step.pause, self._longest_pause) - time.monotonic()))
                    last, matcher.hurried = time.monotonic(), None
                    matcher.next += 1
                    await self._perform(matcher.next - 1)
                elif matcher.is_passed_over():
                    matcher.next += 1
                else:
                    await self._give_way(step)
            await asyncio.sleep(_LONGEST_PAUSE)
        finally:
            for arrival in [*matcher.waiting.values(), *matcher.unrecorded, *self._refusals]:
                arrival.let_go()

    async def _prompt(self, due: Point) -> None:
        """Pass the client its refusals, oldest first, until it sends the request that is due."""
        matcher = self._matcher
        for refusal in [each for each in self._refusals if each.point.client == due.client and due.verb != EVENT]:
            if matcher.next not in matcher.waiting:
                self._refusals.remove(refusal)
                refusal.let_go()
                await self._until(lambda: matcher.next in matcher.waiting, _TICKS_OF_PATIENCE // 5)

    async def _perform(self, index: int) -> None:
        arrival = self._matcher.take(index)
        self._under_way = traffic = arrival.traffic
        if arrival.let_go():
            await self._until(lambda: self._under_way is None, 10 * _TICKS_OF_PATIENCE)
        if isinstance(traffic, Request) and traffic.is_write and traffic.client != TEST_CLIENT:
            self._matcher.answered(index, traffic)

    async def _give_way(self, late: RecordedMessage) -> None:
        matcher, client = self._matcher, late.point.client
        resume = min(matcher.waiting, default=matcher.next + 1)
        own_writes = [index for index, each in matcher.waiting.items() if _is_same_deed(each.point, late.point)]
        if self._refusals:
            self._refusals.pop(0).let_go()
        elif not late.firm:
            matcher.next = next((index for index in range(matcher.next, resume) if matcher.script[index].firm), resume)
        elif late.point.is_write and client not in (matcher.hurried, TEST_CLIENT):
            matcher.hurry(client)
        elif own_writes:
            self._diverge(late, f"there came first the {matcher.waiting[min(own_writes)].point}")
            await self._perform(min(own_writes))
        elif other := self._other_choice(late.point):
            self._diverge(late, f"{other} was chosen; the two workers change parts")
            self._may_swap.clear()
            matcher.swap(late.point.cluster, other)
        elif matcher.unrecorded:
            self._diverge(late, f"there came the unrecorded {matcher.unrecorded[0].point}")
            while matcher.unrecorded:
                matcher.unrecorded.pop(0).let_go()
        else:
            self._diverge(late, "it did not come")
            matcher.next, matcher.hurried = resume, None

    def _other_choice(self, late: Point) -> str | None:
        """Of two workers that would both do, Kueue takes whichever a Go map yields first."""
        instead = (each.point.cluster for each in self._matcher.unrecorded if _is_same_deed(each.point, late))
        return next((each for each in instead if each != late.cluster and {each, late.cluster} <= self._may_swap), None)

    async def _until(self, is_so: Callable[[], bool], ticks: float = float("inf")) -> None:
        while not is_so() and ticks > 0:
            self._news.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), _TICK)
            ticks -= not self._news.is_set()

    def _diverge(self, step: RecordedMessage, what: str) -> None:
        self._divergences += 1
        place = f"step {self._matcher.next + 1} of {len(self._matcher.script)} ({step.time:.3f} s in the record)"
        ending = "; all then ran freely until the test's next deed" if self._divergences == _MOST_DIVERGENCES else ""
        self._history.note("step", f"{DIVERGED}{place} was the {step.point}, but {what}{ending}")


def _is_same_deed(one: Point, other: Point) -> bool:
    return one.is_write and (one.client, one.verb) == (other.client, other.verb)
