"""Making a run's traffic follow a recorded order. Use it on the loop thread only."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress

from harness.flakes.points import EVENT, Point
from harness.flakes.script import Step, ordered_point
from harness.flakes.turns import CONFLICT, Arrival, Turns
from harness.fleet.rig import Rig
from harness.history.ordering import Event
from harness.links.interceptor import Interceptor
from harness.links.loop import in_background
from harness.links.records import TEST_CLIENT, Delivery, Request

_MOST_DIVERGENCES = 12
# A link cannot see a client work on an event, so it gives it the time that it had in the record.
_LONGEST_PAUSE = 0.1
# How long a step may be overdue. It is counted in ticks, which stretch on a busy machine.
_TICK, _TICKS_OF_PATIENCE = 0.02, 50


class Conductor(Interceptor):
    """One step goes at a time. When one does not come, the order gives way by as little as it can."""

    def __init__(self, rig: Rig, script: list[Step], diverged: Callable[[str], None]) -> None:
        self._rig = rig
        self._turns = Turns(script)
        self._diverged = diverged
        self._divergences = 0
        self._may_swap = {each.name for each in rig.topology.workers}
        self._under_way: Request | Delivery | None = None
        self._refusals: list[Arrival] = []
        self._news = asyncio.Event()
        self._task = in_background(self._conduct())
        rig.history.subscribe(self._hear)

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
            await self._park(self._turns.admit, point, traffic)

    async def _park(self, keep: Callable[[Arrival], None], point: Point, traffic: Request | Delivery) -> None:
        keep(arrival := Arrival(point, traffic, asyncio.get_running_loop().create_future()))
        if not arrival.turn.done():
            self._news.set()
            with self._rig.board.stalled:
                await arrival.turn

    def _hear(self, event: Event) -> None:
        if event is self._under_way:
            self._under_way = None
            self._news.set()

    async def _conduct(self) -> None:
        turns = self._turns
        try:
            last = time.monotonic()
            while turns.next < len(turns.script) and self._divergences < _MOST_DIVERGENCES:
                step = turns.script[turns.next]
                await self._until(lambda: bool(turns.waiting or turns.unrecorded or self._refusals))
                await self._prompt(step.point)
                patience = _TICKS_OF_PATIENCE + int(step.pause / _TICK)
                await self._until(lambda: turns.next in turns.waiting or turns.is_passed_over(), patience)
                if turns.next in turns.waiting:
                    await self._until(lambda: not turns.awaits_crossing_request(), _TICKS_OF_PATIENCE // 5)
                    await asyncio.sleep(max(0.0, last + min(step.pause, _LONGEST_PAUSE) - time.monotonic()))
                    last, turns.hurried = time.monotonic(), None
                    turns.next += 1
                    await self._perform(turns.next - 1)
                elif turns.is_passed_over():
                    turns.next += 1
                else:
                    await self._give_way(step)
            await asyncio.sleep(_LONGEST_PAUSE)
        finally:
            for arrival in [*turns.waiting.values(), *turns.unrecorded, *self._refusals]:
                arrival.let_go()

    async def _prompt(self, due: Point) -> None:
        """Pass the client its refusals, oldest first, until it sends the request that is due."""
        turns = self._turns
        for refusal in [each for each in self._refusals if each.point.client == due.client and due.verb != EVENT]:
            if turns.next not in turns.waiting:
                self._refusals.remove(refusal)
                refusal.let_go()
                await self._until(lambda: turns.next in turns.waiting, _TICKS_OF_PATIENCE // 5)

    async def _perform(self, index: int) -> None:
        arrival = self._turns.take(index)
        self._under_way = traffic = arrival.traffic
        if arrival.let_go():
            await self._until(lambda: self._under_way is None, 10 * _TICKS_OF_PATIENCE)
        if isinstance(traffic, Request) and traffic.is_write and traffic.client != TEST_CLIENT:
            self._turns.answered(index, traffic)

    async def _give_way(self, late: Step) -> None:
        turns, client = self._turns, late.point.client
        resume = min(turns.waiting, default=turns.next + 1)
        own_writes = [index for index, each in turns.waiting.items() if _is_same_deed(each.point, late.point)]
        if self._refusals:
            self._refusals.pop(0).let_go()
        elif not late.firm:
            turns.next = next((index for index in range(turns.next, resume) if turns.script[index].firm), resume)
        elif late.point.is_write and client not in (turns.hurried, TEST_CLIENT):
            turns.hurry(client)
        elif own_writes:
            self._diverge(late, f"there came first the {turns.waiting[min(own_writes)].point}")
            await self._perform(min(own_writes))
        elif other := self._other_choice(late.point):
            self._diverge(late, f"{other} was chosen; the two workers change parts")
            self._may_swap.clear()
            turns.swap(late.point.cluster, other)
        elif turns.unrecorded:
            self._diverge(late, f"there came the unrecorded {turns.unrecorded[0].point}")
            while turns.unrecorded:
                turns.unrecorded.pop(0).let_go()
        else:
            self._diverge(late, "it did not come")
            turns.next, turns.hurried = resume, None

    def _other_choice(self, late: Point) -> str | None:
        """Of two workers that would both do, Kueue takes whichever a Go map yields first."""
        instead = (each.point.cluster for each in self._turns.unrecorded if _is_same_deed(each.point, late))
        return next((each for each in instead if each != late.cluster and {each, late.cluster} <= self._may_swap), None)

    async def _until(self, is_so: Callable[[], bool], ticks: float = float("inf")) -> None:
        while not is_so() and ticks > 0:
            self._news.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), _TICK)
            ticks -= not self._news.is_set()

    def _diverge(self, step: Step, what: str) -> None:
        self._divergences += 1
        place = f"step {self._turns.next + 1} of {len(self._turns.script)} ({step.time:.3f} s in the record)"
        ending = "; the rest ran freely" if self._divergences == _MOST_DIVERGENCES else ""
        self._diverged(f"{place} was the {step.point}, but {what}{ending}")


def _is_same_deed(one: Point, other: Point) -> bool:
    return one.is_write and (one.client, one.verb) == (other.client, other.verb)
