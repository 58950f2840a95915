"""Making a run's traffic follow a recorded order. Use it on the loop thread only."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress

from harness.flakes.points import EVENT, Point
from harness.flakes.script import Step, ordered_point
from harness.fleet.rig import Rig
from harness.history.ordering import Event
from harness.links.interceptor import Interceptor
from harness.links.records import TEST_CLIENT, Delivery, Request

_MOST_DIVERGENCES = 12
# A link cannot see a client work on an event, so it gives it the time that it had in the record.
_LONGEST_PAUSE = 0.1
# How long a step may be overdue. It is counted in ticks, which stretch on a busy machine.
_TICK, _TICKS_OF_PATIENCE = 0.02, 50


class Conductor(Interceptor):
    """One step goes at a time. What the record lacks waits for its end, since it may have come after the failure."""

    def __init__(self, rig: Rig, script: list[Step], diverged: Callable[[str], None]) -> None:
        self._rig = rig
        self._script = script
        self._diverged = diverged
        self._unclaimed: defaultdict[Point, deque[int]] = defaultdict(deque)
        for index, step in enumerate(script):
            self._unclaimed[step.point].append(index)
        self._targets = {step.point.target for step in script}
        self._waiting: dict[int, tuple[asyncio.Future[None], Request | Delivery]] = {}
        self._unrecorded: list[tuple[asyncio.Future[None], Point]] = []
        self._test_at = -1
        self._next = 0
        self._divergences = 0
        self._under_way: Request | Delivery | None = None
        self._news = asyncio.Event()
        self._task = asyncio.create_task(self._conduct())
        rig.history.subscribe(self._hear)

    def stop(self) -> None:
        self._task.cancel()

    async def before_request(self, request: Request) -> None:
        await self._take_turn(request)

    async def before_delivery(self, delivery: Delivery) -> None:
        await self._take_turn(delivery)

    async def _take_turn(self, traffic: Request | Delivery) -> None:
        point = ordered_point(traffic)
        if point is None or self._task.done():
            return
        turn: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        if (index := self._claim(point)) is not None:
            if index < self._next:
                return
            self._waiting[index] = turn, traffic
        elif point.client != TEST_CLIENT and (
            point.is_write or (point.verb == EVENT and point.target in self._targets)
        ):
            self._unrecorded.append((turn, point))
        else:
            return
        self._news.set()
        with self._rig.board.stalled:
            await turn

    def _claim(self, point: Point) -> int | None:
        indexes = self._unclaimed[point]
        if point.client != TEST_CLIENT:
            return indexes.popleft() if indexes else None
        # A test may poll more or less often than it did, but cannot get past a write of its own.
        while indexes and not point.is_write and indexes[0] < max(self._test_at, self._next):
            indexes.popleft()
        ahead = self._script[self._test_at + 1 : indexes[0]] if indexes and not point.is_write else []
        if not indexes or any(self._is_due_from_test(step) for step in ahead):
            return None
        self._test_at = max(self._test_at, indexes[0])
        return indexes.popleft()

    def _is_due_from_test(self, step: Step) -> bool:
        return step.point.client == TEST_CLIENT and step.point.is_write and bool(self._unclaimed[step.point])

    def _hear(self, event: Event) -> None:
        if event is self._under_way:
            self._under_way = None
            self._news.set()

    async def _conduct(self) -> None:
        try:
            last = time.monotonic()
            while self._next < len(self._script) and self._divergences < _MOST_DIVERGENCES:
                if await self._await_step():
                    pause = min(self._script[self._next].pause, _LONGEST_PAUSE)
                    await asyncio.sleep(max(0.0, last + pause - time.monotonic()))
                    turn, self._under_way = self._waiting.pop(self._next)
                    last = time.monotonic()
                    self._next += 1
                    if _let_go(turn):
                        await self._until(lambda: self._under_way is None, 10 * _TICKS_OF_PATIENCE)
            await asyncio.sleep(_LONGEST_PAUSE)
        finally:
            for turn, _ in [*self._waiting.values(), *self._unrecorded]:
                _let_go(turn)

    async def _await_step(self) -> bool:
        """Whether the next step has come. If not, something has given way."""
        step = self._script[self._next]
        is_poll = _is_a_read_of_the_test(step)

        def has_come() -> bool:
            return self._next in self._waiting

        def is_passed_over() -> bool:
            return is_poll and self._next < self._test_at and not has_come()

        await self._until(lambda: bool(self._waiting or self._unrecorded))
        await self._until(lambda: has_come() or is_passed_over(), _TICKS_OF_PATIENCE + int(step.pause / _TICK))
        if has_come():
            return True
        if is_passed_over():
            self._next += 1
        elif self._unrecorded and not is_poll:
            self._diverge(step, f"there came the unrecorded {self._unrecorded[0][1]}")
            while self._unrecorded:
                _let_go(self._unrecorded.pop(0)[0])
        else:
            resume = min(self._waiting, default=self._next + 1)
            missed = [each for each in self._script[self._next : resume] if not _is_a_read_of_the_test(each)]
            if missed:
                self._diverge(missed[0], "it did not come")
            self._next = resume
        return False

    async def _until(self, is_so: Callable[[], bool], ticks: float = float("inf")) -> None:
        while not is_so() and ticks > 0:
            self._news.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), _TICK)
            ticks -= not self._news.is_set()

    def _diverge(self, step: Step, what: str) -> None:
        self._divergences += 1
        place = f"step {self._script.index(step) + 1} of {len(self._script)} ({step.time:.3f} s in the record)"
        ending = "; the rest ran freely" if self._divergences == _MOST_DIVERGENCES else ""
        self._diverged(f"{place} was the {step.point}, but {what}{ending}")


def _is_a_read_of_the_test(step: Step) -> bool:
    return step.point.client == TEST_CLIENT and not step.point.is_write


def _let_go(turn: asyncio.Future[None]) -> bool:
    """False if the client has gone meanwhile."""
    if turn.done():
        return False
    turn.set_result(None)
    return True
